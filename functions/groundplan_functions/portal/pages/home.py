"""Home: what waits for this person, what they have asked for, and what has happened around them."""

from groundplan.adapters.store import Page
from groundplan.domain.base.errors import Forbidden
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.batches import queries as batches
from groundplan.services.platform import platform
from groundplan.services.repositories import decisions
from groundplan.services.resources import lists as resource_lists
from groundplan.services.runs import lists as run_lists
from groundplan.services.templates import templates
from groundplan.wire.resources import ResourceFilter
from groundplan.wire.runs import RunFilter
from groundplan_functions.portal import lookups
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, address

pages = Pages()

_SHOWN = 6
_WAITING = 30
_TROUBLES: dict[str, dict[str, object]] = {
    "failed": {"status": "error"},
    "drifted": {"drifted": "true"},
    "stale": {"stale": "true"},
}


@pages.get("/")
def home(request: Request) -> Reply:
    caller = request.caller
    try:
        access.require_member(platform(), caller)
    except Forbidden:
        return render(request, "no_role.html")

    def some(**wanted: object) -> Page[Lineage]:
        return resource_lists.select(platform(), caller, ResourceFilter.model_validate(wanted), _SHOWN, None)

    waiting = run_lists.waiting_for(platform(), caller, _WAITING, None)
    mine = run_lists.page(platform(), caller, RunFilter(requester=caller.name, read_only=False), _SHOWN, None)
    recent = run_lists.page(platform(), caller, RunFilter(status="done", read_only=False), 2 * _SHOWN, None)
    forecasts = batches.waiting_for(platform(), caller, _WAITING, None).items
    listed = {run.id for run in waiting.items} | {batch.id for batch in forecasts}
    troubles = {name: some(**wanted) for name, wanted in _TROUBLES.items()}
    first = some()
    return render(
        request,
        "home.html",
        waiting=waiting,
        forecasts=forecasts,
        merges=decisions.merges_waiting_for(platform(), caller, _WAITING),
        resources=platform().store.many(Resource, (run.resource for run in waiting.items)),
        places=lookups.places_of_runs(caller, waiting.items),
        my_runs=[each for each in mine.items if each.id not in listed],
        my_batches=[each for each in batches.open_of(platform(), caller, _SHOWN) if each.id not in listed],
        drafts=some(draft_by=caller.name),
        recent=[each for each in recent.items if each.id not in {run.id for run in mine.items}][:_SHOWN],
        troubled=list(
            {each.resource.id: each for page in troubles.values() for each in page.items[:4]}.values()
        ),
        more_troubles={
            name: address("/resources", _TROUBLES[name]) for name, page in troubles.items() if page.items[4:]
        },
        has_resources=bool(first.items or first.next),
        has_templates=bool(first.items or templates.page(platform(), caller, 1, None).items),
    )
