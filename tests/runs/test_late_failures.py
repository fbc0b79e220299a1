"""What would fail only after the approval is said by the plan or the import, or is made to work."""

import pytest

from groundplan_cli import main as cli
from support.api import fields, unique
from support.plain_forms import portal_of

TAGGED = {
    "main.tf": """
variable "name" {}
variable "tags" { type = map(string) }
provider "aws" { profile = "payments" }
provider "aws" {
  alias                    = "other"
  profile                  = var.name
  shared_credentials_files = ["~/.aws/credentials"]
}
data "aws_eks_cluster_auth" "this" { name = "shop" }
resource "aws_s3_bucket" "this" { bucket = var.name }
module "inner" {
  source    = "./inner"
  providers = { aws = aws.other }
  bucket    = aws_s3_bucket.this.id
  tags      = var.tags
}
""",
    "inner/main.tf": """
variable "bucket" {}
variable "tags" {}
resource "aws_s3_object" "this" {
  bucket  = var.bucket
  key     = "a"
  content = "a"
  tags    = merge(var.tags, { Own = "object" }) # A comment ends the line.
}
resource "aws_sns_topic" "this" {
  name = var.bucket
  tags = { tag0 = "own" }
}
""",
}
TAGS = {f"tag{number}": "a" for number in range(11)}


def tagged(api, template, **body):
    tags = [{"name": name, "value": value} for name, value in TAGS.items()]
    return api.create(template, dependency_tags=tags, **body)


def tags_of(listed):
    return {tag["Key"]: tag["Value"] for tag in listed}


@pytest.mark.long
def test_a_plan_warns_of_tags_and_tokens_and_a_version_can_leave_a_type_untagged(api, capsys, monkeypatch):
    name = unique("b")
    template = api.template(TAGGED)
    resource = tagged(api, template, variables={"name": name})
    run = api.plan(resource)
    too_many, token = run["plan"]["warnings"]
    assert "module.inner.aws_s3_object.this: it would have 12 tags" in too_many
    assert 'ephemeral "aws_eks_cluster_auth"' in token
    assert too_many in portal_of(api)(f"/runs/{run['id']}").text
    monkeypatch.setenv("GROUNDPLAN_URL", api.platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", api.token)
    assert cli.run(["plan", run["id"]]) == 0
    assert "Warning: data.aws_eks_cluster_auth.this" in capsys.readouterr().out
    api.post(f"runs/{run['id']}/reject")

    version = api.version(template, TAGGED, "2", untagged_types=["aws_s3_object"])
    assert "provider.aws sets `profile`" in version["warnings"][0]
    api.edit(resource, version="2")
    plan = api.run(resource)["plan"]
    assert (plan["warnings"], plan["untagged"]) == ([token], ["module.inner.aws_sns_topic.this"])
    s3, sns = api.platform.cloud("s3"), api.platform.cloud("sns")
    assert tags_of(s3.get_object_tagging(Bucket=name, Key="a")["TagSet"]) == {"Own": "object"}
    [topic] = [one["TopicArn"] for one in sns.list_topics()["Topics"] if one["TopicArn"].endswith(name)]
    assert tags_of(sns.list_tags_for_resource(ResourceArn=topic)["Tags"]) == TAGS | {"tag0": "own"}


def test_only_a_type_whose_tags_can_be_refused_can_be_left_untagged(api, echo):
    body = {"version": "2", "source": {"git": "https://example.com/a.git"}, "untagged_types": ["s3 object"]}
    assert fields(api.post(f"templates/{echo}/versions", body, 422)) == ["untagged_types[0]"]
