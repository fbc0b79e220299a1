"""Another subtree beside this one, and carrying its versions and values over."""

from functools import partial

from groundplan.domain.base.errors import Conflict, Invalid, Refusal
from groundplan.services import promotions
from groundplan.services.batches import start
from groundplan.services.platform import platform
from groundplan.services.resources import lists
from groundplan.wire.batches import NewBatch
from groundplan.wire.promotions import Promotion
from groundplan.wire.resources import ResourceFilter
from groundplan_functions.paging import several_pages
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms.plain import chosen, filled, or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


@pages.get("/resources/<id>/promote")
def form(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource, _ = lookups.resource(request, id)
    alike = ResourceFilter(template=resource.template)
    found, _ = several_pages(partial(lists.select, platform(), request.caller, alike))
    compared = None
    try:
        if source := request.query["source"]:
            compared = promotions.compare(platform(), request.caller, source, id)
    except (Conflict, Invalid) as obstacle:
        refusal = refusal or obstacle
    sources = sorted(
        ((each.resource.id, each.path) for each in found if each.resource.id != id), key=lambda pair: pair[1]
    )
    return render(
        request, "resources/promote.html", refusal, resource=resource, sources=sources, compared=compared
    )


@pages.post("/resources/<id>/promote")
@or_back_to(form)
def promote(request: Request, id: str) -> Reply:
    sent = request.form
    promotion = Promotion(
        source=request.query["source"],
        target=id,
        versions=bool(sent["versions"]),
        variables=chosen(sent, "values"),
    )
    new = NewBatch.model_validate({"action": "apply", "promotion": promotion, **filled(sent, "reason")})
    return redirect(f"/batches/{start.start(platform(), request.caller, new).id}")
