"""Objects that are meant to vanish between runs. That one of them is gone is not drift."""

import os
from pathlib import Path

from groundplan.domain.base.model import Json
from groundplan_runner.tofu.plan_json import PlanJson, ResourceChange
from groundplan_runner.tofu.redaction import child

# Types that are files on the runner, and the attribute that holds the path.
_FILES = {
    "local_file": "filename",
    "local_sensitive_file": "filename",
    "archive_file": "output_path",
    "template_dir": "destination_dir",
}
# Kubernetes removes these by itself after a while.
_EXPIRING_KINDS = ("Event", "CertificateSigningRequest")


def removes_itself(manifest: Json) -> bool:
    """Whether Kubernetes deletes this object by itself once it has done its work."""
    match manifest:
        case {"kind": "Job", "spec": {"ttlSecondsAfterFinished": seconds}}:
            return seconds is not None
        case {"kind": kind, "apiVersion": "v1" | "events.k8s.io/v1" | "certificates.k8s.io/v1"}:
            return kind in _EXPIRING_KINDS
    return False


def drop_vanished(plan: PlanJson, module: Path, working_folder: Path) -> set[str]:
    """Takes such objects out of the plan's drift, and returns their addresses. The plan recreates them."""
    planned = {one["address"]: one["change"].get("after") for one in plan.get("resource_changes", [])}
    drift = plan.get("resource_drift", [])
    vanished = set()
    for resource in drift:
        change = resource["change"]
        sides = (change.get("before"), planned.get(resource["address"]))
        if change["actions"] == ["delete"] and any(
            _is_transient(resource, values, module, working_folder) for values in sides
        ):
            vanished.add(resource["address"])
    plan["resource_drift"] = [one for one in drift if one["address"] not in vanished]
    return vanished


def _is_transient(resource: ResourceChange, values: Json, module: Path, working_folder: Path) -> bool:
    kind = resource["type"].removesuffix("_v1")
    if kind in _FILES:
        # On AWS the whole machine goes with the job, and not only the working folder.
        on_aws = os.environ.get("GROUNDPLAN_SIGN_CLAIM") == "1"
        path = child(values, _FILES[kind])
        if not isinstance(path, str):
            return False
        return on_aws or Path(os.path.normpath(module / path)).is_relative_to(working_folder)
    match kind, values:
        case "kubernetes_job", {"spec": [{"ttl_seconds_after_finished": seconds}]}:
            return seconds not in (None, "")
        case "kubernetes_manifest", {"manifest": manifest}:
            return removes_itself(manifest)
    # time_rotating reports itself as deleted when its time has come.
    return kind in ("time_rotating", "kubernetes_certificate_signing_request")
