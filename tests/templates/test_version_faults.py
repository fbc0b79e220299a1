import re

from groundplan_functions.portal.readme import readme_html
from groundplan_runner.imports.readme import read_readme
from support import toy
from support.api import Api


def test_a_deprecated_version_is_planned_with_a_warning_that_reaches_the_approver(memory):
    api = Api(memory)
    api.person("owner", email="owner@example.com")
    template = api.template(toy.source(), lifecycle="deprecated")
    run = api.plan(api.create(template, version="1"))
    assert "is deprecated" in run["plan"]["warnings"][0]
    (mail,) = [str(each) for each in memory.mail.sent if "owner@example.com" in str(each)]
    assert "is deprecated" in mail


def test_an_upgrades_preview_knows_which_names_are_taken(memory):
    api = Api(memory)
    template = api.template(toy.source())
    for label in "23":
        api.version(template, toy.source(), label)
    for label in "12":
        api.provisioned(template, name="jobs", version=label)

    def codes(target):
        batch = {"action": "update", "select": {"template": template}, "version": target}
        return [each["code"] for each in api.post("batches/preview", batch)["items"]]

    assert codes("2") == ["name_taken"]
    assert codes("3") == [None, "name_taken"]


def test_a_readme_loads_nothing_and_runs_nothing():
    html = readme_html(
        '<script>alert(1)</script>\n\n<div>&lt;img src=x&gt;</div>\n\n# <a name="x" onclick="y"></a>Title\n\n'
        "[![<b>Badge](https://example.com/b.svg)](https://example.com) [bad](javascript:alert(1)) "
        "[near](/admin) <img src=x onerror=y>"
    )
    assert set(re.findall(r"<[^/][^>]*>", html)) == {
        "<p>",
        "<h3>",
        '<a href="https://example.com" rel="noreferrer nofollow">',
    }
    assert "Title" in html


def test_a_readme_is_read_in_any_encoding_cut_when_long_and_left_out_when_binary(tmp_path):
    file = tmp_path / "README.md"
    file.write_bytes(("Größe\n" * 50_000).encode("utf-16"))
    text = read_readme(tmp_path).text
    assert (text[:5], len(text), text[-9:]) == ("Größe", 200_000, "too long.")
    file.write_bytes(b"\0\1\0\0")
    assert read_readme(tmp_path).warning.startswith("The README is left out. README.md is not text")
