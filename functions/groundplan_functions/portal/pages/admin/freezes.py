"""Change freezes."""

from datetime import datetime

from groundplan.domain.base.errors import Forbidden, Invalid, Refusal
from groundplan.domain.freezes import zone_named
from groundplan.services.freezes import freezes
from groundplan.services.platform import platform
from groundplan.wire.freezes import NewFreeze
from groundplan_functions.portal.forms import choices
from groundplan_functions.portal.forms.plain import filled, or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Fields, Reply, Request, redirect

pages = Pages()

_PAGE = 50


@pages.get("/admin/freezes")
def listing(request: Request, refusal: Refusal | None = None, id: str = "") -> Reply:
    caller = request.caller
    page = freezes.page(platform(), caller, None, _PAGE, request.query["cursor"] or None)
    return render(
        request,
        "admin/freezes.html",
        refusal,
        page=page,
        scopes=choices.scope_names(caller, (each.scope for each in page.items)),
        may_add=caller.has("admin") or bool(choices.lineages(caller, "owner")),
    )


@pages.get("/admin/freezes/_new")
def form(request: Request, refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    is_admin = caller.has("admin")
    scopes = [*[choices.WHOLE] * is_admin, *choices.resources(caller, role="read" if is_admin else "owner")]
    if not scopes:
        raise Forbidden("To set a freeze you need admin on the organization, or owner on a resource.")
    return render(request, "admin/freeze.html", refusal, scopes=scopes)


def _in_zone(sent: Fields, name: str) -> datetime:
    try:
        zone = zone_named(sent["time_zone"] or "UTC")
    except ValueError as error:
        raise Invalid.field("time_zone", f"{error}.") from None
    try:
        return datetime.fromisoformat(sent[name]).replace(tzinfo=zone)
    except ValueError:
        raise Invalid.field(name, "Give a date and a time.") from None


@pages.post("/admin/freezes/_new")
@or_back_to(form, **{f"weekly.{name}": name for name in ("from", "to", "time_zone")}, weekly="from")
def create(request: Request) -> Reply:
    sent = request.form
    once = {name: _in_zone(sent, name) for name in filled(sent, "starts_at", "ends_at")}
    if once and filled(sent, "from", "to"):
        raise Invalid.field("from", "Fill in the times for once or those for every week, and not both.")
    weekly = {"weekly": filled(sent, "from", "to", "time_zone")} if filled(sent, "from", "to") else {}
    new = NewFreeze.model_validate({**filled(sent, "scope", "reason"), **once, **weekly})
    freezes.create(platform(), request.caller, new)
    return redirect("/admin/freezes", "The freeze is set.")


@pages.post("/admin/freezes/<id>/delete")
@or_back_to(listing)
def delete(request: Request, id: str) -> Reply:
    freezes.delete(platform(), request.caller, id)
    return redirect("/admin/freezes", "The freeze has ended. The runs that it held go on.")
