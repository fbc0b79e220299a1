"""Connecting the organization's Slack app."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Invalid, Unavailable
from groundplan.domain.events.event import event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.notifications import webhook_targets
from groundplan.domain.notifications.deliveries import Undelivered
from groundplan.domain.notifications.slack import ACTIONS_PATH, APP, SlackApp
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.wire.notifications import SlackCredentials, SlackView


def manifest(public_url: str) -> dict[str, object]:
    return {
        "display_information": {"name": "Groundplan", "description": "Approve changes to infrastructure"},
        "features": {
            "bot_user": {"display_name": "Groundplan"},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": True},
        },
        "oauth_config": {"scopes": {"bot": ["chat:write"]}},
        "settings": {"interactivity": {"is_enabled": True, "request_url": public_url + ACTIONS_PATH}},
    }


def _view(platform: Platform, app: SlackApp | None) -> SlackView:
    return SlackView(
        connected=app is not None,
        workspace=app.workspace if app else None,
        manifest=manifest(platform.deployment.public_url),
    )


def read(platform: Platform, caller: Caller) -> SlackView:
    access.require_member(platform, caller)
    return _view(platform, platform.store.get(SlackApp, APP))


def connect(platform: Platform, caller: Caller, new: SlackCredentials) -> SlackView:
    from groundplan.adapters.slack import Slack

    # Whoever knows the signing secret can click in anybody's name.
    caller.require("owner", "connect Slack")
    if new.api_url is not None:
        if not platform.deployment.local:
            raise Invalid.field("api_url", "Only a local platform takes another URL for Slack.")
        if fault := webhook_targets.fault(new.api_url, local=True):
            raise Invalid.field("api_url", fault)
    try:
        workspace = str(Slack(new.bot_token, new.api_url).call("auth.test").get("team", ""))
    except Undelivered as failure:
        if failure.final:
            raise Invalid.field("bot_token", str(failure)) from None
        raise Unavailable(f"{failure} Try again.") from None
    return _view(platform, _keep(platform, caller, new, workspace[:200]))


@retried
def _keep(platform: Platform, caller: Caller, new: SlackCredentials, workspace: str) -> SlackApp:
    token = platform.keyring.seal(new.bot_token)
    secret = platform.keyring.seal(new.signing_secret)
    app = platform.store.get(SlackApp, APP) or SlackApp(bot_token=token, signing_secret=secret, workspace="")
    app.bot_token = token
    app.signing_secret = secret
    app.api_url = new.api_url
    app.workspace = workspace
    platform.store.save(app, event("slack.connected", caller.name, "slack", name=workspace))
    return app


@retried
def disconnect(platform: Platform, caller: Caller) -> None:
    caller.require("owner", "disconnect Slack")
    if app := platform.store.get(SlackApp, APP):
        with platform.store.transaction() as transaction:
            transaction.delete(app)
            transaction.put(event("slack.disconnected", caller.name, "slack", name=app.workspace))
