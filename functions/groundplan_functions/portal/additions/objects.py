"""The graph, the search for an object, and the look into a cluster."""

from collections.abc import Iterator

from groundplan.wire.resources import ResourceView
from groundplan.wire.runs import RunView
from groundplan_functions.portal.additions import Link
from groundplan_functions.portal.web import Request


def navigation(request: Request, _: None) -> Iterator[Link]:
    yield Link("Objects", "/objects", 35)


def resource_tabs(request: Request, resource: ResourceView) -> Iterator[Link]:
    yield Link("Graph", f"/resources/{resource.id}/graph", 40)
    if not resource.abstract and resource.last_run and _has_cluster(resource):
        yield Link("Kubernetes", f"/resources/{resource.id}/cluster", 45)


def run_tabs(request: Request, run: RunView) -> Iterator[Link]:
    if run.plan:
        yield Link("Graph", f"/runs/{run.id}/graph", 20)


def _has_cluster(resource: ResourceView) -> bool:
    from groundplan.domain.base.errors import Refusal
    from groundplan.services import access
    from groundplan.services.platform import platform
    from groundplan.services.workloads import visits

    try:
        visits.reach_of(platform(), access.load(platform(), resource.id))
    except Refusal:
        return False
    return True
