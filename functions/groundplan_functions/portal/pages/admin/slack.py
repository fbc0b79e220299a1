"""Connecting the Slack app."""

from groundplan.domain.base.errors import Refusal
from groundplan.services.notifications import slack_app
from groundplan.services.platform import platform
from groundplan.wire.notifications import SlackCredentials
from groundplan_functions.portal.forms.plain import filled, or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


@pages.get("/admin/slack")
def form(request: Request, refusal: Refusal | None = None) -> Reply:
    return render(request, "admin/slack.html", refusal, slack=slack_app.read(platform(), request.caller))


@pages.post("/admin/slack")
@or_back_to(form)
def connect(request: Request) -> Reply:
    new = SlackCredentials.model_validate(filled(request.form, *SlackCredentials.model_fields))
    slack_app.connect(platform(), request.caller, new)
    return redirect(request.path, "Slack is connected.")


@pages.post("/admin/slack/disconnect")
def disconnect(request: Request) -> Reply:
    slack_app.disconnect(platform(), request.caller)
    return redirect("/admin/slack", "Slack is disconnected.")
