"""What several pages look up."""

from collections.abc import Iterable
from functools import partial

from groundplan.domain.base.errors import NotFound
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.inheritance import Override
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.services.resources import views
from groundplan.services.templates import versions
from groundplan.wire.resources import ResourceView
from groundplan.wire.runs import RunView
from groundplan.wire.templates import VersionSummary
from groundplan_functions.paging import several_pages
from groundplan_functions.portal.web import Request


def resource(request: Request, id: str) -> tuple[ResourceView, Lineage]:
    lineage = access.lineage(platform(), request.caller, id)
    return views.view(platform(), request.caller, lineage), lineage


def readable_ancestors(caller: Caller, lineage: Lineage) -> dict[str, Resource]:
    """Nearest first. A role on a child gives none on its ancestors."""
    return {each.id: each for each in lineage.ancestors if lineage.of(each).role(caller)}


def places(caller: Caller, *groups: Iterable[Difference | Override]) -> dict[str, Resource]:
    """The resources where these were changed or come from, as far as the caller may read them."""
    items = [each for group in groups for each in group]
    ids = {each.resource for each in items if each.resource}
    ids |= {each.moved for each in items if isinstance(each, Difference) and each.moved}
    return platform().store.many(Resource, access.readable(platform(), caller, ids))


def places_of_runs(caller: Caller, runs: Iterable[RunView]) -> dict[str, Resource]:
    return places(caller, *(group for run in runs for group in (run.changes, run.overrides)))


def offered_versions(caller: Caller, template: str, keep: str | None = None) -> list[VersionSummary]:
    """Newest first. An archived one is offered only to a resource that has it."""
    every = several_pages(partial(versions.page, platform(), caller, template), most=2)[0]
    ready = (each for each in every if each.status == "ready")
    return [each for each in ready if each.lifecycle in ("active", "deprecated") or each.version == keep]


def path_or_text(caller: Caller, typed: str | None) -> str:
    """For a filter's field, which a link may have filled with a resource's id."""
    try:
        return access.lineage(platform(), caller, typed).path if typed else ""
    except NotFound:
        return typed or ""
