"""The rules of the door to a state file, on the platform in memory."""

import json

import pytest

from groundplan.domain.base.errors import Conflict
from groundplan.domain.graph.applied_objects import Apply
from groundplan.domain.resources.resource import Resource
from groundplan.services.state.door import Door
from recovery.scenes import events
from state.files import File, changes_nothing, current_version, foreign_state, objects, restore
from support import toy
from support.api import Api

BOTH = [toy.DISK, toy.SETTINGS]


@pytest.fixture
def api(memory):
    yield Api(memory)
    assert memory.errors == []


@pytest.fixture
def template(api):
    return api.template(toy.source())


@pytest.fixture
def resource(api, template):
    return api.provisioned(template, variables={"password": "first secret"})


def stored(api, resource):
    return api.platform.services.store.must(Resource, resource["id"])


def forget_history(api, resource):
    """Leaves the records as they were stored before lineages and fingerprints were."""
    store, record = api.platform.services.store, stored(api, resource)
    record.state_lineage, task = None, record.objects_task
    store.save(record)
    while task:
        apply = store.must(Apply, task)
        apply.state_fingerprint, apply.left, task = None, None, apply.previous
        store.save(apply)


def update(api, resource, **change):
    api.edit(resource, **change)
    return api.run(resource, "update")


@pytest.mark.parametrize("action", ["dry_run", "check_drift", "update", "destroy", "recreate"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (foreign_state(), "is not that of"),
        (foreign_state(resources=None, outputs=None, encrypted_data="x" * 900), "is not that of"),
        (foreign_state(resources=[], outputs={}), "is missing"),
        (b"", "is missing"),
        (b"<html>", "is damaged"),
    ],
    ids=["foreign", "encrypted", "empty", "no bytes", "damaged"],
)
def test_no_run_plans_on_a_file_that_is_not_the_resources_state(api, resource, action, data, cause):
    file = File(api, resource)
    file.write(data)
    assert cause in api.run(resource, action, expect="error")["error"]
    assert file.read() == data


@pytest.mark.parametrize("spoil", [File.delete, lambda file: file.write(b'{"serial": 2, "resou')])
def test_a_restore_repairs_a_deleted_or_damaged_file(api, resource, spoil):
    version = current_version(api, resource)
    spoil(File(api, resource))
    restore(api, resource, version)
    assert changes_nothing(api.run(resource, "update"))


def test_a_state_that_turns_up_at_a_new_resources_path_is_not_its_creators(api, template):
    creator = api.person("create")
    resource = creator.create(template, storage_path="later.tfstate")
    file, state = File(api, resource), f"resources/{resource['id']}/state"
    file.write(foreign_state())
    assert "is not that of" in creator.run(resource, "dry_run", expect="error")["error"]
    creator.post(f"{state}/download", {}, 403)
    restore(creator, resource, current_version(api, resource), 403)
    file.lock()
    creator.post(f"{state}/unlock", {"lock_id": api.get(state)["lock"]["id"]}, 403)


def test_the_versions_of_a_deleted_file_are_not_taken_by_a_create(api, template):
    file = File(api, "gone.tfstate")
    file.write(foreign_state())
    file.delete()
    refused = api.person("create").create(template, storage_path="gone.tfstate", status=403)
    assert refused["code"] == "adoption_needs_admin"


def test_a_restore_leaves_a_foreign_state_alone_until_an_admin_accepts_it(api, resource):
    version, file = current_version(api, resource), File(api, resource)
    theirs = file.write(foreign_state())
    assert restore(api, resource, version, 409)["code"] == "foreign_state"
    assert file.read() == theirs
    restore(api, resource, current_version(api, resource))
    assert (objects(api, resource), api.outputs(resource)) == (
        ["terraform_data.theirs"],
        {"address": "theirs"},
    )
    restore(api, resource, version)
    assert changes_nothing(api.run(resource, "update"))


def test_a_write_fails_if_the_file_has_changed_under_the_lock(api, resource):
    with Door(api.platform.services, stored(api, resource)).locked("test") as state:
        theirs = File(api, resource).write(foreign_state())
        with pytest.raises(Conflict, match="without its lock"):
            state.write(state.current.data, "A test.")
    assert File(api, resource).read() == theirs
    assert sorted(each["outcome"] for each in events(api, resource, "resource.state_written")) == [
        "failure",
        "success",
    ]


def test_a_workspace_moves_back_and_forth_with_an_event_for_each_copy(api, resource):
    made = set(api.platform.objects)
    for workspace, region in (("blue", "a"), ("default", "b"), ("blue", "c")):
        run = update(api, resource, workspace=workspace, variables={"region": region})
        assert run["plan"]["summary"]["add"] == 0
    assert (api.platform.objects, api.outputs(resource)["address"]) == (made, "small.c")
    assert len(events(api, resource, "resource.state_written")) == 3


@pytest.mark.parametrize("action", ["dry_run", "update"])
@pytest.mark.parametrize("cause", ["not this resource's", "a later version", "is locked"])
def test_a_move_back_leaves_what_has_happened_in_the_old_workspace(api, resource, action, cause):
    update(api, resource, workspace="blue")
    old = File(api, resource)
    if cause == "is locked":
        old.lock()
    elif cause == "a later version":
        old.write(json.dumps(json.loads(old.read()) | {"serial": 99, "outputs": {}}).encode())
    else:
        old.write(foreign_state())
    data = old.read()
    api.edit(resource, workspace="default")
    assert cause in api.run(resource, action, expect="error")["error"]
    assert old.read() == data


def test_a_move_is_not_applied_if_its_source_has_changed_since_the_plan(api, resource):
    api.edit(resource, workspace="blue", variables={"region": "a"})
    run, source = api.plan(resource, "update"), File(api, resource)
    source.write(json.dumps(json.loads(source.read()) | {"serial": 99}).encode())
    assert "changed since it was copied" in api.finish(run, "error")["error"]
    assert stored(api, resource).workspace == "default"


def test_a_lock_that_the_platform_died_with_does_not_hold_up_a_move(api, resource):
    api.edit(resource, workspace="blue")
    File(api, resource, "blue").lock("Groundplan")
    api.run(resource, "update")
    assert len(events(api, resource, "resource.state_unlocked")) == 1


def test_the_copy_that_a_dry_run_read_is_erased(api, resource):
    api.edit(resource, workspace="blue")
    assert changes_nothing(api.run(resource, "dry_run"))
    assert not any(key.startswith("bundles/") for key in api.platform.buckets.contents("artifacts"))
    assert File(api, resource, "blue").writes() == 0


def test_after_a_restore_whoever_made_the_undone_change_is_a_requester_again(api, resource):
    version, editor, other = current_version(api, resource), api.person("owner"), api.person("write")
    editor.edit(resource, variables={"region": "a"})
    api.run(resource, "update")
    restore(api, resource, version)
    assert (api.outputs(resource)["address"], api.read(resource)["stale"]) == ("small.nowhere", True)
    assert editor.name in other.plan(resource, "update")["requesters"]


def test_a_restore_makes_a_child_that_reads_an_output_stale(api, template, resource):
    version = current_version(api, resource)
    update(api, resource, variables={"region": "a"})
    reference = {"upstream": {"resource": resource["id"], "output": "address"}}
    child = api.provisioned(api.template(toy.source(), [template]), resource, references=reference)
    restore(api, resource, version)
    assert api.read(child)["stale"]


def test_restoring_an_empty_state_is_refused_while_protected_and_else_leaves_it_destroyed(api, resource):
    api.run(resource, "destroy")
    empty = current_version(api, resource)
    api.run(resource)
    api.edit(resource, protected=True)
    assert restore(api, resource, empty, 409)["code"] == "protected"
    api.edit(resource, protected=False)
    restore(api, resource, empty)
    assert (api.read(resource)["state"], api.outputs(resource), objects(api, resource)) == (
        "destroyed",
        {},
        [],
    )


def test_a_version_whose_template_version_is_gone_can_be_restored_and_destroyed(api, template, resource):
    version = current_version(api, resource)
    api.version(template, toy.source("2"), "2")
    update(api, resource, version="2")
    api.delete(f"templates/{template}/versions/1")
    restore(api, resource, version)
    assert api.run(resource, "destroy")["plan"]["summary"]["destroy"] == 2


def test_a_resource_without_a_recorded_lineage_learns_it_at_its_next_run(api, resource):
    forget_history(api, resource)
    update(api, resource, variables={"region": "a"})
    File(api, resource).write(foreign_state())
    assert "is not that of" in api.run(resource, "update", expect="error")["error"]


def test_a_version_that_no_known_apply_wrote_is_read_from_the_file_and_needs_approval(api, template):
    resource = api.provisioned(template, variables={"password": "first secret"})
    file = File(api, resource)
    state = json.loads(file.read())
    state["outputs"]["url"] = {"value": "db://first secret@host", "type": "string"}
    file.write(json.dumps(state).encode())
    version = current_version(api, resource)
    api.run(resource, "destroy")
    forget_history(api, resource)

    restore(api, resource, version)
    restored = api.read(resource)
    assert (restored["state"], objects(api, resource)) == ("provisioned", BOTH)
    assert api.outputs(resource) == {"address": "small.nowhere", "password": None, "url": None}
    assert "first secret" not in json.dumps([restored, api.all("audit", resource=resource["id"])])
    api.finish(api.plan(resource, "update"))
    assert api.wait(api.start(resource, "update"))["status"] == "done"
