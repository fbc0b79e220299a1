"""A resource's protection and its expiry."""

from datetime import UTC, datetime, timedelta

from groundplan.domain.base.errors import Invalid, Refusal
from groundplan.domain.base.ids import now
from groundplan.domain.resources import actions
from groundplan.services.platform import platform
from groundplan.services.resources import edit
from groundplan.wire.resources import ResourceChange
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms import edits
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_EXTENSIONS = {"day": timedelta(days=1), "week": timedelta(weeks=1)}


@pages.get("/resources/<id>/settings")
def show(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource, lineage = lookups.resource(request, id)
    expiry = resource.expires_at
    return render(
        request,
        "resources/settings.html",
        refusal,
        resource=resource,
        expiry=f"{expiry.astimezone(UTC):%Y-%m-%dT%H:%M}" if expiry else "",
        is_admin=lineage.allows(request.caller, "admin"),
        obstacles={action: actions.obstacle(lineage.resource, action) for action in ("destroy", "delete")},
    )


@pages.post("/resources/<id>/settings/protection")
@or_back_to(show)
def protect(request: Request, id: str) -> Reply:
    wanted = request.form["protected"] == "true"
    edit.edit(platform(), request.caller, id, ResourceChange(protected=wanted), edits.revision(request.form))
    return redirect(
        f"/resources/{id}/settings", "It is protected." if wanted else "The protection is lifted."
    )


def _moment(request: Request, id: str) -> datetime | None:
    if extension := _EXTENSIONS.get(request.form["extend"]):
        return max(lookups.resource(request, id)[0].expires_at or now(), now()) + extension
    if not request.form["expires_at"]:
        return None
    try:
        return datetime.fromisoformat(request.form["expires_at"]).replace(tzinfo=UTC)
    except ValueError:
        raise Invalid.field("expires_at", "Give a date and a time.") from None


@pages.post("/resources/<id>/settings/expiry")
@or_back_to(show)
def expire(request: Request, id: str) -> Reply:
    moment = _moment(request, id)
    edit.edit(platform(), request.caller, id, ResourceChange(expires_at=moment), edits.revision(request.form))
    notice = (
        f"It expires on {moment.astimezone(UTC):%d %B %Y at %H:%M} UTC." if moment else "It never expires."
    )
    return redirect(f"/resources/{id}/settings", notice)
