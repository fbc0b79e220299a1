import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def pins(name):
    """Each package and version, with its hashes."""
    entries = re.split(r"\n(?=\w)", (ROOT / "requirements" / name).read_text())
    return {tuple(each.split()[0].split("==")): set(re.findall(r"sha256:\w+", each)) for each in entries}


def test_the_demo_is_pinned_to_what_is_tested():
    tested = pins("dev.txt")
    assert {pin: tested.get(pin) for pin in pins("demo.txt")} == pins("demo.txt")


def test_the_demo_has_what_local_mode_needs_and_no_tool_of_the_tests():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    needed = {
        re.match(r"[\w-]+", each)[0] for each in project["dependencies"] + extras["server"] + extras["local"]
    }
    installed = {name for name, _ in pins("demo.txt")}
    assert needed - installed == {"groundplan"}
    assert not installed & {"aws-cdk-lib", "cfn-lint", "mypy", "playwright", "pytest"}
