"""A cost, a check, a budget and a freeze, with real OpenTofu and the AWS provider."""

from pathlib import Path

import pytest

from cli.conftest import gp, offline, own_home  # noqa: F401
from support.api import unique

BUDGET = Path(__file__).parents[2] / "examples" / "policies" / "budget.rego"
KEYS = """
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}
provider "aws" { region = "us-east-1" }
variable "keys" { default = 2 }
resource "aws_secretsmanager_secret" "this" {
  count       = var.keys
  name_prefix = "priced-"
}
resource "aws_sns_topic" "news" {}
"""
KNOWS_ALL = """package groundplan
warn contains sprintf("%s below %s by %s: %s, %s, %s", [
  input.resource.path, input.resource.ancestors[0].path, input.requesters[0].name, input.reason,
  input.changes[0].name, input.checks[0].check,
])
"""


@pytest.mark.long
def test_an_approver_sees_cost_and_findings_and_a_budget_and_a_freeze_hold(gp, api, tmp_path):  # noqa: F811
    top = api.template(None)
    stage, template = api.create(top), api.template(KEYS, [top])
    first, second = (api.create(template, stage)["name"] for _ in range(2))
    check, budget = unique("check"), tmp_path / "budget.rego"
    budget.write_text(BUDGET.read_text().replace("budget := 500", "budget := 1"))
    gp(f"policy create {unique()} {budget} --on {stage['id']}")
    gp(f"check create {check} --on {stage['id']} -- sh -c 'grep -n sns_topic main.tf; exit 3'")

    shown = gp(f"provision {first} --yes").text
    assert "about $0.80 a month (+$0.80), an estimate at list prices; 1 object is not priced" in shown
    assert "aws_secretsmanager_secret.this[0]: $0.00 -> $0.40" in shown
    assert f"Check {check}: fails" in shown and '13:resource "aws_sns_topic"' in shown
    assert "about $0.80 a month" in gp(f"show {first}").out
    assert gp.json(f"cost {stage['id']}")["by_template"] == {template: 0.8}
    assert "its budget is $1" in gp(f"provision {second}", code=4).text

    api.post("policies", {"name": unique(), "scope": stage["id"], "rego": KNOWS_ALL})
    gp(f"freeze create 'The winter sale' --on {stage['id']} --until 2h")
    gp(f"edit {first} --var keys=1")
    waiting = gp(f"update {first} --yes --reason Thrift", code=3).text
    assert "The winter sale" in waiting and "(-$0.40)" in waiting
    assert f"{stage['path']}/{first} below {stage['path']} by admin: Thrift, keys, {check}" in waiting
    assert "The winter sale" in gp(f"approve {first} --yes", code=7).err
    gp(f"approve {first} --yes --override 'It saves money'")
    assert gp.json(f"cost --template {template}")["monthly"] == 0.4

    api.patch(f"resources/{stage['id']}/settings", {"approval": {"required": False}})
    assert "goes on by itself" in gp(f"destroy {first} --yes", code=3).err
    [freeze] = gp.json(f"freeze list {first}")
    gp(f"freeze delete {freeze['id']}")
    gp(f"follow {first} --wait")
    assert gp.json(f"cost {stage['id']}")["monthly"] == 0
