"""The organization's approval settings and its schedule of drift checks."""

from groundplan.domain.base.errors import Refusal
from groundplan.services.identity import settings
from groundplan.services.platform import platform
from groundplan.wire.identity import SettingsUpdate
from groundplan_functions.portal.forms import edits
from groundplan_functions.portal.forms.approval_settings import approval_change, numbers
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


@pages.get("/admin/settings")
def form(request: Request, refusal: Refusal | None = None) -> Reply:
    return render(request, "admin/settings.html", refusal, settings=settings.read(platform(), request.caller))


@pages.post("/admin/settings")
@or_back_to(form)
def save(request: Request) -> Reply:
    sent = request.form
    drift = {"enabled": bool(sent["drift.enabled"]), **numbers(sent, "drift.", "every_hours")}
    update = SettingsUpdate.model_validate({"approval": approval_change(sent), "drift": drift})
    settings.change(platform(), request.caller, update, edits.tag(sent))
    return redirect(request.path, "The settings are saved.")
