"""Forecasts made by the real engine, on modules that need no provider."""

import json

import pytest

from support.api import Api, unique
from support.forecasts import Change, entry

SOURCE = """
variable "generation" { default = 1 }
variable "password" { sensitive = true }
resource "terraform_data" "this" { triggers_replace = var.generation }
output "id" { value = terraform_data.this.id }
output "ids" { value = [terraform_data.this.id, "fixed"] }
output "link" { value = { id = terraform_data.this.id, port = 5432 } }
output "secret" {
  value     = "${var.password}-${terraform_data.this.id}"
  sensitive = true
}
"""
READER = {
    "variables.tf": """
        variable "id" {
          type = string
          validation {
            condition     = length(var.id) > 3
            error_message = "Too short."
          }
        }
        variable "ids" { type = list(string) }
        variable "link" { type = object({ id = string, port = number, tls = optional(bool, true) }) }
        variable "secret" { sensitive = true }
        variable "identity" { default = "var.id stays text" }
    """,
    "main.tf": """
        resource "terraform_data" "bound" {
          count            = var.id != null ? 1 : 0
          triggers_replace = var.id
          input            = <<-TEXT
            ${var.identity}, $${var.id}, ${var.link.port}, ${var.link.tls}
          TEXT
        }
        resource "terraform_data" "secret" { input = var.secret }
        module "inner" {
          source = "./inner"
          id     = var.ids[1]
        }
        output "id" { value = terraform_data.bound[0].id }
    """,
    "more.tf.json": json.dumps(
        {
            "resource": {
                "terraform_data": {
                    "each": {"count": "${length(var.ids)}", "input": "${var.ids[count.index]}"}
                }
            }
        }
    ),
    "inner/main.tf": 'variable "id" {}\nresource "terraform_data" "this" { input = var.id }\n',
}
BY_KEY = """
variable "ids" { type = list(string) }
resource "terraform_data" "each" { for_each = toset(var.ids) }
"""
LOOKING = """
variable "id" {}
variable "path" {}
data "terraform_remote_state" "outside" {
  backend = "local"
  config  = { path = var.path }
}
resource "terraform_data" "this" {
  input            = data.terraform_remote_state.outside.outputs.answer
  triggers_replace = var.id
}
"""
PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="module")
def source(platform):
    return Api(platform).template(SOURCE)


def reading(name, template, origin, *outputs, **fields):
    references = {each: {"resource": origin, "output": each} for each in outputs}
    return entry(name, template, origin, references=references, **fields)


def attributes(change):
    return {each["path"]: each for each in change["attributes"]}


def test_unknowns_reach_every_way_of_reading_a_variable_and_one_approval_applies_all(api, source):
    top, below = unique(), unique()
    reader = reading(below, api.template(READER, [source]), top, "id", "ids", "link", "secret")

    def forecast(generation):
        variables = {"generation": generation, "password": PASSWORD}
        return Change(api, resources=[entry(top, source, variables=variables), reader], forecast=True)

    first = forecast(1)
    changes = first.forecast(below)
    assert first.read()["forecast"]["deferred"] == 0
    assert attributes(changes["terraform_data.each[0]"])["input"]["unknown"]
    assert attributes(changes["terraform_data.each[1]"])["input"]["after"] == "fixed"
    assert attributes(changes["module.inner.terraform_data.this"])["input"]["after"] == "fixed"
    text = attributes(changes["terraform_data.bound[0]"])["input"]["after"]
    assert text == "var.id stays text, ${var.id}, 5432, true\n"
    resource = api.read(first.members()[below]["resource"])
    assert resource["storage_path"] not in str(api.platform.keys("state"))
    first.approve(api)
    first.rest("done")

    second = forecast(2)
    member = second.members()[below]
    assert member["forecast"]["replaced"] == ["terraform_data.bound[0]"]
    second.approve(api)
    second.rest("done")
    assert second.run(below)["plan"]["summary"] == member["forecast"]["summary"]
    api.get(f"{second.path}/members/{member['key']}/logs")
    assert not any(PASSWORD.encode() in reply for reply in api.replies)


def test_unknown_keys_and_a_data_source_that_answers_differently_each_ask_again(api, source, tmp_path):
    def answer(value):
        outputs = {"answer": {"value": value, "type": "string"}}
        state = {"version": 4, "terraform_version": "1.6.0", "serial": 1, "lineage": "x", "outputs": outputs}
        (tmp_path / "outside.tfstate").write_text(json.dumps(state))

    answer("first")
    top, keyed, looking = unique(), unique(), unique()
    path = {"path": str(tmp_path / "outside.tfstate")}
    entries = [
        entry(top, source, variables={"password": PASSWORD}),
        reading(keyed, api.template(BY_KEY, [source]), top, "ids"),
        reading(looking, api.template(LOOKING, [source]), top, "id", variables=path),
    ]
    change = Change(api, resources=entries, forecast=True)
    assert "for_each" in change.members()[keyed]["forecast"]["deferred"]
    assert attributes(change.forecast(looking)["terraform_data.this"])["input"]["after"] == "first"

    answer("second")
    change.approve(api)
    change.rest("approval_pending")

    assert change.statuses()[top] == "done"
    assert "could not be forecast" in change.beyond(keyed)
    assert "terraform_data.this would get another value than was forecast, for input" in change.beyond(
        looking
    )
    for name in (keyed, looking):
        api.approve(change.run(name))
    change.rest("done")
