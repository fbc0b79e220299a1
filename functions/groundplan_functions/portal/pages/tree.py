"""The hierarchy of resources."""

from collections import Counter
from functools import partial

from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.services.resources import lists
from groundplan.wire.resources import ResourceFilter
from groundplan_functions.paging import several_pages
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
    # One with several parents is drawn once, under the first that is here.
    below: dict[str | None, list[Resource]] = {}
    for each in sorted(shown.values(), key=lambda each: (each.template, each.name.lower())):
        below.setdefault(next((id for id in each.parents if id in shown), None), []).append(each)
    counts = Counter(id for each in shown.values() for id in each.parents)
    return render(request, "resources/tree.html", below=below, counts=counts, shown=shown, more=more)
