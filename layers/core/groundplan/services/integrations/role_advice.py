"""What to do about a plan that AWS refused because of the integration's read-only role."""

import re

from groundplan.domain.integrations.integration import Integration
from groundplan.services.platform import Platform

# As IAM words a refusal, and as Secrets Manager words one that came from KMS.
_SECRET_REFUSED = re.compile(
    r"not authorized to perform: (secretsmanager:GetSecretValue|kms:Decrypt)|Access to KMS is not allowed"
)
# A run keeps 8,000 characters of its error, and the advice must be among them.
_ERROR_CHARACTERS = 7000


def with_advice(platform: Platform, plan_error: str, integrations: list[str]) -> str:
    if not _SECRET_REFUSED.search(" ".join(plan_error.split())):
        return plan_error
    for name, integration in platform.store.many(Integration, integrations).items():
        if role := integration.config.get("read_only_role_arn"):
            return (
                f"{plan_error[:_ERROR_CHARACTERS]}\n\n"
                f"Plans use the read-only role {role}, and ReadOnlyAccess cannot read the value of a secret. "
                f"Deploy the role again from `groundplan integration role-template {name} --read-secrets`, "
                "or allow it secretsmanager:GetSecretValue and kms:Decrypt for this secret."
            )
    return plan_error
