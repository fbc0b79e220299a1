"""A locked tag or config cannot be overridden below."""

from types import SimpleNamespace

import pytest

from groundplan_runner.context import TaskFailed
from groundplan_runner.tofu.tags import require_locked_tags
from support import toy
from support.api import Api, fields

COST = {"name": "Cost", "value": "4711", "locked": True}
SIZE = {"name": "size", "value": "large", "locked": True}


def passed(name, value, **more):
    return {"name": name, "value": value, "inherited_by_children": True, **more}


@pytest.fixture
def estate(memory):
    api = Api(memory)
    top = api.template(None)
    middle = api.template(None, [top])
    account = api.create(top)
    team = api.create(middle, account)
    return SimpleNamespace(api=api, account=account, team=team, template=api.template(toy.source(), [middle]))


def test_nothing_below_a_lock_can_set_another_value(estate):
    api = estate.api
    api.edit(estate.account, dependency_tags=[COST], dependency_configs=[SIZE])
    child = api.create(estate.template, estate.team)
    attempts = [
        (estate.team, {"dependency_tags": [passed("Cost", "1", locked=True)]}, "dependency_tags.Cost"),
        (estate.team, {"dependency_configs": [passed("size", "huge")]}, "dependency_configs.size"),
        (child, {"dependency_tags": [{"name": "cost", "value": "4711"}]}, "dependency_tags.cost"),
        (child, {"variables": {"size": "huge"}}, "variables.size"),
        (child, {"variables": {"tags": {"COST": "1"}}}, "variables.tags"),
    ]
    for resource, change, field in attempts:
        assert fields(api.edit(resource, 422, **change)) == [field]
    assert fields(api.start(child, "dry_run", 422, variables={"size": "huge"})) == ["variables.size"]
    agreeing = api.edit(
        child, variables={"size": "large"}, dependency_tags=[{"name": "Cost", "value": "4711"}]
    )
    assert agreeing["warnings"] == []
    not_passed = {**COST, "inherited_by_children": False}
    assert fields(api.edit(estate.account, 422, dependency_tags=[not_passed])) == [
        "dependency_tags[0].locked"
    ]


def test_a_new_lock_wins_over_what_was_set_before_and_lifting_it_has_an_author(estate):
    api = estate.api
    api.edit(estate.team, dependency_tags=[passed("Cost", "1", locked=True)])
    child = api.provisioned(estate.template, estate.team, variables={"size": "huge", "tags": {"Own": "x"}})
    locker, lifter = api.person("write"), api.person("write")

    locker.edit(estate.account, dependency_tags=[COST], dependency_configs=[SIZE])
    child = api.edit(child, labels=["still editable"])
    assert {(each["name"], each["after"], each["by"]) for each in child["stale_reasons"]} == {
        ("Cost", "4711", locker.name),
        ("size", "large", locker.name),
    }
    assert child["inputs"]["tags"]["value"] == {"Own": "x", "Cost": "4711"}
    assert child["inputs"]["size"]["locked"]
    assert "is ignored" in child["warnings"][0]
    assert fields(api.edit(child, 422, variables={"size": "larger"})) == ["variables.size"]
    api.run(child, "update")
    assert api.outputs(child)["address"] == "large.nowhere"

    lifter.edit(
        estate.account, dependency_tags=[passed("Cost", "4711")], dependency_configs=[passed("size", "large")]
    )
    assert {(each["after"], each["by"]) for each in api.read(child)["stale_reasons"]} == {
        ("1", lifter.name),
        ("huge", lifter.name),
    }


def test_two_parents_whose_locks_disagree_stop_the_run(memory):
    api = Api(memory)
    tops = [api.template(None) for _ in "ab"]
    parents = [api.create(top, dependency_tags=[{**COST, "value": top}]) for top in tops]
    child = api.create(api.template(toy.source(), tops), *parents)
    assert "locked the tag Cost to different values" in api.start(child, status=422)["detail"]


def test_a_tag_does_not_beat_a_key_of_a_locked_default(memory):
    api = Api(memory)
    template = api.template(toy.source(), variables={"tags": {"default": {"Cost": "1"}, "locked": True}})
    resource = api.create(template, dependency_tags=[passed("cost", "2"), passed("Team", "a")])
    assert resource["inputs"]["tags"]["value"] == {"Cost": "1", "Team": "a"}


@pytest.mark.parametrize(
    ("provider", "after", "is_refused"),
    [
        ("aws", {"tags_all": {"Cost": "4711", "Other": "1"}}, False),
        ("aws", {"tags_all": {"Cost": "1"}}, True),
        ("aws", {"tag": [{"key": "cost", "value": "1"}]}, True),
        ("azurerm", {"tags": None}, False),
        ("google", {"terraform_labels": {"cost": "1"}}, True),
        ("aws", None, False),
    ],
)
def test_a_plan_that_gives_a_locked_tag_another_value_fails(provider, after, is_refused):
    change = {
        "address": "x.y",
        "mode": "managed",
        "provider_name": f"x/hashicorp/{provider}",
        "change": {"after": after},
    }
    task = SimpleNamespace(tags={"Cost": "4711", "Other": "2"}, locked_tags=["Cost"])
    try:
        require_locked_tags({"resource_changes": [change]}, task)
    except TaskFailed as failure:
        assert is_refused
        assert "on x.y" in str(failure)
    else:
        assert not is_refused
