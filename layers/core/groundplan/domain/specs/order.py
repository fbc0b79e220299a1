"""The order in which a Spec's resources are made."""

import heapq
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from groundplan.domain.specs.model import SpecResource

# Pods read these as they start, whether or not the Spec says so.
_EARLY = (
    *("Namespace", "CustomResourceDefinition", "ResourceQuota", "LimitRange", "NetworkPolicy"),
    *("PriorityClass", "StorageClass", "ServiceAccount", "Secret", "ConfigMap", "PersistentVolume"),
    *("PersistentVolumeClaim", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service"),
    *("DaemonSet", "StatefulSet", "Deployment"),
)
_CYCLES_NAMED = 20


def add_implied_needs(resources: list[SpecResource]) -> None:
    """A Kubernetes object needs its namespace and the definition of its kind, if the Spec has them."""
    objects = [resource for resource in resources if resource.type == "Kubernetes"]
    namespaces = {one.place.name: one.id for one in objects if one.place[:2] == ("", "Namespace")}
    definitions = {one.defines: one.id for one in objects if one.defines}
    for one in objects:
        place = one.place
        implied = [definitions.get(place[:2])]
        if place[:2] != ("", "Namespace"):
            implied.append(namespaces.get(place.namespace))
        one.needs += [id for id in implied if id and id not in one.needs]


def cycles(needs: dict[str, list[str]]) -> Iterator[list[str]]:
    """In each, an id needs the next, and the last is the first again."""
    needs = dict(needs)
    for _ in range(_CYCLES_NAMED):
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            yield cycle
            needs |= {id: [] for id in cycle}
        else:
            return


def in_order(resources: list[SpecResource]) -> list[SpecResource]:
    """Where nothing else decides, by kind and then by place in the Spec."""
    position = {resource.id: at for at, resource in enumerate(resources)}
    sorter = TopologicalSorter({resource.id: resource.needs for resource in resources})
    sorter.prepare()
    free: list[tuple[int, int]] = []
    ordered = []
    while sorter.is_active():
        for id in sorter.get_ready():
            heapq.heappush(free, (_rank(resources[position[id]]), position[id]))
        ordered.append(resources[heapq.heappop(free)[1]])
        sorter.done(ordered[-1].id)
    return ordered


def _rank(resource: SpecResource) -> int:
    if resource.type == "Terraform":
        return -1
    kind = resource.place.kind
    return _EARLY.index(kind) if kind in _EARLY else len(_EARLY)
