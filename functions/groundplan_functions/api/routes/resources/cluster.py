"""Every request about a resource imports this file, so the Kubernetes client is imported only when used."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from groundplan.domain.base.paging import Items
from groundplan.services.platform import platform
from groundplan.wire.kubernetes import (
    MOST_TAIL_LINES,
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
from groundplan_functions.api.routing import Cursor, Limit, Routes, Text, caller

if TYPE_CHECKING:
    from groundplan.services.kubernetes.cluster_access import Visit

routes = Routes()

_NAMESPACE = "/v1/resources/<id>/cluster/namespaces/<namespace>"
Tail = Annotated[int, Query(ge=1, le=MOST_TAIL_LINES, description="How many lines back a first page starts.")]


def _visit(id: str) -> AbstractContextManager["Visit"]:
    from groundplan.services.kubernetes import cluster_access

    return cluster_access.visit(platform(), caller(), id)


@routes.get("/v1/resources/<id>/cluster")
def read_cluster(id: str) -> ClusterView:
    """Read about the cluster that a resource provisions or deploys into"""
    from groundplan.services.kubernetes import queries

    with _visit(id) as visit:
        return queries.cluster(visit, caller())


@routes.get("/v1/resources/<id>/cluster/namespaces")
def list_namespaces(id: str, limit: Limit = 50, cursor: Cursor = None) -> Items[NamespaceView]:
    """List the namespaces that a resource shows"""
    from groundplan.services.kubernetes import queries

    with _visit(id) as visit:
        return queries.namespaces(visit, limit, cursor)


@routes.get(f"{_NAMESPACE}/workloads")
def list_workloads(id: str, namespace: str, limit: Limit = 50, cursor: Cursor = None) -> Items[WorkloadView]:
    """List a namespace's Deployments, StatefulSets and DaemonSets"""
    from groundplan.services.kubernetes import queries

    with _visit(id) as visit:
        return queries.workloads(visit, namespace, limit, cursor)


@routes.get(f"{_NAMESPACE}/services")
def list_services(id: str, namespace: str, limit: Limit = 50, cursor: Cursor = None) -> Items[ServiceView]:
    """List a namespace's Services"""
    from groundplan.services.kubernetes import queries

    with _visit(id) as visit:
        return queries.services(visit, namespace, limit, cursor)


@routes.get(f"{_NAMESPACE}/pods")
def list_pods(id: str, namespace: str, limit: Limit = 50, cursor: Cursor = None) -> Items[PodView]:
    """List a namespace's pods"""
    from groundplan.services.kubernetes import queries

    with _visit(id) as visit:
        return queries.pods(visit, namespace, limit, cursor)


@routes.get(f"{_NAMESPACE}/pods/<pod>")
def read_pod(id: str, namespace: str, pod: str) -> PodDetails:
    """Read a pod, with its conditions and events"""
    from groundplan.services.kubernetes import queries

    with _visit(id) as visit:
        return queries.pod(platform(), visit, namespace, pod)


@routes.get(f"{_NAMESPACE}/pods/<pod>/logs")
def read_container_log(
    id: str,
    namespace: str,
    pod: str,
    container: Text = None,
    previous: bool = False,
    tail: Tail = TAIL_LINES,
    cursor: Cursor = None,
) -> ContainerLog:
    """Read or follow a container's log

    `previous` reads the log from before its last restart.
    """
    from groundplan.services.kubernetes import logs

    with _visit(id) as visit:
        return logs.read(
            platform(),
            visit,
            namespace,
            pod,
            container=container,
            previous=previous,
            tail=tail,
            cursor=cursor,
        )


@routes.post(f"{_NAMESPACE}/pods/<pod>/exec", secret=True)
def run_command(id: str, namespace: str, pod: str, body: Command) -> CommandResult:
    """Run a command in a pod

    Needs `admin`, and `allow_exec` on the integration. It is audited.
    """
    from groundplan.services.kubernetes import commands

    return commands.run(platform(), caller(), id, namespace, pod, body)
