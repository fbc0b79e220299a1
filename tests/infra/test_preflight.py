import boto3
import pytest
from botocore.stub import Stubber

from groundplan_infra import code_bucket, preflight
from groundplan_infra.settings import Settings

FARGATE = {"runner": "fargate", "vpc": {"id": "vpc-1a", "subnets": ["subnet-1a"]}}
OWN_ISSUER = {"sign_in": {"issuer": "https://id.example.com", "client_id": "groundplan"}}


@pytest.fixture
def session_in(session):
    return lambda region: boto3.Session(region_name=region)


@pytest.mark.parametrize(
    ("region", "settings", "status", "says"),
    [
        ("eu-west-1", {"mail_from": "infra@example.com"}, "ok", "every service"),
        ("ca-west-1", {}, "failed", "no CodeBuild"),
        ("ca-west-1", FARGATE, "ok", "every service"),
        ("cn-north-1", {}, "failed", "no Cognito"),
        ("cn-north-1", OWN_ISSUER, "ok", "every service"),
        ("cn-north-1", {"mail_from": "infra@example.com"}, "failed", "no Cognito and no SES"),
        ("eu-nowhere-9", {}, "warning", "does not know"),
    ],
)
def test_a_region_must_have_the_services_that_the_settings_use(session_in, region, settings, status, says):
    found = preflight.region(session_in(region), Settings(**settings))
    assert found.status == status and says in found.detail


@pytest.mark.parametrize(
    ("region", "status", "suffix"),
    [
        ("eu-west-1", "ok", "amazonaws.com"),
        ("us-gov-west-1", "warning", "amazonaws.com"),
        ("cn-north-1", "warning", "amazonaws.com.cn"),
        ("eusc-de-east-1", "warning", "amazonaws.eu"),
        ("us-iso-east-1", "failed", "c2s.ic.gov"),
    ],
)
def test_each_partition_has_its_verdict_and_its_hosts(session_in, region, status, suffix):
    assert preflight.partition(session_in(region)).status == status
    assert code_bucket.dns_suffix(region) == suffix


def test_a_quota_of_no_builds_fails_and_a_check_that_aws_refuses_only_warns(session, monkeypatch):
    def quota(ServiceCode, QuotaCode):
        return {"Quota": {"Value": {"codebuild": 0, "lambda": 10}[ServiceCode]}}

    clients = {service: session.client(service) for service in ("service-quotas", "sesv2")}
    monkeypatch.setattr(clients["service-quotas"], "get_service_quota", quota)
    monkeypatch.setattr(session, "client", lambda service, config: clients[service])
    with Stubber(clients["sesv2"]) as ses:
        ses.add_client_error("get_account", "AccessDeniedException")
        found = {each.check: each for each in preflight.examine(session, Settings(mail_from="a@example.com"))}
    assert {check: each.status for check, each in found.items()} == {
        "partition": "ok",
        "region": "ok",
        "job quota": "failed",
        "function quota": "warning",
        "mail": "warning",
    }
    assert "--desired-value 10 --region eu-west-1" in found["job quota"].advice


def test_fargate_needs_the_service_linked_role_of_ecs(session):
    def status():
        return {each.check: each.status for each in preflight.examine(session, Settings(**FARGATE))}[
            "ECS role"
        ]

    assert status() == "failed"
    session.client("iam").create_role(RoleName="AWSServiceRoleForECS", AssumeRolePolicyDocument="{}")
    assert status() == "ok"
