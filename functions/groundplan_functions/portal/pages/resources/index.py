"""The list of resources. Its filters are in the address, under the names that the API gives them."""

from functools import partial

from groundplan.domain.base import limits
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import TEMPLATES
from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.services.resources import lists
from groundplan.wire import csv_lists
from groundplan.wire.resources import ResourceFilter
from groundplan_functions.portal import exports, lookups
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()

_PAGE = 50
_TEMPLATES = 500


@pages.get("/resources")
def resources(request: Request) -> Reply:
    caller, store = request.caller, platform().store
    access.require_member(platform(), caller)
    given = {
        name: text[: limits.PATH]
        for name in ResourceFilter.model_fields
        if (text := request.query[name].strip())
    }
    wanted = ResourceFilter.model_validate(given)
    if (
        (typed := wanted.search or wanted.q)
        and "/" in typed
        and (there := lookups.typed_resource(caller, typed))
    ):
        # With a slash at its end, a path means what is below it.
        place = (
            {"ancestor": there[0].resource.id} if typed == there[0].path + "/" else {"path": there[0].path}
        )
        wanted = wanted.model_copy(update={**place, "q": None, "search": None})
    if request.query["format"] == "csv":
        return exports.download(
            "resources", "list", csv_lists.RESOURCES, partial(lists.page, platform(), caller, wanted)
        )
    page = lists.select(platform(), caller, wanted, _PAGE, request.query["cursor"] or None)
    above = access.readable(platform(), caller, filter(None, (wanted.parent, wanted.ancestor)))
    return render(
        request,
        "resources/list.html",
        page=page,
        given=given,
        above=store.many(Resource, above),
        templates=[(name, name) for name in store.ids(TEMPLATES, _TEMPLATES)],
    )
