"""The inventory: which objects there are, and who made one."""

from functools import partial

from groundplan.services import access
from groundplan.services.graph import search
from groundplan.services.platform import platform
from groundplan.services.resources import inventory
from groundplan.wire import csv_lists
from groundplan.wire.graph import ObjectFilter
from groundplan_functions.portal import exports, lookups
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()

_PAGE = 50


@pages.get("/objects")
def objects(request: Request) -> Reply:
    """One field takes an id, a URN or a type, and each is tried in turn."""
    caller, text = request.caller, request.query["q"].strip()
    access.require_member(platform(), caller)
    ancestor, under, refusal = lookups.under(request)
    if refusal:
        return render(request, "graph/objects.html", refusal, text=text, under=under, page=None)
    ways = [
        partial(inventory.page, platform(), caller, ObjectFilter(id=text, ancestor=ancestor)),
        partial(search.find, platform(), caller, None, text),
    ]
    by_type = partial(inventory.page, platform(), caller, ObjectFilter(type=text, ancestor=ancestor))
    read = next((way for way in ways if text and way(1, None).items), by_type)
    if request.query["format"] == "csv":
        return exports.download("objects", "objects", csv_lists.OBJECTS, read)
    return render(
        request,
        "graph/objects.html",
        text=text,
        under=under,
        types=inventory.types(platform(), caller, text if read is by_type else "", ancestor),
        page=read(_PAGE, request.query["cursor"] or None),
        is_by_id=read is not by_type,
    )
