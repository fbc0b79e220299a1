"""What AWS lets this account do: its quotas, and whom it may send mail to."""

from typing import TYPE_CHECKING, NamedTuple

from botocore.exceptions import ClientError

from groundplan.adapters.aws import error_code

if TYPE_CHECKING:
    from mypy_boto3_service_quotas import ServiceQuotasClient
    from mypy_boto3_sesv2 import SESV2Client


class Quota(NamedTuple):
    service: str
    code: str
    name: str


# A job is one small build, or one task of 1 vCPU.
JOB_QUOTAS = {
    "codebuild": Quota("codebuild", "L-9D07B6EF", "Concurrently running builds for Linux/Small environment"),
    "fargate": Quota("fargate", "L-3032A538", "Fargate On-Demand vCPU resource count"),
}
FUNCTION_QUOTA = Quota("lambda", "L-B99A9384", "Concurrent executions")


def quota_value(quotas: "ServiceQuotasClient", quota: Quota) -> int:
    named = {"ServiceCode": quota.service, "QuotaCode": quota.code}
    try:
        reply = quotas.get_service_quota(**named)
    except ClientError as error:
        # Some quotas have no value for the account until it is changed.
        if error_code(error) != "NoSuchResourceException":
            raise
        reply = quotas.get_aws_default_service_quota(**named)
    return int(reply["Quota"]["Value"])


def may_send_as(ses: "SESV2Client", sender: str) -> bool:
    """A verified domain covers its addresses and its subdomains."""
    labels = sender.rpartition("@")[2].split(".")
    for identity in [sender, *(".".join(labels[start:]) for start in range(len(labels) - 1))]:
        try:
            if ses.get_email_identity(EmailIdentity=identity).get("VerifiedForSendingStatus"):
                return True
        except ClientError as error:
            if error_code(error) != "NotFoundException":
                raise
    return False
