"""Adopting existing states from a manifest."""

from groundplan.domain.base.errors import Refusal
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.manifests import Preview, preview_or_start
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()


@pages.get("/admin/adopt")
def form(request: Request, refusal: Refusal | None = None, preview: Preview | None = None) -> Reply:
    request.caller.require("admin", "adopt states")
    return render(request, "admin/adopt.html", refusal, preview=preview)


@pages.post("/admin/adopt")
@or_back_to(form)
def send(request: Request) -> Reply:
    request.caller.require("admin", "adopt states")
    outcome = preview_or_start(request, "adopt", approve_tags=bool(request.form["approve_tags"]))
    return form(request, preview=outcome) if isinstance(outcome, Preview) else outcome
