"""No state is lost, shared or overwritten: with OpenTofu itself, on moto."""

import json
from functools import partial

import pytest

from recovery.scenes import held_at_the_gate
from state.files import ENCRYPTED, File, changes_nothing, current_version, foreign_state, objects, restore
from support.api import ECHO, Api, unique
from support.gates import GATED
from support.races import at_once

THIS = "terraform_data.this"


@pytest.fixture(scope="module")
def encrypted(platform):
    return Api(platform).template(ENCRYPTED)


def test_a_create_that_races_a_release_never_gets_the_state(api, echo):
    path, creator = f"{unique()}.tfstate", api.person("create")
    File(api, path).write(foreign_state())
    body = {"name": unique(), "template": echo, "storage_path": path}
    for _ in range(12):
        theirs = api.create(echo, storage_path=path)
        assert creator.post("resources", body, 409)["code"] == "state_path_taken"
        release = partial(api.send, "POST", f"resources/{theirs['id']}/release")
        released, *tries = at_once(release, *[partial(creator.send, "POST", "resources", body)] * 4)
        assert released.is_success and {each.status_code for each in tries} <= {403, 409}
        assert creator.post("resources", body, 403)["code"] == "adoption_needs_admin"


def test_no_run_replaces_a_foreign_state_in_a_staged_workspace(api, echo):
    resource = api.provisioned(echo)
    api.edit(resource, workspace="blue")
    file = File(api, resource, "blue")
    theirs = file.write(foreign_state())
    file.lock()
    for action in ("dry_run", "update"):
        assert "a move would overwrite it" in api.run(resource, action, expect="error")["error"]
    assert (file.read(), file.writes()) == (theirs, 2)


def test_a_dry_run_writes_no_state_and_still_sees_its_workspace(api):
    template = api.template(ECHO + 'output "workspace" { value = terraform.workspace }')
    resource = api.create(template, workspace="blue")
    assert api.run(resource, "dry_run")["plan"]["summary"]["add"] == 1
    assert File(api, resource, "blue").writes() == 0

    api.run(resource)
    api.edit(resource, workspace="default")
    changes = api.all(f"runs/{api.run(resource, 'dry_run')['id']}/plan")
    assert [each["address"] for each in changes] == ["output.workspace"]
    assert File(api, resource).writes() == 0


def test_an_encrypted_state_is_restored_as_it_was(api, encrypted):
    resource = api.provisioned(encrypted)
    first, data = current_version(api, resource), File(api, resource).read()
    assert b"encrypted_data" in data
    api.edit(resource, variables={"size": 2})
    api.run(resource, "update")
    restore(api, resource, first)
    assert (File(api, resource).read(), api.outputs(resource)["stored"]) == (data, "hello:1")
    assert api.run(resource, "destroy")["plan"]["summary"]["destroy"] == 1
    restore(api, resource, first)
    assert (api.read(resource)["state"], objects(api, resource)) == ("provisioned", [THIS])


@pytest.mark.long
def test_an_encrypted_state_begins_in_a_workspace_moves_and_is_adopted(api, encrypted):
    path = f"{unique()}.tfstate"
    resource = api.provisioned(encrypted, workspace="blue", storage_path=path)
    api.edit(resource, workspace="default")
    assert changes_nothing(api.run(resource, "dry_run")) and changes_nothing(api.run(resource, "update"))
    api.post(f"resources/{resource['id']}/release")

    row = {"name": unique(), "template": encrypted, "storage_path": path}
    adoption = api.post("adoptions", {"resource": row})
    assert (adoption["status"], adoption["objects"]) == ("planning", None)
    assert changes_nothing(api.finish(adoption["run"]))


@pytest.mark.long
def test_an_encrypted_state_that_could_not_be_saved_is_rescued_whole(api, gate):
    s3, bucket = api.platform.cloud("s3"), unique("state")
    s3.create_bucket(Bucket=bucket)
    config = {"bucket": bucket, "region": "us-east-1"}
    api.post("storages", {"name": bucket, "kind": "s3", "config": config, "integration": "sandbox"})
    template = api.template(GATED + ENCRYPTED.removeprefix(ECHO))
    resource = api.create(template, variables=gate.variables, storage=bucket)
    run = held_at_the_gate(api, resource, gate)
    for item in s3.list_objects_v2(Bucket=bucket)["Contents"]:
        s3.delete_object(Bucket=bucket, Key=item["Key"])
    s3.delete_bucket(Bucket=bucket)
    gate.open()
    assert "rescued" in api.wait(run, "error")["error"]
    assert "holds infrastructure" in api.delete(f"resources/{resource['id']}", 409)["detail"]

    s3.create_bucket(Bucket=bucket)
    assert api.run(resource, "dry_run")["plan"]["summary"]["add"] == 0
    assert "Contents" not in s3.list_objects_v2(Bucket=bucket)
    assert api.run(resource)["plan"]["summary"]["add"] == 0
    api.run(resource, "destroy")
    assert api.all(f"resources/{resource['id']}/orphans") == []


def test_a_restore_after_a_destroy_brings_back_the_resource_its_outputs_and_its_graph(api, echo):
    resource = api.provisioned(echo)
    version = current_version(api, resource)
    api.run(resource, "destroy")
    assert objects(api, resource) == []
    restore(api, resource, version)
    assert (api.read(resource)["state"], api.outputs(resource)["stored"]) == ("provisioned", "hello:1")
    assert objects(api, resource) == [THIS]
    assert api.run(resource, "destroy")["plan"]["summary"]["destroy"] == 1
    api.delete(f"resources/{resource['id']}")


def test_the_graph_follows_a_restore(api):
    template = api.template(ECHO + 'resource "terraform_data" "more" { count = var.size - 1 }')
    resource = api.provisioned(template)
    version = current_version(api, resource)
    api.edit(resource, variables={"size": 2})
    api.run(resource, "update")
    assert objects(api, resource) == ["terraform_data.more[0]", THIS]
    restore(api, resource, version)
    assert objects(api, resource) == [THIS]


def test_an_adopted_resource_can_be_destroyed_after_a_restore(api, echo):
    path = f"{unique()}.tfstate"
    File(api, path).write(foreign_state())
    resource = api.create(echo, storage_path=path)
    restore(api, resource, current_version(api, resource))
    assert api.run(resource, "destroy")["plan"]["summary"]["destroy"] == 1


def test_a_row_does_not_adopt_another_teams_namesake(api):
    team = api.template(None)
    environment = api.template(None, [team])
    payments, retail = api.create(team), api.create(team)
    theirs = api.create(environment, payments, name=unique("dev"))
    row = {"name": theirs["name"], "template": environment, "parents": [retail["name"]]}
    for preview in (True, False):
        result = api.post("adoptions", {"resource": row, "preview": preview})
        assert (result["status"], result["resource"]) == ("error", None)
        assert "under other parents" in result["detail"]
    early = {"resource": row | {"parents": ["new"]}, "preview": True, "upcoming": ["new"]}
    assert api.post("adoptions", early)["status"] == "error"
    assert api.post("adoptions", {"resource": row | {"parents": [payments["name"]]}})["status"] == "adopted"


def test_a_protected_resource_that_was_adopted_and_never_applied_is_not_deleted(api, echo):
    path = f"{unique()}.tfstate"
    File(api, path).write(foreign_state())
    resource = api.create(echo, storage_path=path, protected=True)
    assert api.delete(f"resources/{resource['id']}", 409)["code"] == "protected"
    api.edit(resource, protected=False)
    api.delete(f"resources/{resource['id']}")


def test_a_download_is_an_attachment(api, echo):
    path = f"{unique()}.tfstate"
    data = File(api, path).write(foreign_state())
    resource = api.create(echo, storage_path=path)
    reply = api.http.get(api.post(f"resources/{resource['id']}/state/download", {})["url"])
    assert reply.headers["content-disposition"] == 'attachment; filename="terraform.tfstate"'
    assert reply.json() == json.loads(data)
