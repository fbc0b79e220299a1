"""The graph of a resource, alone or with all below it."""

from itertools import islice

from groundplan.services.graph import queries
from groundplan.services.platform import platform
from groundplan_functions.portal import lookups
from groundplan_functions.portal.graphs.picture import opening, picture
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()

_MOST_RESOURCES = 200
# Each costs a read of its own. In a larger subtree a resource shows its objects when asked.
_MOST_WITH_OBJECTS = 8


@pages.get("/resources/<id>/graph")
def graph(request: Request, id: str) -> Reply:
    resource, top = lookups.resource(request, id)
    subtree = resource.abstract or bool(request.query["subtree"])
    closed: dict[str, str] = {}
    if subtree:
        members = list(islice(queries.members(platform(), top), _MOST_RESOURCES + 1))
        holding = [each.resource for each in members[:_MOST_RESOURCES] if each.resource.has_objects]
        asked = request.query.all("objects")[-_MOST_WITH_OBJECTS:]
        parts = [queries.member_part(top.resource, each) for each in members[:_MOST_RESOURCES]]
        for each in holding:
            if len(holding) <= _MOST_WITH_OBJECTS or each.id in asked:
                parts += queries.member_objects(platform(), each)
            else:
                closed[each.id] = opening(request, "objects", each.id)
    else:
        members, parts = (
            [top],
            list(queries.resource_parts(platform(), top.resource, top.resource.objects_task)),
        )
    return render(
        request,
        "graph/resource.html",
        resource=resource,
        picture=picture(request, parts),
        subtree=subtree,
        closed=closed,
        cut_at=_MOST_RESOURCES if len(members) > _MOST_RESOURCES else 0,
    )
