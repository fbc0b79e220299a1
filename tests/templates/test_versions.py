import pytest

from support.api import ECHO, fields, unique
from support.git_server import Repository


def test_a_version_from_git_is_frozen_at_its_commit(api, tmp_path):
    repository = Repository(tmp_path / "repository")
    commit = repository.commit({"modules/echo/main.tf": ECHO})
    template = unique()
    api.post("templates", {"name": template})
    source = {"git": f"file://{tmp_path}/repository", "ref": "trunk", "path": "modules/echo"}
    assert (
        api.post(f"templates/{template}/versions", {"version": "1", "source": source}, 202)["status"]
        == "importing"
    )
    version = api.imported(template)
    assert (version["status"], version["commit"], list(version["variables"])) == (
        "ready",
        commit,
        ["text", "size"],
    )

    repository.commit({"modules/echo/main.tf": ECHO.replace("hello", "changed")})
    assert (
        api.post(f"templates/{template}/versions", {"version": "1", "source": source}, 409)["code"]
        == "name_taken"
    )
    assert api.outputs(api.provisioned(template))["text"] == "hello"

    api.post(f"templates/{template}/versions", {"version": "2", "source": {**source, "ref": "nowhere"}})
    assert "nowhere" in api.imported(template, "2")["error"]


def test_a_failed_import_names_its_cause_and_its_label_can_be_used_again(api):
    template = unique()
    api.post("templates", {"name": template})
    broken = api.version(template, {"network.tf": 'variable "a" {}\n\nresource "x" {{\n'}, expect="failed")
    assert "network.tf" in broken["error"]
    assert "3" in broken["error"]
    assert "failed to import" in api.create(template, version="1", status=422)["detail"]

    rules = {"sise": {"frozen": True}, "size": {"default": "big"}}
    misfit = api.version(template, ECHO, variables=rules, expect="failed")["error"]
    assert 'Did you mean "size"?' in misfit
    assert "variables.size.default" in misfit
    assert (
        api.version(template, ECHO, variables={"size": {"default": 4}})["variables"]["size"]["default"] == 4
    )


@pytest.mark.parametrize(
    ("source", "field"),
    [
        ({"git": "--upload-pack=touch x"}, "source.git"),
        ({"git": "ext::sh -c x"}, "source.git"),
        ({"git": "file:///nowhere", "ref": "--output=x"}, "source.ref"),
        ({"git": "file:///nowhere", "path": "../x"}, "source.path"),
        ({"upload": "../../tasks/x"}, "source.upload"),
        ({}, "source"),
    ],
)
def test_a_source_that_could_be_more_than_a_source_is_refused(api, echo, source, field):
    assert fields(api.post(f"templates/{echo}/versions", {"version": "bad", "source": source}, 422)) == [
        field
    ]


def test_a_deprecated_version_warns_an_archived_one_is_closed_and_a_used_one_stays(api):
    template = api.template()
    api.version(template, ECHO, "2")
    path = f"templates/{template}/versions/2"
    api.patch(path, {"variables": {"size": {"options": [1, 2]}}})
    assert fields(api.create(template, variables={"size": 3}, status=422)) == ["variables.size"]

    api.patch(path, {"lifecycle": "deprecated"})
    default, chosen = api.create(template), api.create(template, version="2")
    assert (default["version"], default["warnings"]) == ("1", [])
    assert "deprecated" in chosen["warnings"][0]
    api.patch(path, {"lifecycle": "archived"})
    assert fields(api.create(template, version="2", status=422)) == ["version"]
    assert fields(api.edit(default, 422, version="2")) == ["version"]
    api.edit(chosen, variables={"size": 2})

    assert api.delete(path, 409)["code"] == "in_use"
    assert api.delete(f"templates/{template}", 409)["code"] == "in_use"
    for resource in (default, chosen):
        api.delete(f"resources/{resource['id']}")
    assert [version["version"] for version in api.all(f"templates/{template}/versions")] == ["2", "1"]
    for each in (path, f"templates/{template}/versions/1", f"templates/{template}"):
        api.delete(each, 204)
        api.get(each, 404)


def test_templates_cannot_form_a_cycle(api):
    top = api.template(None)
    middle = api.template(None, [top])
    bottom = api.template(None, [middle])
    for parent in (top, bottom):
        assert "cycle" in api.patch(f"templates/{top}", {"parents": [parent]}, 422)["detail"]
    assert api.delete(f"templates/{top}", 409)["code"] == "in_use"


def test_publishing_can_be_granted_for_one_template(api, echo):
    template, publisher = unique(), api.person()
    api.post("templates", {"name": template})
    publisher.post("uploads", status=403)
    api.post("grants", {"principal": publisher.name, "role": "write", "scope": f"template:{template}"})
    assert publisher.version(template)["creator"] == publisher.name
    publisher.post(
        f"templates/{echo}/versions", {"version": "9", "source": {"upload": publisher.upload(ECHO)}}, 403
    )
