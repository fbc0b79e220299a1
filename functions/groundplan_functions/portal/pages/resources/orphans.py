"""Resolving the objects that never reached a resource's state."""

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Refusal
from groundplan.services.platform import platform
from groundplan.services.resources import orphans
from groundplan.wire.orphans import Dismissal, Identification, OrphanName
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms.plain import filled, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


@pages.get("/resources/<id>/orphans")
def show(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource, lineage = lookups.resource(request, id)
    lineage.require(request.caller, "admin", "resolve its orphans")
    page = orphans.page(platform(), request.caller, id, limits.PAGE, request.query["cursor"] or None)
    return render(request, "resources/orphans.html", refusal, resource=resource, page=page)


@pages.post("/resources/<id>/orphans")
@or_back_to(show)
def resolve(request: Request, id: str) -> Reply:
    sent = request.form
    if sent["intent"] == "dismiss":
        gone = OrphanName(address=sent["address"], id=sent["listed"] or None)
        orphans.dismiss(
            platform(), request.caller, id, Dismissal(orphans=[gone], reason=text(sent, "reason") or None)
        )
        return redirect(request.path, "It is dismissed. Nothing was deleted in the cloud.")
    given = Identification.model_validate(filled(sent, "address", "id", "reason"))
    orphans.identify(platform(), request.caller, id, given)
    return redirect(request.path, "The next plan imports it.")
