"""Namespaces, workloads, services and pods."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import TypeVar

from groundplan.adapters.kubernetes import ClusterRefusal
from groundplan.adapters.store import Page
from groundplan.adapters.store.pages import bad_cursor
from groundplan.domain.base import limits
from groundplan.domain.base.model import Model
from groundplan.domain.base.paging import Items
from groundplan.domain.identity.principals import Caller
from groundplan.services.kubernetes import views
from groundplan.services.kubernetes.cluster_access import Visit
from groundplan.services.kubernetes.masking import mask_for
from groundplan.services.platform import Platform
from groundplan.wire.kubernetes import (
    ClusterView,
    Condition,
    NamespaceView,
    PodDetails,
    PodView,
    ServiceView,
    WorkloadView,
)

V = TypeVar("V", bound=Model)

_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
_MOST_EVENTS_READ = 1000


def cluster(visit: Visit, caller: Caller) -> ClusterView:
    reach = visit.reach
    return ClusterView(
        integration=reach.integration.id,
        version=str(visit.cluster.get("/version").get("gitVersion", "")),
        whole=reach.namespaces is None,
        allow_exec=reach.allows_exec,
        may_exec=reach.allows_exec and reach.lineage.allows(caller, "admin"),
    )


def namespaces(visit: Visit, limit: int, cursor: str | None) -> Items[NamespaceView]:
    if (own := visit.reach.namespaces) is not None:
        return Page.of({name: name for name in own}, limit, cursor).show(
            lambda name: NamespaceView(name=name)
        )
    return _page(visit, "/api/v1/namespaces", limit, cursor, lambda raw: NamespaceView(**raw["metadata"]))


def workloads(visit: Visit, namespace: str, limit: int, cursor: str | None) -> Items[WorkloadView]:
    """One kind after the other, so a cursor names a kind and the place in its list."""
    first, _, place = (cursor or _KINDS[0]).partition(".")
    if first not in _KINDS:
        raise bad_cursor()
    found: list[WorkloadView] = []
    for kind in _KINDS[_KINDS.index(first) :]:
        if len(found) == limit:
            return Items(items=found, next=kind)
        path = visit.path(namespace, f"{kind.lower()}s", "/apis/apps/v1")
        page = _page(visit, path, limit - len(found), place, partial(views.workload, kind))
        found = found + page.items
        place = ""
        if page.next:
            return Items(items=found, next=f"{kind}.{page.next}")
    return Items(items=found, next=None)


def services(visit: Visit, namespace: str, limit: int, cursor: str | None) -> Items[ServiceView]:
    return _page(visit, visit.path(namespace, "services"), limit, cursor, views.service)


def pods(visit: Visit, namespace: str, limit: int, cursor: str | None) -> Items[PodView]:
    return _page(visit, visit.path(namespace, "pods"), limit, cursor, views.pod)


def pod(platform: Platform, visit: Visit, namespace: str, name: str) -> PodDetails:
    raw = visit.pod(namespace, name)
    about = {"fieldSelector": f"involvedObject.uid={raw['metadata']['uid']}"}
    listed = islice(visit.cluster.items(visit.path(namespace, "events"), about), _MOST_EVENTS_READ)
    events = sorted(map(views.event, listed), key=lambda one: one.time.timestamp() if one.time else 0)
    if events:
        # A failed probe's event quotes what the container printed.
        mask = mask_for(platform, visit, raw)
        for event in events:
            event.message = mask(event.message)[:4000]
    return PodDetails(
        **dict(views.pod(raw)),
        default_container=views.container_of(raw, None).name,
        conditions=[
            Condition(**{"reason": None, "message": None, **one})
            for one in raw.get("status", {}).get("conditions", [])
        ],
        events=events[::-1][: limits.PAGE],
    )


def _page(
    visit: Visit, path: str, limit: int, cursor: str | None, view: Callable[[views.Raw], V]
) -> Items[V]:
    try:
        reply = visit.cluster.get(path, {"limit": limit, "continue": cursor or ""})
    except ClusterRefusal as refusal:
        # The cluster forgets a cursor after some minutes.
        if cursor and refusal.status in (400, 410):
            raise bad_cursor() from None
        raise
    following = reply.get("metadata", {}).get("continue") or None
    return Items(items=[view(raw) for raw in reply.get("items") or []], next=following)
