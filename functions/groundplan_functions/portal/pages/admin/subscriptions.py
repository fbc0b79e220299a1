"""Subscriptions, and what was sent for each."""

from groundplan.domain.base.errors import Refusal
from groundplan.domain.events.types import TYPES
from groundplan.domain.notifications.deliveries import DeliveryStatus
from groundplan.services.notifications import deliveries, slack_app, subscriptions
from groundplan.services.platform import platform
from groundplan.wire.notifications import NewSubscription
from groundplan_functions.portal import event_rows
from groundplan_functions.portal.forms import choices
from groundplan_functions.portal.forms.plain import chosen, filled, or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PAGE = 50
_STATUSES: dict[DeliveryStatus, str] = {
    "failed": "Failed",
    "pending": "Pending",
    "delivered": "Delivered",
    "skipped": "Skipped",
}


@pages.get("/admin/subscriptions")
def listing(request: Request) -> Reply:
    page = subscriptions.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    scopes = choices.scope_names(request.caller, (each.scope for each in page.items))
    return render(request, "admin/subscriptions.html", page=page, scopes=scopes)


@pages.get("/admin/subscriptions/_new")
def form(request: Request, refusal: Refusal | None = None) -> Reply:
    channels = [("webhook", "A webhook")]
    if slack_app.read(platform(), request.caller).connected:
        channels.append(("slack", "A Slack channel"))
    if platform().deployment.mail_from:
        channels.append(("email", "A mail address"))
    scopes = [choices.WHOLE, *choices.resources(request.caller, request.query["scope"])]
    return render(
        request, "admin/subscription_form.html", refusal, channels=channels, scopes=scopes, types=TYPES
    )


@pages.post("/admin/subscriptions/_new")
@or_back_to(form)
def create(request: Request) -> Reply:
    sent = request.form
    new = {**filled(sent, "channel", "target", "scope"), "types": chosen(sent, "types")}
    made = subscriptions.create(platform(), request.caller, NewSubscription.model_validate(new))
    if made.secret:
        return show(request, made.id, secret=made.secret)
    return redirect(f"/admin/subscriptions/{made.id}", "You are subscribed.")


@pages.get("/admin/subscriptions/<id>")
def show(request: Request, id: str, refusal: Refusal | None = None, secret: str = "") -> Reply:
    caller = request.caller
    saved = subscriptions.read(platform(), caller, id)
    status = next((each for each in _STATUSES if each == request.query["status"]), None)
    page = deliveries.page(platform(), caller, id, None, _PAGE, request.query["cursor"] or None, status)
    return render(
        request,
        "admin/subscription.html",
        refusal,
        saved=saved,
        secret=secret,
        scopes=choices.scope_names(caller, [saved.scope]),
        page=page,
        status=status,
        statuses=_STATUSES,
        sentences=event_rows.sentences(caller, (each.event for each in page.items if each.event)),
    )


@pages.post("/admin/subscriptions/<id>")
@or_back_to(show)
def resend(request: Request, id: str) -> Reply:
    subscriptions.read(platform(), request.caller, id)
    deliveries.resend(platform(), request.caller, request.form["resend"])
    return redirect(request.address, "It is being sent again.")


@pages.post("/admin/subscriptions/<id>/delete")
def delete(request: Request, id: str) -> Reply:
    subscriptions.delete(platform(), request.caller, id)
    return redirect("/admin/subscriptions", "The subscription is deleted.")
