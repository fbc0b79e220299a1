"""Where the platform asks STS for an integration's role. Both accounts must have that region enabled."""

from datetime import UTC, datetime

import boto3
import pytest
from botocore.stub import Stubber

from groundplan.adapters.clouds import aws
from groundplan.adapters.deployment import Deployment
from groundplan.domain.base.errors import Conflict
from groundplan.domain.integrations.kinds import AwsConfig, AwsSecrets

OWN, THEIRS = "ap-east-1", "eu-south-1"
DEPLOYMENT = Deployment.model_construct(
    key_arn=f"arn:aws:kms:{OWN}:111111111111:key/k",
    state_role_arn="arn:aws:iam::111111111111:role/state",
    runner_role_arn="arn:aws:iam::111111111111:role/runner",
    role_path="/groundplan/test/",
)
CONFIG = AwsConfig(region=THEIRS, role_arn="arn:aws:iam::222222222222:role/deploy")


@pytest.fixture
def sts(monkeypatch):
    """A stub for each region. A call that a test has not announced fails it."""
    keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
    stubs = {
        region: Stubber(boto3.client("sts", region, endpoint_url="http://127.0.0.1:1", **keys))
        for region in (OWN, THEIRS)
    }
    monkeypatch.setattr(aws, "client", lambda service: stubs[OWN].client)
    monkeypatch.setattr(aws, "_regional_sts", lambda region: stubs[region].client)
    with stubs[OWN], stubs[THEIRS]:
        yield stubs


def grant(stub, key):
    credentials = {"AccessKeyId": key, "SecretAccessKey": "secret", "SessionToken": "token"}
    stub.add_response("assume_role", {"Credentials": credentials | {"Expiration": datetime.now(UTC)}})


def log_in():
    return aws.AwsAccount("a", CONFIG, AwsSecrets(), "external-id", DEPLOYMENT).log_in("run").credentials


def test_the_role_is_assumed_in_the_integrations_region(sts):
    grant(sts[THEIRS], "FROMTHEIRREGION00")
    assert log_in().AccessKeyId == "FROMTHEIRREGION00"


@pytest.mark.parametrize("code", ["InvalidClientTokenId", "RegionDisabledException"])
def test_the_platforms_region_serves_if_its_account_lacks_the_other(sts, code):
    sts[THEIRS].add_client_error("assume_role", code, http_status_code=403)
    grant(sts[OWN], "FROMOUROWNREGION0")
    assert log_in().AccessKeyId == "FROMOUROWNREGION0"


def test_a_refusal_by_the_trust_policy_is_not_tried_elsewhere(sts):
    sts[THEIRS].add_client_error("assume_role", "AccessDenied", http_status_code=403)
    with pytest.raises(Conflict, match="trust policy"):
        log_in()
