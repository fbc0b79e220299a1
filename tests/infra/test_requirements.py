import re
import runpy
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INSTALL = runpy.run_path(str(ROOT / "requirements/install.py"))


def pins(name):
    """Each package and version, with its hashes."""
    entries = re.split(r"\n(?=\w)", (ROOT / "requirements" / name).read_text())
    return {tuple(each.split()[0].split("==")): set(re.findall(r"sha256:\w+", each)) for each in entries}


def for_uv(*listed):
    return INSTALL["uv_variables"](INSTALL["pip_settings"]("\n".join(listed)), "slack-sdk==3.0.0 \\\n")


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


def test_uv_is_given_the_indexes_that_pip_would_use():
    variables = for_uv(
        ":env:.index-url='file:///chosen'",
        "download.no-index='true'",
        "global.cert='/our certificates.pem'",
        "global.extra-index-url='file:///overruled'",
        r"global.find-links='\n/one\n/two'",
        "global.index-url='file:///overruled'",
        "install.extra-index-url='file:///a file:///b'",
    )
    assert variables["UV_INDEX_URL"] == "file:///chosen"
    assert variables["UV_EXTRA_INDEX_URL"] == "file:///a file:///b"
    assert variables["UV_FIND_LINKS"] == "/one,/two"
    assert variables["SSL_CERT_FILE"] == "/our certificates.pem"


@pytest.mark.parametrize("setting", ["no-index", "proxy", "client-cert", "constraint"])
def test_pip_installs_where_uv_cannot_be_given_a_setting(setting):
    assert for_uv(f"global.{setting}='something'") is None


@pytest.mark.parametrize(
    ("constraint", "by_pip"), [("# Ours.\nnumpy<2", False), ("Slack_SDK<3", True), ("-c more.txt", True)]
)
def test_pip_installs_where_a_constraint_may_apply(tmp_path, constraint, by_pip):
    (file := tmp_path / "constraints.txt").write_text(constraint)
    assert (for_uv(f"global.constraint={str(file)!r}") is None) == by_pip
