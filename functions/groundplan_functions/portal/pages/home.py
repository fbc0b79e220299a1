"""Home: what needs a person."""

from groundplan.domain.base.errors import Forbidden
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.batches import queries as batches
from groundplan.services.platform import platform
from groundplan.services.repositories import decisions
from groundplan.services.resources import lists as resource_lists
from groundplan.services.runs import queries
from groundplan.services.templates import templates
from groundplan.wire.resources import ResourceFilter
from groundplan_functions.portal import lookups
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, address

pages = Pages()

_SHOWN = 6
_WAITING = 30
_LISTS: dict[str, list[dict[str, object]]] = {
    "failed": [{"status": "error"}],
    "running": [{"status": "in_progress"}, {"status": "queued"}],
    "stale": [{"stale": "true"}],
    "drifted": [{"drifted": "true"}],
    "pending": [{"status": "approval_pending"}],
    "created": [{}],
}


def _first(request: Request, filters: list[dict[str, object]]) -> tuple[list[Lineage], str | None]:
    """Some resources, and the address of the whole list if there are more."""
    found: list[Lineage] = []
    more = None
    for each in filters:
        page = resource_lists.select(
            platform(), request.caller, ResourceFilter.model_validate(each), _SHOWN, None
        )
        found += page.items
        more = more or (page.next and address("/resources", each))
    return found, more


@pages.get("/")
def home(request: Request) -> Reply:
    caller = request.caller
    try:
        access.require_member(platform(), caller)
    except Forbidden:
        return render(request, "no_role.html")
    waiting = queries.waiting_for(platform(), caller, _WAITING, None)
    lists = {name: _first(request, filters) for name, filters in _LISTS.items()}
    return render(
        request,
        "home.html",
        waiting=waiting,
        forecasts=batches.waiting_for(platform(), caller, _WAITING, None).items,
        merges=decisions.merges_waiting_for(platform(), caller, _WAITING),
        resources=platform().store.many(Resource, (run.resource for run in waiting.items)),
        places=lookups.places_of_runs(caller, waiting.items),
        lists=lists,
        has_templates=bool(lists["created"][0] or templates.page(platform(), caller, 1, None).items),
    )
