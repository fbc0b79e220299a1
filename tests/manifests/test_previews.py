"""An adoption's preview says what the adoption will do, and a corrected row is taken whole."""

import json

import pytest

from groundplan.adapters.files.manifests import read_manifest
from groundplan.domain.base.errors import Invalid
from state.files import File
from support import toy
from support.api import ECHO, Api, unique
from support.plain_forms import portal_of

NEEDY = ECHO + 'variable "region" { type = string }'
OBJECT = {"mode": "managed", "type": "terraform_data", "name": "other"}
STATE = {
    "version": 4,
    "terraform_version": "1.5.7",
    "serial": 1,
    "lineage": "0b6f1c1e-6f0a-4c55-9a55-3f6a5f0f7a01",
    "outputs": {},
    "resources": [
        {
            **OBJECT,
            "provider": 'provider["terraform.io/builtin/terraform"]',
            "instances": [{"schema_version": 0, "attributes": {"id": "1"}}],
        }
    ],
}


@pytest.fixture(scope="module")
def templates(platform):
    api = Api(platform)
    top = api.template(None)
    return top, api.template(NEEDY, [top])


def state(api):
    path = f"{unique()}.tfstate"
    api.platform.aws("s3").put_object(
        Bucket=api.get("storages/default")["config"]["bucket"], Key=path, Body=json.dumps(STATE)
    )
    return path


def test_a_row_is_ready_only_if_its_variables_have_values_and_its_parents_are_ready(api, templates):
    (top, needy), name = templates, unique()
    rows = [
        "name,template,parents,storage_path,configs,var.region",
        f"{name}-giving,{top},,,region=eu,",
        f"{name}-bare,{top},,,,",
        f"{name}-broken,{top},,,,eu",
        f"inherits,{needy},{name}-giving,{state(api)},,",
        f"lacks,{needy},{name}-bare,{state(api)},,",
        f"lacks-too,{needy},{api.create(top)['id']},{state(api)},,",
        f"orphaned,{needy},{name}-broken,{state(api)},,eu",
    ]
    page = portal_of(api)("/admin/adopt").press("Preview", manifest="\n".join(rows))
    while "Look again" in page.buttons:
        page = page.press("Look again", manifest="\n".join(rows))
    for result in (
        "inherits line 5 Ready",
        "lacks line 6 Error",
        "lacks-too line 7 Error",
        "orphaned line 8 Deferred",
    ):
        assert result in page.text
    assert "These variables need a value: region." in page.text


def test_adopting_again_removes_what_the_row_no_longer_has(api, templates):
    top, needy = templates
    row = {
        "name": unique(),
        "template": needy,
        "parents": [api.create(top)["id"]],
        "storage_path": state(api),
    }
    wrong = {"labels": ["a"], "description": "b", "dependency_tags": [{"name": "c", "value": "d"}]}
    first = api.post("adoptions", {"resource": row | wrong, "cells": {"region": "eu", "size": "9"}})
    api.wait(first["run"], "approval_pending")

    corrected = {"resource": row, "cells": {"region": "eu"}}
    assert api.post("adoptions", {**corrected, "preview": True})["status"] == "ready"
    assert api.post("adoptions", {"resource": row, "preview": True})["status"] == "error"
    api.post("adoptions", corrected)
    found = api.read(first["resource"])
    assert found["variables"] == {"region": "eu"} and not any(found[name] for name in wrong)


@pytest.mark.parametrize("by_hand", [False, True])
def test_emptying_a_secrets_cell_removes_it_unless_it_has_since_been_set_by_hand(memory, by_hand):
    api = Api(memory)
    row = {"name": "old", "template": api.template(toy.source()), "storage_path": "old.tfstate"}
    disk = toy.Object("1", {"size": "small", "password": "theirs"})
    File(api, "old.tfstate").write(toy.State(STATE["lineage"], 1, {toy.DISK: disk}, {}).encode())
    resource = api.post("adoptions", {"resource": row, "cells": {"password": "a wrong password"}})["resource"]
    if by_hand:
        api.edit(resource, variables={"password": "the right password"})
    api.post("adoptions", {"resource": row})
    assert api.read(resource)["variables"] == ({"password": None} if by_hand else {})


@pytest.mark.parametrize("line", ["- first", "-", "[1]", "{a}", "resources: two"])
@pytest.mark.parametrize("title", ["", "- Our estate -\n", "[Draft]\n"])
def test_a_csv_is_not_taken_for_yaml_because_of_a_cell_or_a_title(line, title):
    [row] = read_manifest(f'{title}name,template,description\na,t,"Notes:\n{line}\nend"\n')
    assert row.resource.description == f"Notes:\n{line}\nend"


def test_yaml_is_not_taken_for_a_csv_because_of_a_text():
    [row] = read_manifest("- name: a\n  template: t\n  description: |\n    name,template\n")
    assert row.resource.description == "name,template\n"


def test_a_row_whose_first_cell_may_be_a_comment_is_not_dropped_unsaid():
    with pytest.raises(Invalid, match="line 3: It starts with"):
        read_manifest("description,name,template\nOurs,a,t\n#1 shop,b,t\n")


def test_a_csv_that_lacks_a_column_is_refused_as_a_csv():
    with pytest.raises(Invalid, match="no header row"):
        read_manifest('name,description\na,"Notes:\n- one"\n')
