"""The few tests that need the AWS provider."""

import json

import pytest

from recovery.scenes import events, killed_at_the_gate, orphans, write_state_file
from support.api import Api, unique
from support.engines import kill_below_runner
from support.failures import rewrite
from support.lifecycle import counts, live_a_whole_life, networks, stands
from support.platform import LocalPlatform, eventually

NETWORK = """
variable "name" {}
variable "gate" {}
resource "aws_vpc" "this" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = var.name, Team = "shop" }
}
resource "terraform_data" "second" {
  input = aws_vpc.this.id
  provisioner "local-exec" {
    command = "cd ${var.gate}; touch reached; until [ -e open ]; do sleep 0.1; done"
  }
}
"""


@pytest.mark.long
def test_a_retry_after_a_kill_leaves_one_vpc_and_an_update_repairs_its_drifted_tag(api, gate):
    name, ec2 = unique("net"), api.platform.cloud("ec2")
    resource = api.create(api.template(NETWORK), variables={"name": name, **gate.variables})
    killed_at_the_gate(api, resource, gate)
    (vpc,) = networks(api.platform, name)
    assert orphans(api, resource)["aws_vpc.this"]["id"] == vpc
    gate.open()
    assert counts(api.run(resource))["import"] == 1
    assert list(networks(api.platform, name)) == [vpc]
    assert "aws_vpc.this" not in orphans(api, resource)

    def team():
        tags = ec2.describe_vpcs(VpcIds=[vpc])["Vpcs"][0]["Tags"]
        return next(tag["Value"] for tag in tags if tag["Key"] == "Team")

    ec2.create_tags(Resources=[vpc], Tags=[{"Key": "Team", "Value": "by-hand"}])
    state = api.platform.object("state", resource["storage_path"])
    (change,) = api.all(f"runs/{api.run(resource, 'check_drift')['id']}/plan")
    assert change["address"] == "aws_vpc.this" and "by-hand" in str(change["attributes"])
    assert (api.read(resource)["drifted"], stands(api, resource)) == (True, ("provisioned", "done"))
    assert (team(), api.platform.object("state", resource["storage_path"])) == ("by-hand", state)
    assert len(events(api, resource, "resource.drift_detected")) == 1

    assert counts(api.run(resource, "update")) == {"change": 1}
    assert (team(), api.read(resource)["drifted"]) == ("shop", False)


@pytest.mark.long
def test_a_resource_lives_its_whole_life_on_fargate(tmp_path):
    with LocalPlatform(tmp_path / "data", "--runner", "fargate") as platform:
        live_a_whole_life(Api(platform))
        calls = (platform.data / "calls.jsonl").read_text()
    assert "ecs:RunTask" in calls and "codebuild:" not in calls


ELSEWHERE = """
variable "name" {}
resource "aws_cloudwatch_log_group" "elsewhere" {
  name   = var.name
  region = "eu-west-1"
}
resource "aws_sqs_queue" "jobs" {
  name       = var.name
  depends_on = [aws_cloudwatch_log_group.elsewhere]
}
"""


@pytest.mark.long
def test_a_killed_providers_queue_is_named_and_a_namesake_in_another_region_is_not_destroyed(api):
    name, logs, sqs = unique("jobs"), api.platform.cloud("logs"), api.platform.cloud("sqs")
    logs.create_log_group(logGroupName=name)
    resource = api.create(api.template(ELSEWHERE), variables={"name": name})
    run = api.approve(api.plan(resource))
    eventually(lambda: sqs.list_queues(QueueNamePrefix=name).get("QueueUrls"), "the queue", 600)
    assert kill_below_runner(api.platform, run, "terraform-provider")
    api.wait(run, "error")
    assert list(orphans(api, resource)) == ["aws_sqs_queue.jobs"]

    # As if the log group had not reached the state either.
    write_state_file(
        api, resource, json.loads(api.platform.object("state", resource["storage_path"])) | {"resources": []}
    )
    rewrite(
        api.platform,
        "resource",
        resource["id"],
        orphans=[{"address": "aws_cloudwatch_log_group.elsewhere", "id": name}],
    )
    destroyed = api.run(resource, "destroy")
    assert counts(destroyed) == {} and "another `region`" in api.logs(destroyed)
    assert logs.describe_log_groups(logGroupNamePrefix=name)["logGroups"]
    assert not orphans(api, resource)["aws_cloudwatch_log_group.elsewhere"]["importable"]


REFUSED = """
variable "name" {}
data "aws_ssm_parameter" "range" { name = var.name }
resource "aws_vpc" "this" {
  cidr_block = data.aws_ssm_parameter.range.insecure_value
  tags       = { Name = var.name }
}
resource "aws_subnet" "outside" {
  vpc_id     = aws_vpc.this.id
  cidr_block = "192.168.0.0/24"
}
"""


@pytest.mark.long
def test_what_aws_refuses_is_no_orphan_and_a_vpc_is_destroyed_after_its_parameter_has_gone(api):
    name, ssm = unique("net"), api.platform.cloud("ssm")
    ssm.put_parameter(Name=name, Value="10.0.0.0/16", Type="String")
    resource = api.create(api.template(REFUSED), variables={"name": name})
    assert "InvalidSubnet.Range" in api.run(resource, expect="error")["error"]
    assert orphans(api, resource) == {} and networks(api.platform, name)

    ssm.delete_parameter(Name=name)
    assert "`refresh: false`" in api.run(resource, "destroy", expect="error")["error"]
    api.run(resource, "destroy", refresh=False, reason="The parameter is gone.")
    assert not networks(api.platform, name)
