"""What a resource says of its last failure, and of its outputs, after other runs and edits."""

import pytest

from groundplan.domain.resources.resource import Resource
from support import toy
from support.api import Api

PICKY = """
variable "size" {
  type    = number
  default = 1
  validation {
    condition     = var.size < 10
    error_message = "Too large for us."
  }
}
variable "exit" { default = "0" }
resource "terraform_data" "a" { input = var.size }
resource "terraform_data" "b" {
  triggers_replace = var.exit
  provisioner "local-exec" { command = "exit ${var.exit}" }
}
locals { a = terraform_data.a.id }
output "a" { value = local.a }
output "b" { value = terraform_data.b.id }
"""


@pytest.fixture(scope="module")
def picky(platform):

    return Api(platform).template(PICKY)


def standing(api, resource):
    found = api.read(resource)
    return found["status"], found.get("failed_run")


def test_a_drafts_failure_outlasts_dry_runs_and_goes_with_the_draft(api, picky):
    resource = api.provisioned(picky)
    draft = f"resources/{resource['id']}/draft"
    api.edit(resource, variables={"size": 11})
    failed = api.run(resource, "update", expect="error")
    api.run(resource, "check_drift")
    assert standing(api, resource) == ("error", failed["id"])
    api.delete(draft)
    assert standing(api, resource) == ("done", None)

    api.edit(resource, variables={"size": 2})
    rejected = api.plan(resource, "update")
    api.post(f"runs/{rejected['id']}/reject", {})
    api.plan(resource, "update")
    api.edit(resource, variables={"size": 3})
    assert standing(api, resource) == ("rejected", rejected["id"])
    api.edit(resource, unset=["size"])
    assert standing(api, resource) == ("done", None)


def test_a_failed_apply_stays_when_its_draft_is_discarded(api, picky):
    resource = api.provisioned(picky)
    api.edit(resource, variables={"exit": 1})
    half_done = api.run(resource, "update", expect="error")
    api.edit(resource, variables={"size": 11})
    api.run(resource, "update", expect="error")
    api.delete(f"resources/{resource['id']}/draft")
    assert standing(api, resource) == ("error", half_done["id"])


@pytest.mark.parametrize("also_without_draft", [False, True])
def test_a_drafts_failure_that_the_first_release_stored_goes_with_the_draft(memory, also_without_draft):
    api, store = Api(memory), memory.services.store
    resource = api.provisioned(api.template(toy.source()))

    def rejected(**body):
        run = api.plan(resource, "update", **body)
        api.post(f"runs/{run['id']}/reject", {})
        return "rejected", run["id"]

    before = rejected(replace=[toy.DISK], reason="It is broken") if also_without_draft else ("done", None)
    api.edit(resource, variables={"size": "large"})
    rejected()
    rejected()
    stored = store.must(Resource, resource["id"])
    stored.failure = stored.draft_failure = None
    store.save(stored)
    api.run(resource, "dry_run")
    api.delete(f"resources/{resource['id']}/draft")
    assert standing(api, resource) == before


def test_after_a_destroy_with_targets_no_output_names_an_object_that_is_gone(api, picky):
    resource = api.provisioned(picky)
    before = api.outputs(resource)
    api.run(resource, "destroy", targets=["terraform_data.a"], reason="It is broken")
    assert api.outputs(resource) == {"b": before["b"]}
    api.edit(resource, variables={"exit": "00"})
    api.run(resource, "update", targets=["terraform_data.b"], reason="It is broken too")
    replaced = api.outputs(resource)
    assert list(replaced) == ["b"] and replaced["b"] != before["b"]
    api.run(resource, "update")
    after = api.outputs(resource)
    assert after["b"] == replaced["b"] and after["a"] not in (None, before["a"])
