"""What `groundplan deploy` checks before it creates anything. The checks only read."""

from functools import partial
from typing import Any

from boto3 import Session
from botocore.config import Config
from botocore.exceptions import ClientError

from groundplan.adapters.aws import error_code
from groundplan.services.operations import account_checks
from groundplan.services.operations.checks import run_checks
from groundplan.wire.operations import Finding
from groundplan_infra.settings import Settings

# The secret and top-secret partitions, whose networks are cut off from the internet.
_ISOLATED = "aws-iso"
_PROMPT = Config(connect_timeout=5, read_timeout=10, retries={"mode": "standard", "max_attempts": 2})


def examine(session: Session, settings: Settings) -> list[Finding]:
    place = [partition(session), region(session, settings)]
    if any(finding.status == "failed" for finding in place):
        return place
    checks = account_checks.of_account(
        session.client("service-quotas", config=_PROMPT),
        session.client("sesv2", config=_PROMPT),
        runner=settings.runner,
        max_jobs=settings.max_jobs,
        sender=settings.mail_from,
    )
    if settings.runner == "fargate":
        checks["ECS role"] = partial(ecs_role, session.client("iam", config=_PROMPT))
    return place + run_checks(checks)


def partition(session: Session) -> Finding:
    name = session.get_partition_for_region(session.region_name)
    if name == "aws":
        return Finding(check="partition", status="ok", detail="It is aws, the commercial one.")
    if name.startswith(_ISOLATED):
        detail = f"Jobs fetch images and providers from the internet, which {name} does not reach."
        return Finding(check="partition", status="failed", detail=detail, advice="Choose another --region.")
    return Finding(
        check="partition",
        status="warning",
        detail=f"The stack was checked against the documentation of the commercial partition, not of {name}.",
        advice="Try a commercial region first if you can. Integrations reach accounts of one partition only.",
    )


def region(session: Session, settings: Settings) -> Finding:
    """Goes by botocore's list of regions. Each that it lists has the stack's other services."""
    name = session.region_name

    def has(service: str) -> bool:
        return name in session.get_available_regions(service, session.get_partition_for_region(name))

    if not has("lambda"):
        detail = f"The installed botocore does not know {name}, nor which services it has."
        advice = "Check the spelling, or run `pip install --upgrade boto3`."
        return Finding(check="region", status="warning", detail=detail, advice=advice)
    lacking = {}
    if settings.runner == "codebuild" and not has("codebuild"):
        lacking["CodeBuild"] = "set `runner: fargate` with a `vpc`"
    if settings.sign_in is None and not has("cognito-idp"):
        lacking["Cognito"] = "name your own issuer under `sign_in`"
    if settings.mail_from and not has("sesv2"):
        lacking["SES"] = "leave out `mail_from`"
    if lacking:
        return Finding(
            check="region",
            status="failed",
            detail=f"{name} has no {' and no '.join(lacking)}.",
            advice=f"Choose another --region, or in --settings {' and '.join(lacking.values())}.",
        )
    return Finding(check="region", status="ok", detail=f"{name} has every service that the stack uses.")


def ecs_role(iam: Any) -> Finding:
    """ECS makes this role on first use, but too late for the cluster that CloudFormation is creating."""
    try:
        iam.get_role(RoleName="AWSServiceRoleForECS")
    except ClientError as error:
        if error_code(error) != "NoSuchEntity":
            raise
        return Finding(
            check="ECS role",
            status="failed",
            detail="The account has never used ECS, and lacks its service-linked role.",
            advice="Run `aws iam create-service-linked-role --aws-service-name ecs.amazonaws.com`.",
        )
    return Finding(check="ECS role", status="ok", detail="ECS has its service-linked role.")
