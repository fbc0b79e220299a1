"""The parents that a form offers for a new resource or a blueprint's instance."""

from functools import partial

from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access, paths
from groundplan.services.platform import platform
from groundplan.services.resources import lists
from groundplan.wire.resources import ResourceFilter
from groundplan_functions.paging import several_pages
from groundplan_functions.portal.web import Request


def named(request: Request) -> list[str]:
    """The ids of those in the page's address."""
    return [
        paths.id_of(platform(), request.caller, "parents", each) for each in request.query.all("parents")[:10]
    ]


def offer(
    request: Request, templates: list[str], named: list[str]
) -> tuple[dict[str, list[Lineage]], list[str]]:
    """The choices for each parent template, and the ids of those that are chosen to begin with."""
    parents = {each: _possible_parents(request, each, named) for each in templates}
    chosen = [
        each.resource.id
        for group in parents.values()
        for each in group
        if each.resource.id in named or len(group) == 1
    ]
    return parents, chosen


def _possible_parents(request: Request, template: str, named: list[str]) -> list[Lineage]:
    caller = request.caller
    wanted = ResourceFilter(template=template, state="provisioned")
    found = several_pages(partial(lists.select, platform(), caller, wanted))[0]
    # One that the address names is offered even if the list is too long to reach it.
    found += access.lineages(
        platform(), platform().store.many(Resource, named).values(), versions=False
    ).values()
    possible = {
        each.id: lineage
        for lineage in found
        if (each := lineage.resource).template == template
        and each.state == "provisioned"
        and not (each.is_going_away or each.deleted)
        and lineage.allows(caller, "create")
    }
    return sorted(possible.values(), key=lambda each: each.path.lower())
