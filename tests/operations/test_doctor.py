from datetime import timedelta

import boto3
import httpx2
import pytest
from botocore.stub import Stubber

from groundplan.domain.base.ids import now
from groundplan.domain.operations import Pulse
from groundplan.services.operations import account_checks
from groundplan_infra.backup.site import Site
from support.api import unique
from support.platform import eventually


def findings(api):
    return {each["check"]: each for each in api.get("doctor")["findings"]}


def test_a_sound_platform_passes_and_only_admins_may_ask(api, gp):
    eventually(lambda: findings(api)["sweep"]["status"] == "ok")
    said = gp("doctor", on=api)
    assert all(f"✓ {check}" in said for check in ("state role", "sweep", "dead letters"))
    assert "! OpenTofu: The default is 1.11.5, which is out of support" in said
    api.person("write").get("doctor", 403)


def test_a_dead_letter_fails_the_checkup_and_says_what_to_do(api, platform, gp):
    queue = platform.environment["GROUNDPLAN_DEAD_LETTERS_URL"]
    platform.aws("sqs").send_message(QueueUrl=queue, MessageBody="{}")
    said = gp("doctor", on=api, code=1)
    api.delete(f"dead-letters/{api.all('dead-letters')[0]['id']}")
    assert "✗ dead letters" in said and "dead-letter resend" in said


def test_a_silent_sweep_fails_the_checkup(api, platform):
    site = Site.of_folder(platform.data)

    def after_an_hour():
        site.put(site.items_of(Pulse(at=now() - timedelta(hours=1))))
        return findings(api)["sweep"]["status"] == "failed"  # The real one may come in between.

    eventually(after_an_hour)
    site.put(site.items_of(Pulse()))


def test_each_role_is_assumed_and_a_refusal_is_a_finding(api, platform):
    name, faults = unique(), f"{platform.aws_url}/_groundplan/faults"
    config = {"region": "us-east-1", "role_arn": "arn:aws:iam::210987654321:role/deploy"}
    api.post("integrations", {"name": name, "kind": "aws", "config": config})
    assert findings(api)[f"integration {name}"]["status"] == "ok"
    api.delete(f"integrations/{name}")

    httpx2.put(faults, json={"faults": [{"kind": "throttle", "call": "sts:*"}]}, trust_env=False)
    try:
        assert findings(api)["state role"]["status"] != "ok"
    finally:
        httpx2.delete(faults, trust_env=False)


@pytest.fixture
def stub(platform):
    """A client whose calls and replies are checked against AWS's own model of the service."""

    def make(service):
        stubber = Stubber(boto3.Session().client(service, endpoint_url=platform.aws_url))
        stubber.activate()
        return stubber

    return make


@pytest.mark.parametrize(("value", "status"), [(0, "failed"), (1, "warning"), (10, "ok")])
@pytest.mark.parametrize(("runner", "code"), [("codebuild", "L-9D07B6EF"), ("fargate", "L-3032A538")])
def test_the_quota_is_held_against_max_jobs(stub, runner, code, value, status):
    quotas, asked = stub("service-quotas"), {"ServiceCode": runner, "QuotaCode": code}
    quotas.add_client_error("get_service_quota", "NoSuchResourceException", expected_params=asked)
    quotas.add_response("get_aws_default_service_quota", {"Quota": {"Value": value}}, asked)
    found = account_checks.job_quota(quotas.client, runner, 10)
    assert found.status == status and (status == "ok" or f"{code} --desired-value 10" in found.advice)


@pytest.mark.parametrize(
    ("production", "verified", "status", "says"),
    [
        (True, True, "ok", "anyone"),
        (False, True, "warning", "sandbox"),
        (True, False, "failed", "not verified"),
    ],
)
def test_mail_needs_a_verified_sender_or_domain_and_production_access(
    stub, production, verified, status, says
):
    ses = stub("sesv2")
    ses.add_response("get_account", {"SendingEnabled": True, "ProductionAccessEnabled": production})
    for identity in ("infra@mail.example.com", "mail.example.com"):
        ses.add_client_error(
            "get_email_identity", "NotFoundException", expected_params={"EmailIdentity": identity}
        )
    ses.add_response(
        "get_email_identity", {"VerifiedForSendingStatus": verified}, {"EmailIdentity": "example.com"}
    )
    found = account_checks.mail(ses.client, "infra@mail.example.com")
    assert found.status == status and says in found.detail
