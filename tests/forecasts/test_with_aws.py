"""Forecasts made with the AWS provider, on the simulated cloud."""

import pytest

from support.api import unique
from support.forecasts import Change, entry

pytestmark = pytest.mark.long

NETWORK = """
variable "cidr" {}
resource "aws_vpc" "this" { cidr_block = var.cidr }
output "id" { value = aws_vpc.this.id }
output "region" { value = substr("eu-west-1${aws_vpc.this.id}", 0, 9) }
"""
GROUP = """
variable "id" { type = string }
variable "team" { default = "shop" }
resource "aws_security_group" "this" {
  vpc_id = var.id
  tags   = { Team = var.team }
}
output "id" { value = aws_security_group.this.id }
"""
IN_A_REGION = """
variable "region" { type = string }
locals { where = var.region }
provider "aws" { region = local.where }
resource "aws_cloudwatch_log_group" "this" {}
"""


def test_a_new_vpc_shows_what_it_replaces_and_drift_or_an_unknown_region_asks_again(api):
    network = api.template(NETWORK)
    group = api.template(GROUP, [network])
    vpc, first, second, logs = (unique() for _ in range(4))

    def reading(name, template, output, **fields):
        return entry(name, template, vpc, references={output: {"resource": vpc, "output": output}}, **fields)

    def forecast(cidr, *more):
        entries = [entry(vpc, network, variables={"cidr": cidr}), reading(first, group, "id"), *more]
        return Change(api, resources=entries, forecast=True)

    built = forecast(
        "10.0.0.0/16",
        reading(second, group, "id"),
        reading(logs, api.template(IN_A_REGION, [network]), "region"),
    )
    assert (
        "A provider's settings depend on the variable region" in built.members()[logs]["forecast"]["deferred"]
    )
    built.approve(api)
    built.rest("approval_pending")
    assert "could not be forecast" in built.beyond(logs)
    assert {built.statuses()[name] for name in (vpc, first, second)} == {"done"}
    api.post(f"{built.path}/cancel", {})
    built.rest("cancelled")

    ec2 = api.platform.cloud("ec2")
    old = api.outputs(built.members()[vpc]["resource"])["id"]
    replacing = forecast("10.1.0.0/16", reading(second, group, "id"))
    assert {name: each["forecast"]["replaced"] for name, each in replacing.members().items()} == {
        vpc: ["aws_vpc.this"],
        first: ["aws_security_group.this"],
        second: ["aws_security_group.this"],
    }
    assert ec2.describe_vpcs(VpcIds=[old])["Vpcs"][0]["CidrBlock"] == "10.0.0.0/16"
    replacing.reject(api)

    tagging = forecast("10.0.0.0/16", reading(second, group, "id", variables={"team": "billing"}))
    drifting = api.outputs(built.members()[second]["resource"])["id"]
    ec2.create_tags(Resources=[drifting], Tags=[{"Key": "Team", "Value": "by-hand"}])
    tagging.approve(api)
    tagging.rest("approval_pending")
    assert "aws_security_group.this has changed since the forecast, in tags" in tagging.beyond(second)
    api.post(f"{tagging.path}/cancel", {})
