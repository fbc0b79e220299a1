"""Who made this object?"""

from groundplan.domain.base import limits
from groundplan.services.graph import search as graph_search
from groundplan.services.platform import platform
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()


@pages.get("/objects")
def search(request: Request) -> Reply:
    wanted, caller, found = request.query["q"].strip(), request.caller, []
    if wanted:
        found = graph_search.find(platform(), caller, wanted, None, limits.PAGE, None).items
        found = found or graph_search.find(platform(), caller, None, wanted, limits.PAGE, None).items
    return render(request, "graph/objects.html", wanted=wanted, found=found)
