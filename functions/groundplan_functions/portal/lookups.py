"""What several pages look up."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, NotFound
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.inheritance import Override
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access, paths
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


def typed_resource(caller: Caller, typed: str) -> list[Lineage]:
    """Those that an id, a name or a path may mean. A path may lack its first slash, or end in one."""
    text = typed.strip()
    if text.startswith("res_"):
        with suppress(NotFound):
            return [access.lineage(platform(), caller, text, history=True)]
    found = paths.find(platform(), caller, text) or paths.find(platform(), caller, f"/{text.strip('/')}")
    named = access.lineages(platform(), [] if found else islice(paths.named(platform(), text), limits.PAGE))
    return found or [each for each in named.values() if each.role(caller)]


class Under(NamedTuple):
    """What the field `ancestor` of a list's filters says."""

    id: str | None = None
    # For the field, which a link may have filled with an id.
    text: str = ""
    refusal: Invalid | None = None


def under(request: Request) -> Under:
    if not (text := request.query["ancestor"].strip()):
        return Under()
    found = typed_resource(request.caller, text)
    if len(found) == 1:
        return Under(found[0].resource.id, found[0].path)
    fault = paths.ambiguity(text, found) if found else f"There is no resource {text[:300]} that you may read."
    return Under(None, text, Invalid(fault))
