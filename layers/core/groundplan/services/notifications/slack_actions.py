"""Clicks on Approve and Reject in Slack. Slack wants its answer in 3 s, so a queued task decides."""

from urllib.parse import parse_qs

from pydantic import Field, ValidationError

from groundplan.adapters import slack
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Forbidden, Invalid, Refusal, Unauthenticated, Unavailable
from groundplan.domain.base.ids import digest
from groundplan.domain.base.model import Model
from groundplan.domain.base.queued_tasks import DecideSlackClick
from groundplan.domain.forecasts.ballot import Ballot
from groundplan.domain.identity.principals import slack_claim
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.notifications.deliveries import Delivery, delivery_id
from groundplan.domain.notifications.notices import plain
from groundplan.domain.notifications.slack import APP, Click, SlackApp
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.events import refusals
from groundplan.services.notifications import decisions, deliveries
from groundplan.services.platform import Platform


class _Named(Model):
    id: str = Field(max_length=100)


class _Action(Model):
    action_id: str
    value: str = Field(default="", max_length=2000)
    action_ts: str = ""


class _Payload(Model):
    type: str
    user: _Named
    channel: _Named | None = None
    actions: list[_Action] = []


def receive(platform: Platform, body: bytes, timestamp: str, signature: str) -> None:
    app = platform.store.get(SlackApp, APP)
    if not (app and slack.is_signed(platform.keyring.unseal(app.signing_secret), body, timestamp, signature)):
        raise Unauthenticated("The request is not signed by this platform's Slack app, or is too old.")
    form = parse_qs(body.decode())
    if "ssl_check" in form:
        return
    try:
        payload = _Payload.model_validate_json(form.get("payload", [""])[0])
    except ValidationError:
        raise Invalid("This is not an interaction from Slack.") from None
    if payload.type != "block_actions":
        return
    for action in payload.actions[:1]:
        if action.action_id in ("approve", "reject"):
            run, _, plan = action.value.partition(" ")
            click = DecideSlackClick(
                click=digest(
                    [payload.user.id, action.action_id, action.value, action.action_ts or signature]
                ),
                user=payload.user.id,
                conversation=(payload.channel or payload.user).id,
                choice="approve" if action.action_id == "approve" else "reject",
                run=run,
                plan=plan,
            )
            platform.task_queue.send(click)


def decide(platform: Platform, click: DecideSlackClick) -> None:
    """Decides once. A refused click stays refused when it is delivered again, whatever has changed since."""
    if platform.store.get(Click, click.click):
        return
    refusal = _try_deciding(platform, click.user, click.choice, click.run, click.plan)
    _remember(platform, click.click)
    if refusal:
        answer = Delivery(
            id=delivery_id("slack", click.user, click.click),
            purpose="answer",
            channel="slack",
            target=click.user,
            conversation=click.conversation,
            text=plain(f"Your click decided nothing. {refusal}", 600),
        )
        deliveries.enqueue(platform, answer)


def _try_deciding(platform: Platform, user: str, choice: decisions.Choice, run: str, plan: str) -> str | None:
    """Returns why the click was refused. A click that repeats its user's own vote is not refused."""
    if (name := platform.store.claimant(slack_claim(user))) is None:
        unknown = Forbidden(
            f"Groundplan does not know your Slack user {user}. Ask an owner to add it to your principal."
        )
        refusals.record(platform, access.acting_as(platform, SYSTEM), f"{choice} {run} by slack", unknown)
        return unknown.detail
    try:
        decisions.decide(platform, access.acting_as(platform, name), choice, run, plan, "slack")
    except Unavailable:
        raise
    except Refusal as refusal:
        found = platform.store.get(Run, run)
        votes = [(vote.by, vote.plan_digest, vote.decision) for vote in found.votes] if found else []
        if ballot := platform.store.get(Ballot, run):
            votes = [(vote.by, ballot.digest, vote.decision) for vote in ballot.votes]
        repeated = (name, plan, "approved" if choice == "approve" else "rejected") in votes
        return None if repeated else refusal.detail
    return None


@retried
def _remember(platform: Platform, click: str) -> None:
    if platform.store.get(Click, click) is None:
        platform.store.save(Click(id=click))
