"""The shortest way to each fault that a walk has found."""

import pytest

from support import toy
from support.api import Api

REGION = {"name": "region", "value": "north", "inherited_by_children": True}
TEAM = {"name": "Team", "value": "red", "inherited_by_children": True}


@pytest.fixture
def api(memory):
    return Api(memory)


@pytest.fixture
def environment(api):
    return api.create(api.template(None), dependency_configs=[REGION], dependency_tags=[TEAM])


@pytest.fixture
def template(api, environment):
    return api.template(toy.source(), parents=[environment["template"]])


@pytest.fixture
def owner(api, environment):
    return api.person("owner", environment)


@pytest.mark.parametrize("was_destroyed", [False, True])
@pytest.mark.parametrize(
    ("where", "removal"),
    [
        ("above", {"dependency_configs": []}),
        ("above", {"dependency_tags": []}),
        ("itself", {"unset": ["size"]}),
        ("itself", {"labels": []}),
    ],
)
def test_who_removes_a_value_before_a_provision_cannot_approve_it(
    api, owner, environment, template, where, removal, was_destroyed
):
    resource = api.create(template, environment, variables={"size": "large"}, labels=["production"])
    if was_destroyed:
        api.run(resource)
        api.run(resource, "destroy")
    api.patch("settings", {"approval": {"allow_self": False}})
    owner.edit(environment if where == "above" else resource, **removal)
    assert owner.approve(api.plan(resource), 403)["code"] == "self_approval"


def test_a_removal_from_before_a_resource_was_created_is_not_part_of_its_provision(
    api, owner, environment, template
):
    owner.edit(environment, dependency_configs=[], dependency_tags=[])
    assert api.plan(api.create(template, environment))["requesters"] == ["admin"]


def test_a_resource_that_is_being_destroyed_leaves_the_list_of_stale_ones(memory, api, environment, template):
    resource = api.provisioned(template, environment)
    api.edit(environment, dependency_tags=[])
    assert [each["id"] for each in api.all("resources", stale="true")] == [resource["id"]]
    run = api.plan(resource, "destroy")
    memory.hold_jobs = True
    api.approve(run)
    memory.jobs[0].step()
    assert api.read(resource)["state"] == "destroy"
    assert api.all("resources", stale="true") == []
