"""Whether an object has become what was asked for, and if not, why."""

from contextlib import suppress
from itertools import islice

from groundplan.adapters.kubernetes import Cluster
from groundplan.adapters.kubernetes.client import segment
from groundplan.domain.base.errors import Refusal
from groundplan.domain.base.model import Json
from groundplan_runner.context import TaskFailed
from groundplan_runner.kubernetes.model import Entry

TIMEOUT_SECONDS = 300
_PODS_NAMED = 3
_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")


def timeout_of(attributes: dict[str, Json]) -> int:
    match attributes:
        case {"spec": {"progressDeadlineSeconds": int(own)} | {"activeDeadlineSeconds": int(own)}}:
            return max(own, TIMEOUT_SECONDS)
    return TIMEOUT_SECONDS


def pending(entry: Entry, live: dict[str, Json]) -> str | None:
    """What it still waits for. Raises TaskFailed when waiting is of no use."""
    status = live["status"] if isinstance(live.get("status"), dict) else {}
    conditions = _conditions(live)
    group = entry.place.group
    is_workload = group == "apps" and entry.kind in _WORKLOADS
    seen = status.get("observedGeneration", 0 if is_workload else None)
    if type(seen) is int and seen < live["metadata"].get("generation", 0):
        return "its controller has not taken up the change"
    if is_workload:
        if conditions.get("Progressing", {}).get("reason") == "ProgressDeadlineExceeded":
            raise TaskFailed(f"It did not become ready: {_rollout(entry, live) or 'it made no progress'}.")
        return _rollout(entry, live)
    holds = {name for name, condition in conditions.items() if condition.get("status") == "True"}
    match group, entry.kind:
        case "batch", "Job":
            if "Failed" in holds:
                raise TaskFailed("It failed.")
            return None if holds & {"Complete", "Suspended"} else "it has not completed"
        case "", "Pod":
            if status.get("phase") == "Failed":
                raise TaskFailed("It failed.")
            return None if "Ready" in holds or status.get("phase") == "Succeeded" else "it is not ready"
        case "apiextensions.k8s.io", "CustomResourceDefinition":
            return None if "Established" in holds else "it is not established"
    return "its condition Ready is not true" if "Ready" in conditions.keys() - holds else None


def explain(cluster: Cluster, entry: Entry, live: dict[str, Json]) -> str:
    """What its conditions and its pods say, as sentences to append."""
    said = [_said(one) for one in _conditions(live).values() if _is_trouble(one)]
    finalizers = live["metadata"].get("finalizers")
    if finalizers and live["metadata"].get("deletionTimestamp"):
        said.append(f"It waits for the finalizers {', '.join(finalizers)}")
    with suppress(Refusal):
        troubled = filter(None, map(_pod_trouble, _pods(cluster, entry, live)))
        said += islice(troubled, _PODS_NAMED)
    return "".join(f" {sentence.rstrip('.')}." for sentence in said)


def _rollout(entry: Entry, live: dict[str, Json]) -> str | None:
    spec = live["spec"]
    status = live["status"]
    wanted = spec.get("replicas", 1)
    updated = status.get("updatedReplicas", 0)
    ready = status.get("readyReplicas" if entry.kind == "StatefulSet" else "availableReplicas", 0)
    if entry.kind == "DaemonSet":
        wanted = status.get("desiredNumberScheduled", 0)
        ready = status.get("numberAvailable", 0)
        updated = status.get("updatedNumberScheduled", 0)
    strategy = spec.get("updateStrategy", {})
    # These leave some pods as they were, on purpose.
    manual = entry.kind == "ReplicaSet" or spec.get("paused") or strategy.get("type") == "OnDelete"
    to_update = 0 if manual else wanted - strategy.get("rollingUpdate", {}).get("partition", 0)
    if ready < wanted and not spec.get("paused"):
        return f"{ready} of {wanted} replicas are available"
    if updated < to_update:
        return f"{updated} of {to_update} replicas are updated"
    # Old pods count as available too, so a rollout has ended only when they have gone.
    if entry.kind == "Deployment" and not manual and (old := status.get("replicas", 0) - updated) > 0:
        return f"{old} replicas of the earlier version still run"
    return None


def _conditions(live: dict[str, Json]) -> dict[str, dict[str, Json]]:
    match live:
        case {"status": {"conditions": list(found)}}:
            return {str(one.get("type")): one for one in found if isinstance(one, dict)}
    return {}


def _is_trouble(condition: dict[str, Json]) -> bool:
    bad_when_true = any(word in str(condition.get("type")) for word in ("Fail", "Remaining", "Stalled"))
    return (condition.get("status") == "True") == bad_when_true


def _said(condition: dict[str, Json]) -> str:
    parts = (condition.get("reason") or condition.get("type"), condition.get("message"))
    return ": ".join(str(part)[:500] for part in parts if part)


def _pods(cluster: Cluster, entry: Entry, live: dict[str, Json]) -> list[dict[str, Json]]:
    match live:
        case {"spec": {"selector": {"matchLabels": dict(labels)}, "template": _}} if entry.namespace:
            query = {"labelSelector": ",".join(f"{name}={value}" for name, value in labels.items())}
            return list(
                islice(cluster.items(f"/api/v1/namespaces/{segment(entry.namespace)}/pods", query), 250)
            )
    return [live] if entry.is_a("Pod") else []


def _pod_trouble(pod: dict[str, Json]) -> str | None:
    status = pod.get("status", {})
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    states = [
        state for one in containers for state in one.get("state", {}).values() if state.get("exitCode") != 0
    ]
    causes = [state for state in states if "reason" in state] or list(
        filter(_is_trouble, _conditions(pod).values())
    )
    return f"Pod {pod['metadata']['name']}: {_said(causes[0])}" if causes else None
