"""The sum of the estimates of a subtree or a template."""

from groundplan.services.platform import platform
from groundplan.services.resources import cost_sums
from groundplan_functions.portal import lookups
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()

_PAGES_COUNTED = 50


@pages.get("/costs")
def show(request: Request) -> Reply:
    root, template = request.query["root"] or None, request.query["template"] or None
    total = cost_sums.of(platform(), request.caller, root, template, pages=_PAGES_COUNTED)
    top = lookups.resource(request, root)[0] if root else None
    return render(request, "costs.html", total=total, top=top, template=template)
