"""Warns of what a plan has read that will not hold at its apply. A saved plan reads no data source again."""

import os
from collections.abc import Iterator
from pathlib import Path

from groundplan_runner.tofu.addresses import without_keys
from groundplan_runner.tofu.plan_json import PlanJson, ResourceValues, prior_resources
from groundplan_runner.tofu.redaction import child, texts

# Data sources that issue short-lived credentials, and whether their provider has an `ephemeral` form.
_SHORT_LIVED = {
    "aws_eks_cluster_auth": True,
    "aws_ecr_authorization_token": True,
    "aws_ecrpublic_authorization_token": True,
    "aws_codeartifact_authorization_token": False,
    "aws_redshift_cluster_credentials": False,
    "aws_redshiftserverless_credentials": False,
    "google_client_config": True,
    "google_service_account_access_token": True,
    "google_service_account_id_token": True,
    "google_service_account_jwt": True,
    "vault_aws_access_credentials": False,
    "vault_azure_access_credentials": False,
    "vault_kubernetes_service_account_token": False,
}
# Data sources that say who is calling, and the attributes that do.
_IDENTITIES = {"aws_caller_identity": ("arn", "user_id"), "aws_iam_session_context": ("issuer_arn",)}


def expiring_credentials(address: str, kind: str) -> str | None:
    """The warning for a data source of this type, if it needs one."""
    if kind not in _SHORT_LIVED:
        return None
    if _SHORT_LIVED[kind]:
        advice = f'Use `ephemeral "{kind}"` instead, which the apply opens again.'
    else:
        advice = "Use an `ephemeral` resource if the provider has one, or fetch them during the apply."
    return (
        f"{address} gets short-lived credentials when the plan is made, with the plan's identity. "
        f"The apply reuses them, and they may have expired by then. {advice}"
    )


def plan_time_warnings(plan: PlanJson, module: Path, working_folder: Path, read_only_role: bool) -> list[str]:
    """From the unredacted plan. The warnings name addresses, and no values."""
    deferred = {one["address"] for one in plan.get("resource_changes", []) if one["mode"] == "data"}
    warnings = []
    for data in prior_resources(plan):
        if data["mode"] != "data" or data["address"] in deferred:
            continue
        address = without_keys(data["address"])
        if warning := expiring_credentials(address, data["type"]):
            warnings.append(warning)
        if read_only_role and (user := next(_objects_with_identity(plan, data), None)):
            warnings.append(
                f"{user} would name the integration's read-only role, because {address} was read with it. "
                "Give the module the ARN of the role that applies as a variable."
            )
        if data["type"] == "archive_file" and _is_outside(data, module, working_folder):
            warnings.append(
                f"{address} writes its archive outside the working folder, where an apply on another "
                "machine will not find it. Put `output_path` under `path.module`."
            )
    return list(dict.fromkeys(warnings))


def _objects_with_identity(plan: PlanJson, data: ResourceValues) -> Iterator[str]:
    identities = list(texts([child(data.get("values"), name) for name in _IDENTITIES.get(data["type"], ())]))
    if not identities:
        return
    for resource in plan.get("resource_changes", []):
        change = resource["change"]
        if resource["mode"] == "managed" and change["actions"] != ["no-op"]:
            values = texts(change.get("after"))
            if any(identity in value for value in values for identity in identities):
                yield resource["address"]


def _is_outside(data: ResourceValues, module: Path, working_folder: Path) -> bool:
    output = module / (child(data.get("values"), "output_path") or "")
    return not Path(os.path.normpath(output)).is_relative_to(working_folder)
