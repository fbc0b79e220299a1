"""The hierarchy of resources."""

from collections import Counter
from functools import partial

from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.services.resources import lists
from groundplan.wire.resources import ResourceFilter
from groundplan_functions.paging import several_pages
from groundplan_functions.portal import branches
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()


@pages.get("/tree")
def tree(request: Request) -> Reply:
    caller, root = request.caller, request.query["root"] or None
    top = [access.lineage(platform(), caller, root)] if root else []
    found, more = several_pages(partial(lists.select, platform(), caller, ResourceFilter(ancestor=root)))
    shown = {lineage.resource.id: lineage.resource for lineage in top + found}
    concern = request.query["show"]
    if concern not in (branches.ANY_CONCERN, *branches.CONCERNS):
        concern = ""
    tops = branches.grow(shown.values(), request.query["q"], concern)
    return render(
        request,
        "resources/tree.html",
        tops=tops,
        matches=sum(each.matches + each.matches_below for each in tops),
        concern=concern,
        choices=[
            ("", "Any status"),
            (branches.ANY_CONCERN, "Needs attention"),
            *((name, each.label) for name, each in branches.CONCERNS.items()),
        ],
        siblings_at_first=branches.SIBLINGS_AT_FIRST,
        counts=Counter(id for each in shown.values() for id in each.parents),
        shown=shown,
        more=more,
    )
