"""An apply fails while its runner lives on: tofu or a provider dies, or a creation ends in an error."""

import signal

import pytest

from recovery.scenes import held_at_the_gate, lock_of, orphans
from support.api import Api
from support.engines import kill_below_runner
from support.gates import GATED
from support.lifecycle import counts, stands
from support.platform import eventually

FIRST, SECOND = "terraform_data.first", "terraform_data.second"
SLEEPER = """
variable "seconds" { default = 600 }
resource "time_sleep" "this" {
  create_duration = "${var.seconds}s"
  triggers        = { seconds = var.seconds }
  lifecycle { create_before_destroy = true }
}
"""


@pytest.fixture(scope="module")
def sleeper(platform):

    return Api(platform).template(SLEEPER)


def lose_the_provider(api, resource, action, how):
    run = api.approve(api.plan(resource, action))
    eventually(lambda: "time_sleep.this: Creating" in api.logs(run), "the creation to begin")
    assert kill_below_runner(api.platform, run, "terraform-provider", how)
    return api.wait(run, "error")["error"]


# On SIGABRT a Go program crashes as it does on a panic.
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGABRT])
def test_what_a_dead_provider_was_creating_is_named_and_blocks_the_delete(api, sleeper, how):
    resource = api.create(sleeper)
    assert "1 object may exist outside the state" in lose_the_provider(api, resource, "provision", how)
    assert [(each["id"], each["begun"]) for each in orphans(api, resource).values()] == [(None, True)]
    assert api.delete(f"resources/{resource['id']}", 409)["code"] == "has_orphans"


def test_a_replacement_is_named_although_its_predecessor_holds_the_address(api, sleeper):
    resource = api.provisioned(sleeper, variables={"seconds": 0})
    api.edit(resource, variables={"seconds": 600})
    lose_the_provider(api, resource, "update", signal.SIGKILL)
    assert list(orphans(api, resource)) == ["time_sleep.this"]


def test_after_tofu_alone_is_killed_the_retry_imports_a_replacement_in_place_of_its_predecessor(api, gate):
    module = GATED.replace("{ input = var.text }", "{\ninput = var.text\ntriggers_replace = var.text\n}")
    gate.open()
    resource = api.provisioned(api.template(module), variables=gate.variables)
    gate.close()
    api.edit(resource, variables={"text": "b"})
    run = held_at_the_gate(api, resource, gate, "update")
    assert kill_below_runner(api.platform, run, "tofu")
    assert "killed by signal 9" in api.wait(run, "error")["error"]
    named = orphans(api, resource)
    assert (list(named), named[SECOND]["id"], lock_of(api, resource)) == ([FIRST, SECOND], None, None)

    gate.open()
    changes = {each["address"]: each for each in api.all(f"runs/{api.run(resource, 'update')['id']}/plan")}
    assert changes[FIRST]["import_id"] == named[FIRST]["id"]
    assert list(orphans(api, resource)) == [SECOND]


def test_a_failure_whose_outcome_is_known_names_nothing(api, gated, gate):
    resource = api.create(gated, variables=gate.variables)
    gate.open(fail=True)
    for _ in ("creation", "replacement"):
        api.run(resource, expect="error")
        assert orphans(api, resource) == {}


STATE_ONLY = """
variable "gate" {}
resource "random_password" "ignoring" {
  length = 24
  lifecycle { ignore_changes = [length] }
}
resource "random_password" "short" { length = 4 }
resource "random_id" "prefixed" {
  byte_length = 4
  prefix      = "shop-"
  lifecycle { ignore_changes = all }
}
resource "random_integer" "dice" {
  min = 100
  max = 600
}
resource "time_offset" "later" { offset_days = 1 }
resource "terraform_data" "frozen" {
  input = "text"
  lifecycle { ignore_changes = [input] }
}
resource "terraform_data" "frozen_unknown" {
  input = random_uuid.whole.result
  lifecycle { ignore_changes = [input] }
}
resource "random_id" "whole" { byte_length = 4 }
resource "random_string" "whole" { length = 12 }
resource "random_uuid" "whole" {}
resource "time_static" "whole" {}
resource "terraform_data" "whole" { input = "text" }
resource "terraform_data" "second" {
  depends_on = [
    random_password.ignoring, random_password.short, random_id.prefixed, random_integer.dice,
    time_offset.later, terraform_data.frozen, terraform_data.frozen_unknown,
    random_id.whole, random_string.whole, time_static.whole, terraform_data.whole,
  ]
  provisioner "local-exec" {
    command = "cd ${var.gate}; touch reached; until [ -e open ]; do sleep 0.1; done"
  }
}
output "length" { value = nonsensitive(length(random_password.ignoring.result)) }
"""


def test_only_an_orphan_that_its_id_restores_is_imported_and_the_others_are_made_anew(api, gate):
    resource = api.create(api.template(STATE_ONLY), variables=gate.variables)
    run = held_at_the_gate(api, resource, gate)
    assert kill_below_runner(api.platform, run, "tofu")
    api.wait(run, "error")
    named = orphans(api, resource)
    assert not named["random_password.ignoring"]["importable"]
    whole = {address: each["id"] for address, each in named.items() if address.endswith(".whole")}

    gate.open()
    retry = api.run(resource)
    changes = api.all(f"runs/{retry['id']}/plan")
    assert {each["address"]: each["import_id"] for each in changes if each["import_id"]} == whole
    assert (len(whole), counts(retry)["add"], api.outputs(resource)) == (5, 8, {"length": 24})
    assert "random_id.prefixed: the import cannot restore its `prefix`" in api.logs(retry)
    assert not any(each["id"] and each["importable"] for each in orphans(api, resource).values())
    assert "random_id.prefixed" in orphans(api, resource)
    assert stands(api, resource) == ("provisioned", "done")
