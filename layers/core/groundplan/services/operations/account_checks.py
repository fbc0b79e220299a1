"""The checks of the AWS account itself, which `deploy` makes first and `doctor` makes again."""

from functools import partial
from typing import TYPE_CHECKING

from groundplan.adapters.quotas import FUNCTION_QUOTA, JOB_QUOTAS, Quota, may_send_as, quota_value
from groundplan.services.operations.checks import Checks
from groundplan.wire.operations import Finding

if TYPE_CHECKING:
    from mypy_boto3_service_quotas import ServiceQuotasClient
    from mypy_boto3_sesv2 import SESV2Client

# Each job polls the API, and each run has steps and events. A new account starts with 10.
_FUNCTIONS_PER_JOB = 5


def of_account(
    quotas: "ServiceQuotasClient", ses: "SESV2Client", *, runner: str, max_jobs: int, sender: str | None
) -> Checks:
    return {
        "job quota": partial(job_quota, quotas, runner, max_jobs),
        "function quota": partial(function_quota, quotas, max_jobs),
        "mail": partial(mail, ses, sender),
    }


def mail(ses: "SESV2Client", sender: str | None) -> Finding:
    if not sender:
        advice = "Deploy with `mail_from`, unless approvers use Slack or the portal."
        return Finding(check="mail", status="warning", detail="The platform sends no mail.", advice=advice)
    account = ses.get_account()
    if not account.get("SendingEnabled"):
        advice = "Read the cause on the SES console's account dashboard, and answer AWS's support case."
        return Finding(check="mail", status="failed", detail="SES has paused sending.", advice=advice)
    if not may_send_as(ses, sender):
        create = f"create-email-identity --email-identity {sender} --region {ses.meta.region_name}"
        advice = f"Run `aws sesv2 {create}`, and follow the mail's link."
        return Finding(check="mail", status="failed", detail=f"SES has not verified {sender}.", advice=advice)
    if not account.get("ProductionAccessEnabled"):
        return Finding(
            check="mail",
            status="warning",
            detail="The account is in the SES sandbox, so only verified addresses get mail.",
            advice="Request production access on the SES console, or verify each approver's address.",
        )
    return Finding(check="mail", status="ok", detail=f"SES sends to anyone, as {sender}.")


def job_quota(quotas: "ServiceQuotasClient", runner: str, max_jobs: int) -> Finding:
    return _enough("job quota", quotas, JOB_QUOTAS[runner], max_jobs)


def function_quota(quotas: "ServiceQuotasClient", max_jobs: int) -> Finding:
    return _enough("function quota", quotas, FUNCTION_QUOTA, max_jobs * _FUNCTIONS_PER_JOB)


def _enough(check: str, quotas: "ServiceQuotasClient", quota: Quota, wanted: int) -> Finding:
    value = quota_value(quotas, quota)
    detail = f'"{quota.name}" is {value}'
    if value >= wanted:
        return Finding(check=check, status="ok", detail=f"{detail}.")
    request = f"--service-code {quota.service} --quota-code {quota.code} --desired-value {wanted}"
    request += f" --region {quotas.meta.region_name}"
    return Finding(
        check=check,
        status="warning" if value else "failed",
        detail=f"{detail}, and `max_jobs` calls for {wanted}.",
        advice=f"Ask AWS for more: `aws service-quotas request-service-quota-increase {request}`.",
    )
