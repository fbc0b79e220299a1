"""What the import records of a module's AWS providers, and what a run lays over their blocks."""

import json

import pytest

from groundplan.wire.jobs import AwsProviderAccess
from groundplan_runner.tofu.provider_blocks import ALIASES_FILE, declare_aliases, describe
from groundplan_runner.tofu.provider_profiles import use_integrations

CHILD = """
terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
      configuration_aliases = [
        aws.peer,
        # aws.commented,
      ]
    }
  }
}
"""


def described(folder, source):
    (folder / "main.tf").write_text(source)
    declare_aliases(folder)
    return describe(folder, [folder])


@pytest.mark.parametrize(
    ("source", "uses_default"),
    [
        ('resource "aws_vpc" "a" { provider = aws.peer }', False),
        ('resource "aws_vpc" "a" {}', True),
        ('module "a" { source = "./a" }', True),
        ('module "a" { providers = { aws = aws.peer } }', False),
        ('module "a" { providers = { aws = aws.peer, aws.other = aws } }', True),
    ],
)
def test_the_default_provider_is_listed_if_it_may_be_used(tmp_path, source, uses_default):
    assert list(described(tmp_path, CHILD + source).configurations) == ["aws"] * uses_default + ["aws.peer"]


def test_what_a_block_sets_itself_is_recorded(tmp_path):
    found = described(
        tmp_path,
        'provider "aws" {\n region = var.region\n profile = "prod"\n}\n'
        'provider "aws" {\n alias = "edge"\n region = "us-east-1"\n access_key = var.key\n}\n'
        'resource "terraform_data" "a" {\n provisioner "local-exec" { command = "aws --profile ops" }\n}',
    )
    default, edge = found.configurations["aws"], found.configurations["aws.edge"]
    assert (default.sets_region, default.region, default.profile) == (True, None, "prod")
    assert (edge.region, edge.sets_credentials) == ("us-east-1", True)
    assert (found.profiles, found.computes_profile) == (["ops", "prod"], False)


def test_a_dropped_alias_is_declared_again_with_its_integration_and_region(tmp_path):
    (tmp_path / "main.tf").write_text('provider "aws" {}')
    given = {"aws.old": AwsProviderAccess(integration="data", region="us-west-2")}
    declare_aliases(tmp_path, given)
    use_integrations(tmp_path, given)
    assert json.loads((tmp_path / ALIASES_FILE).read_text()) == {"provider": {"aws": [{"alias": "old"}]}}
    (override,) = json.loads(next(tmp_path.glob("*override*")).read_text())["provider"]["aws"]
    assert override == {"alias": "old", "profile": "groundplan-integration-data", "region": "us-west-2"}
