import json
import os
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from recovery.scenes import (
    events,
    groundplan,
    held_at_the_gate,
    killed_at_the_gate,
    lock_of,
    orphans,
    take_lock,
    write_state_file,
)
from support.api import fields, unique
from support.failures import inject, kill_runner, runner_pid, sweep_until
from support.gates import GATED
from support.lifecycle import counts, stands
from support.platform import eventually

FIRST, SECOND, THIRD = (f"terraform_data.{name}" for name in ("first", "second", "third"))


def test_a_runner_killed_while_planning_ends_the_run_and_changes_nothing(api, tmp_path):
    # Reading a pipe that nobody writes holds the plan.
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    module = 'variable "file" {}\nresource "terraform_data" "this" { input = file(var.file) }'
    resource = api.create(api.template(module), variables={"file": str(pipe)})
    run = api.start(resource)
    with pipe.open("w"):
        assert list((api.platform.data / "work").iterdir())
        kill_runner(api.platform, run)
        error = api.wait(run, "error")["error"]
    assert "The runner died" in error and "Nothing was changed" in error
    assert (stands(api, resource), orphans(api, resource)) == (("provision", "error"), {})
    assert not list((api.platform.data / "work").iterdir())

    pipe.unlink()
    pipe.write_text("text")
    api.run(resource)


def test_a_plan_and_its_apply_see_the_same_absolute_paths(api):
    module = """
    resource "terraform_data" "this" {
      input = abspath(path.module)
      provisioner "local-exec" { command = "test -d '${self.input}'" }
    }
    """
    resource = api.provisioned(api.template(module))
    assert counts(api.run(resource, "update")) == {}


def test_a_killed_apply_frees_its_lock_and_names_its_objects_until_an_admin_resolves_them(api, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    assert "The runner died" in killed_at_the_gate(api, resource, gate)["error"]
    assert (stands(api, resource), lock_of(api, resource)) == (("provision", "error"), None)
    named = orphans(api, resource)
    assert [(address, bool(each["id"]), each["begun"]) for address, each in named.items()] == [
        (FIRST, True, True),
        (SECOND, False, True),
        (THIRD, False, False),
    ]

    path, given = f"resources/{resource['id']}/orphans", {"address": SECOND, "id": "found"}
    writer = api.person("write", resource)
    writer.post(f"{path}/identify", given, 403)
    writer.post(f"{path}/dismiss", {"orphans": [{"address": THIRD}]}, 403)
    assert (
        SECOND
        in api.post(f"{path}/identify", {**given, "address": SECOND + "s"}, 422)["errors"][0]["message"]
    )
    wrong = [{"address": THIRD}, {"address": FIRST}, {"address": "a.b"}]
    assert fields(api.post(f"{path}/dismiss", {"orphans": wrong}, 422)) == ["orphans[1]", "orphans[2]"]
    assert orphans(api, resource) == named

    groundplan(api, "orphan", "identify", resource["id"], SECOND, "found", "--reason", "Seen in the console")
    gate.open()
    retry = api.plan(resource)
    assert counts(retry)["import"] == 2
    assert api.post(f"{path}/identify", given, 409)["code"] == "run_in_progress"
    api.finish(retry)
    assert "not known to have begun" in groundplan(api, "orphan", "list", resource["id"])
    assert list(orphans(api, resource)) == [THIRD]

    api.run(resource, "destroy")
    assert api.delete(f"resources/{resource['id']}", 409)["code"] == "has_orphans"
    groundplan(api, "orphan", "dismiss", resource["id"], "--not-begun", "--yes")
    (identified,) = events(api, resource, "resource.orphan_identified")
    assert (identified["actor"], identified["details"]["reason"]) == ("admin", "Seen in the console")
    assert list(events(api, resource, "resource.orphans_dismissed")[0]["changes"]) == [f"orphans.{THIRD}"]
    api.delete(f"resources/{resource['id']}", 204)


def test_an_unimportable_orphan_blocks_neither_retry_nor_destroy_and_stays_named(api, gate):
    module = """
    variable "gate" {}
    resource "terraform_data" "first" {}
    resource "random_pet" "name" {}
    resource "terraform_data" "second" {
      input = [terraform_data.first.id, random_pet.name.id]
      provisioner "local-exec" {
        command = "cd ${var.gate}; touch reached; until [ -e open ]; do sleep 0.1; done"
      }
    }
    """
    resource = api.create(api.template(module), variables=gate.variables)
    killed_at_the_gate(api, resource, gate)
    pet = orphans(api, resource)["random_pet.name"]["id"]

    assert counts(api.run(resource, "destroy")) == {"destroy": 1}
    assert list(orphans(api, resource)) == ["random_pet.name", SECOND]
    gate.open()
    assert counts(api.run(resource)) == {"add": 3}
    left = orphans(api, resource)["random_pet.name"]
    assert (left["id"], left["importable"]) == (pet, False)


@pytest.mark.parametrize("old", [True, False])
def test_an_object_without_an_id_is_an_orphan_only_if_the_state_lacks_a_new_one(api, gated, gate, old):
    gate.open()
    resource = api.provisioned(gated, variables=gate.variables)
    state = json.loads(api.platform.object("state", resource["storage_path"]))
    gate.close()
    api.edit(resource, variables={"text": "b"})
    run = held_at_the_gate(api, resource, gate, "update")
    if not old:
        # As when tofu has saved the object, and the runner dies before it can say so. It goes by its name.
        second = next(block for block in state["resources"] if block["name"] == "second")
        second["instances"][0]["attributes"] = {"name": "new"}
        write_state_file(api, resource, state)
    kill_runner(api.platform, run)
    api.wait(run, "error")
    assert (SECOND in orphans(api, resource)) == old


@pytest.mark.parametrize("order", ["false", "true"])
def test_a_killed_replacement_is_imported_in_place_of_its_predecessor(api, gate, order):
    lifecycle = f"lifecycle {{ create_before_destroy = {order} }}"
    body = "\n".join(["{", "input = var.text", "triggers_replace = var.text", lifecycle, "}"])
    module = GATED.replace("{ input = var.text }", body)
    gate.open()
    exact = 'resource "terraform_data" "exact" { input = 0.12345678901234567890123 }'
    resource = api.provisioned(api.template(module + exact), variables=gate.variables)
    gate.close()
    api.edit(resource, variables={"text": "b"})
    killed_at_the_gate(api, resource, gate, "update")
    made = orphans(api, resource)[FIRST]["id"]
    gate.open()
    changes = {each["address"]: each for each in api.all(f"runs/{api.run(resource, 'update')['id']}/plan")}
    assert changes[FIRST]["import_id"] == made and FIRST not in orphans(api, resource)
    still_there = [each["action"] for address, each in changes.items() if "_replaced_" in address]
    assert still_there == ["destroy"] * (order == "true")
    assert "terraform_data.exact" not in changes


def test_an_orphan_that_the_state_holds_by_its_name_is_no_orphan(api, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    run = held_at_the_gate(api, resource, gate)
    name = api.logs(run).partition("[id=")[2].partition("]")[0]
    block = {"mode": "managed", "type": "terraform_data", "name": "first"}
    write_state_file(
        api, resource, {"serial": 1, "resources": [{**block, "instances": [{"attributes": {"name": name}}]}]}
    )
    kill_runner(api.platform, run)
    api.wait(run, "error")
    assert list(orphans(api, resource)) == [SECOND, THIRD]


@pytest.mark.parametrize(("who", "minutes"), [("ops@laptop", 0), (None, -5), (None, 5)])
def test_a_lock_of_another_owner_or_another_time_is_never_freed(api, gated, gate, who, minutes):
    resource = api.create(gated, variables=gate.variables)
    run = held_at_the_gate(api, resource, gate)
    moment = datetime.now(UTC) + timedelta(minutes=minutes)
    theirs = take_lock(api, resource, who or lock_of(api, resource)["who"], moment)
    kill_runner(api.platform, run)
    api.wait(run, "error")
    assert lock_of(api, resource)["id"] == theirs


def test_an_apply_that_meets_a_lock_of_the_same_machine_fails_and_leaves_it(api, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    run = held_at_the_gate(api, resource, gate)
    who = lock_of(api, resource)["who"]
    gate.open()
    api.wait(run, "done")
    api.edit(resource, variables={"text": "b"})
    theirs = take_lock(api, resource, who)
    assert "groundplan state unlock" in api.run(resource, "update", expect="error")["error"]
    assert lock_of(api, resource)["id"] == theirs


def test_a_cancelled_apply_whose_engine_hangs_is_stopped(api, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    run = held_at_the_gate(api, resource, gate)
    children = psutil.Process(runner_pid(api.platform, run)).children()
    next(each for each in children if each.name() == "tofu").send_signal(signal.SIGSTOP)
    api.post(f"runs/{run['id']}/cancel")
    sweep_until(api.platform, lambda: api.get(f"runs/{run['id']}")["status"] != "applying")
    assert "went on after the cancel" in api.wait(run, "cancelled")["error"]
    assert (stands(api, resource), lock_of(api, resource)) == (("provision", "error"), None)
    assert FIRST in orphans(api, resource)


def test_a_lock_that_could_not_be_freed_is_freed_by_the_next_run(api, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    run = held_at_the_gate(api, resource, gate)
    inject(api.platform, {"kind": "denied", "call": "sts:*"})
    kill_runner(api.platform, run)
    assert "The next run will try again" in api.wait(run, "error")["error"]
    inject(api.platform)
    assert lock_of(api, resource) and FIRST in orphans(api, resource)
    gate.open()
    api.run(resource)
    assert FIRST not in orphans(api, resource)


def test_a_dead_apply_ends_even_if_its_loss_can_never_be_recorded(api, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    run = held_at_the_gate(api, resource, gate)
    inject(api.platform, {"kind": "denied", "call": "s3:*"})
    kill_runner(api.platform, run)
    sweep_until(api.platform, lambda: api.get(f"runs/{run['id']}")["status"] != "applying")
    inject(api.platform)
    assert "could not be named" in api.wait(run, "error")["error"]
    gate.open()
    api.run(resource)


def test_a_damaged_state_does_not_keep_a_run_from_ending(api, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    run = held_at_the_gate(api, resource, gate)
    write_state_file(api, resource, ["not a state"])
    kill_runner(api.platform, run)
    api.wait(run, "error")
    assert list(orphans(api, resource)) == [FIRST, SECOND, THIRD]


def test_a_state_that_could_not_be_written_is_rescued_and_restored_by_the_next_run(api, gated, gate):
    s3, bucket = api.platform.cloud("s3"), unique("state")
    s3.create_bucket(Bucket=bucket)
    config = {"bucket": bucket, "region": "us-east-1"}
    api.post("storages", {"name": bucket, "kind": "s3", "config": config, "integration": "sandbox"})
    resource = api.create(gated, variables=gate.variables, storage=bucket)
    run = held_at_the_gate(api, resource, gate)
    for item in s3.list_objects_v2(Bucket=bucket)["Contents"]:
        s3.delete_object(Bucket=bucket, Key=item["Key"])
    s3.delete_bucket(Bucket=bucket)
    gate.open()
    assert "was rescued" in api.wait(run, "error")["error"]
    assert len(api.platform.keys("artifact", "rescued/")) == 1

    assert "NoSuchBucket" in api.run(resource, expect="error")["error"]
    assert "provision" in api.read(resource)["allowed_actions"]
    s3.create_bucket(Bucket=bucket)
    assert counts(api.run(resource)) == {}
    assert (stands(api, resource), orphans(api, resource)) == (("provisioned", "done"), {})
    eventually(lambda: not api.platform.keys("artifact", "rescued/"), "the rescued state to be erased")
