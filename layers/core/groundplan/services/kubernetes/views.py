"""From the cluster's own objects to what a reader is shown. Only fields that are named here get out."""

from typing import Literal

from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan.wire.kubernetes import (
    ContainerView,
    PodEvent,
    PodView,
    ServicePort,
    ServiceView,
    WorkloadView,
)

Raw = dict[str, Json]


def _described(raw: Raw) -> Raw:
    about = raw["metadata"]
    return {
        "name": about["name"],
        "namespace": about["namespace"],
        "labels": about.get("labels") or {},
        "created_at": about.get("creationTimestamp"),
    }


def workload(kind: str, raw: Raw) -> WorkloadView:
    spec = raw["spec"]
    status = raw.get("status", {})
    daemon = kind == "DaemonSet"
    problems = (
        one.get("message") or one.get("reason")
        for one in reversed(status.get("conditions") or [])
        if _is_problem(one)
    )
    counts = {
        "kind": kind,
        "wanted": status.get("desiredNumberScheduled", 0) if daemon else spec.get("replicas", 1),
        "ready": status.get("numberReady" if daemon else "readyReplicas", 0),
        "updated": status.get("updatedNumberScheduled" if daemon else "updatedReplicas", 0),
        "images": [one.get("image", "") for one in spec["template"]["spec"]["containers"]],
        "problem": next(problems, None),
    }
    return WorkloadView(**_described(raw), **counts)


def _is_problem(condition: Raw) -> bool:
    holds: bool = condition["status"] == "True"
    return holds if condition["type"] == "ReplicaFailure" else not holds


def service(raw: Raw) -> ServiceView:
    spec = raw["spec"]
    balancers = raw.get("status", {}).get("loadBalancer", {}).get("ingress") or []
    external = [one.get("hostname") or one.get("ip") for one in balancers]
    return ServiceView(
        **_described(raw),
        type=spec.get("type", "ClusterIP"),
        cluster_ip=spec.get("clusterIP"),
        external=[one for one in (*external, *spec.get("externalIPs", []), spec.get("externalName")) if one],
        ports=[
            ServicePort(
                name=one.get("name"),
                protocol=one.get("protocol", "TCP"),
                port=one["port"],
                target_port=str(one.get("targetPort", one["port"])),
                node_port=one.get("nodePort"),
            )
            for one in spec.get("ports") or []
        ],
    )


def pod(raw: Raw) -> PodView:
    spec = raw["spec"]
    status = raw.get("status", {})
    reported = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    by_name = {one["name"]: one for one in reported}
    containers = [
        _container(one, by_name.get(one["name"], {}), init=group == "initContainers")
        for group in ("initContainers", "containers")
        for one in spec.get(group, [])
    ]
    phase = status.get("phase", "Pending")
    troubles = (one.reason for one in containers if one.reason not in (None, "Completed"))
    unscheduled = (one.get("reason") for one in status.get("conditions", []) if one["type"] == "PodScheduled")
    reason = status.get("reason") or next(troubles, None) or next(unscheduled, None)
    owners = raw["metadata"].get("ownerReferences") or []
    return PodView(
        **_described(raw),
        phase=phase,
        status="Terminating" if raw["metadata"].get("deletionTimestamp") else reason or phase,
        node=spec.get("nodeName"),
        ip=status.get("podIP"),
        owner=next((f"{one['kind']}/{one['name']}" for one in owners), None),
        containers=containers,
    )


def _container(spec: Raw, status: Raw, init: bool) -> ContainerView:
    states = status.get("state") or {}
    now: Raw = next(iter(states.values()), {})
    ended = states.get("terminated") or status.get("lastState", {}).get("terminated") or {}
    return ContainerView(
        name=spec["name"],
        image=spec.get("image", ""),
        init=init,
        ready=status.get("ready", False),
        restarts=status.get("restartCount", 0),
        state=_state(states),
        reason=now.get("reason"),
        exit_code=ended.get("exitCode"),
        ports=[one["containerPort"] for one in spec.get("ports", [])],
        requests=spec.get("resources", {}).get("requests", {}),
        limits=spec.get("resources", {}).get("limits", {}),
        variables=[one["name"] for one in spec.get("env", [])],
    )


def _state(states: Raw) -> Literal["running", "terminated", "waiting"]:
    if "running" in states:
        return "running"
    if "terminated" in states:
        return "terminated"
    return "waiting"


def container_of(raw: Raw, name: str | None) -> ContainerView:
    """Without a name, the one that kubectl would choose."""
    known = {one.name: one for one in pod(raw).containers}
    if name and name not in known:
        raise Invalid.field("container", f'The pod has no container "{name[:100]}", only {", ".join(known)}.')
    preferred = raw["metadata"].get("annotations", {}).get("kubectl.kubernetes.io/default-container")
    return known.get(name or preferred) or known[raw["spec"]["containers"][0]["name"]]


def event(raw: Raw) -> PodEvent:
    series = raw.get("series") or {}
    time = series.get("lastObservedTime") or raw.get("lastTimestamp") or raw.get("eventTime")
    return PodEvent(
        type=raw.get("type") or "Normal",
        reason=raw.get("reason", ""),
        message=raw.get("message", ""),
        count=series.get("count") or raw.get("count") or 1,
        time=time or raw["metadata"].get("creationTimestamp"),
    )
