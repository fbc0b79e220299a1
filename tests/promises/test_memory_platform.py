"""The in-memory platform must refuse and fail where AWS and OpenTofu would, or tests on it prove nothing."""

import pytest

from groundplan.adapters.store import Contention
from groundplan.domain.resources.resource import Resource
from support import toy
from support.api import Api


@pytest.fixture
def api(memory):
    return Api(memory)


@pytest.fixture
def template(api):
    return api.template(toy.source())


def test_a_resource_lives_its_whole_life(memory, api, template):
    resource = api.provisioned(template, variables={"size": "large", "password": "open-sesame"})
    assert api.outputs(resource) == {"address": "large.nowhere", "password": None}
    api.edit(resource, variables={"size": "huge"})
    assert api.run(resource, "update")["plan"]["replaced"] == [toy.DISK]
    assert len(memory.objects) == 2
    api.run(resource, "destroy")
    api.delete(f"resources/{resource['id']}")
    assert not memory.objects and not memory.jobs and not memory.executions.running


def test_the_table_keeps_claims_and_refuses_a_write_from_an_old_read(memory, api, template):
    resource = api.create(template)
    assert api.create(template, name=resource["name"], status=409)["code"] == "name_taken"
    old = memory.services.store.must(Resource, resource["id"])
    api.edit(resource, description="newer")
    with pytest.raises(Contention):
        memory.services.store.save(old)


def test_a_held_job_lets_a_test_act_during_the_apply(memory, api, template):
    resource = api.create(template)
    run = api.plan(resource)
    memory.hold_jobs = True
    api.approve(run)
    memory.jobs[0].step()
    assert api.edit(resource, 409, variables={"size": "large"})["code"] == "run_in_progress"
    memory.fail_applies = True
    memory.finish_jobs()
    assert "provisioner" in api.wait(run, "error")["error"]


def test_the_object_of_a_killed_apply_is_named_and_then_taken_in(memory, api, template):
    resource = api.create(template)
    run = api.plan(resource)
    memory.hold_jobs = True
    api.approve(run)
    memory.jobs[0].step()
    memory.jobs[0].kill()
    assert {orphan["id"] for orphan in api.read(resource)["orphans"] if orphan["id"]} == memory.objects
    memory.hold_jobs = False
    assert api.run(resource)["plan"]["summary"]["import"] == 1
    assert len(memory.objects) == 2
