"""The cluster that a resource provisions or deploys into."""

from collections.abc import Iterator
from time import sleep

from groundplan.client.transport import Transport, route
from groundplan.wire.kubernetes import (
    TAIL_LINES,
    ClusterView,
    Command,
    CommandResult,
    ContainerLog,
    NamespaceView,
    PodDetails,
    PodView,
    ServiceView,
    WorkloadView,
)

_FOLLOW_SECONDS = 1


def _inside(resource: str, namespace: str, *rest: str) -> str:
    return route("resources", resource, "cluster", "namespaces", namespace, *rest)


class Clusters:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def get(self, resource: str) -> ClusterView:
        return self._api.call("GET", route("resources", resource, "cluster"), ClusterView)

    def namespaces(self, resource: str) -> Iterator[NamespaceView]:
        return self._api.pages(route("resources", resource, "cluster", "namespaces"), NamespaceView)

    def workloads(self, resource: str, namespace: str) -> Iterator[WorkloadView]:
        """Deployments, then StatefulSets and DaemonSets."""
        return self._api.pages(_inside(resource, namespace, "workloads"), WorkloadView)

    def services(self, resource: str, namespace: str) -> Iterator[ServiceView]:
        return self._api.pages(_inside(resource, namespace, "services"), ServiceView)

    def pods(self, resource: str, namespace: str) -> Iterator[PodView]:
        return self._api.pages(_inside(resource, namespace, "pods"), PodView)

    def pod(self, resource: str, namespace: str, pod: str) -> PodDetails:
        return self._api.call("GET", _inside(resource, namespace, "pods", pod), PodDetails)

    def logs(
        self,
        resource: str,
        namespace: str,
        pod: str,
        *,
        container: str | None = None,
        tail: int = TAIL_LINES,
        previous: bool = False,
        follow: bool = False,
    ) -> Iterator[str]:
        """The last `tail` lines, in pieces. With `follow`, also what comes until the pod has ended."""
        path = _inside(resource, namespace, "pods", pod, "logs")
        query: dict[str, str | int | None] = {"container": container, "tail": tail, "previous": previous}
        while True:
            page = self._api.call("GET", path, ContainerLog, query=query)
            if page.text:
                yield page.text
            if page.complete or not (page.more or follow):
                return
            query["cursor"] = page.next
            if not page.more:
                sleep(_FOLLOW_SECONDS)

    def exec(self, resource: str, namespace: str, pod: str, command: Command) -> CommandResult:
        return self._api.call(
            "POST", _inside(resource, namespace, "pods", pod, "exec"), CommandResult, command
        )
