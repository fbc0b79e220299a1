"""The resources that refer to this one, and severing them."""

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Refusal
from groundplan.services.platform import platform
from groundplan.services.resources import referrers, sever
from groundplan.wire.referrers import Severance
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms.plain import chosen, or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


@pages.get("/resources/<id>/referrers")
def show(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource, lineage = lookups.resource(request, id)
    page = referrers.page(platform(), request.caller, id, limits.PAGE, request.query["cursor"] or None)
    may_sever = lineage.allows(request.caller, "owner")
    return render(
        request, "resources/referrers.html", refusal, resource=resource, page=page, may_sever=may_sever
    )


@pages.post("/resources/<id>/referrers")
@or_back_to(show)
def end_references(request: Request, id: str) -> Reply:
    wanted = Severance(referrers=chosen(request.form, "referrer"), unnamed=bool(request.form["unnamed"]))
    severed = sever.sever(platform(), request.caller, id, wanted)
    return redirect(
        request.path, f"Severed: {severed.count}." + (" More are left." if severed.has_more else "")
    )
