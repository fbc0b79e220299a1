"""A child module with aliased AWS providers, on real OpenTofu and the simulated cloud."""

import pytest

from integrations.making import integration
from support.api import unique

MODULE = """
terraform {
  required_providers {
    aws = {
      source                = "hashicorp/aws"
      configuration_aliases = [aws.requester, aws.accepter] # not aws.other
    }
  }
}
variable "name" {}
variable "profile" { default = "audit" }
provider "aws" {
  alias   = "audit"
  profile = var.profile
}
data "aws_caller_identity" "accepter" { provider = aws.accepter }
resource "aws_ssm_parameter" "requester" {
  provider = aws.requester
  name     = var.name
  type     = "String"
  value    = "requester"
}
resource "aws_ssm_parameter" "accepter" {
  provider = aws.accepter
  name     = var.name
  type     = "String"
  value    = "accepter"
}
output "arns" { value = [aws_ssm_parameter.requester.arn, aws_ssm_parameter.accepter.arn] }
output "planned_as" { value = data.aws_caller_identity.accepter.arn }
data "aws_caller_identity" "audit" { provider = aws.audit }
data "aws_region" "audit" { provider = aws.audit }
output "audit" { value = "${data.aws_caller_identity.audit.arn} ${data.aws_region.audit.id}" }
"""
# The simulated cloud has one account, so the roles tell the integrations apart.
ACCOUNT = "123456789012"


@pytest.mark.long
def test_two_aliases_build_in_two_regions_through_two_integrations_and_are_destroyed(api):
    def aws(role, region):
        arn = f"arn:aws:iam::{ACCOUNT}:role/{role}"
        config = {"region": region, "role_arn": arn, "read_only_role_arn": f"{arn}-reader"}
        return integration(api, "aws", config)["name"]

    template, name = api.template(MODULE), unique("peering")
    found = api.imported(template)["aws_providers"]
    assert list(found["configurations"]) == ["aws.accepter", "aws.audit", "aws.requester"]
    first, second = aws("first", "eu-west-1"), aws("second", "eu-north-1")
    resource = api.provisioned(
        template,
        variables={"name": name},
        dependency_tags=[{"name": "team", "value": "network"}],
        integrations=[first],
        providers={
            "aws": {"region": "eu-west-2"},
            "aws.accepter": {"integration": second, "region": "us-west-2"},
            "profile.audit": {"integration": second},
        },
    )
    regions = ["eu-west-2", "us-west-2"]
    outputs = api.outputs(resource)
    assert outputs["arns"] == [f"arn:aws:ssm:{region}:{ACCOUNT}:parameter/{name}" for region in regions]
    assert "/second-reader/" in outputs["audit"] and outputs["audit"].endswith(" eu-north-1")
    assert "/second-reader/" in outputs["planned_as"]
    clients = [api.platform.cloud("ssm", region) for region in regions]
    for client in clients:
        tags = client.list_tags_for_resource(ResourceType="Parameter", ResourceId=name)["TagList"]
        assert {"Key": "team", "Value": "network"} in tags

    summary = api.run(resource, "dry_run")["plan"]["summary"]
    assert not any(summary[action] for action in ("add", "change", "replace", "destroy"))
    api.run(resource, "destroy")
    assert [client.get_parameters(Names=[name])["Parameters"] for client in clients] == [[], []]
