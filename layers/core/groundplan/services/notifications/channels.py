"""One attempt at a delivery. Rights are checked, and the message is written, at that moment."""

from groundplan.adapters import mail
from groundplan.domain.base.ids import digest
from groundplan.domain.base.model import Json
from groundplan.domain.batches.batch import Batch
from groundplan.domain.events.event import PREFIX, Event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.notifications import approval_requests, notices, outcomes
from groundplan.domain.notifications.approval_requests import Standing
from groundplan.domain.notifications.deliveries import Delivery, Posted
from groundplan.domain.notifications.notices import Notice
from groundplan.domain.notifications.slack import APP, SlackApp
from groundplan.domain.notifications.subscriptions import Subscription
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.run import Run
from groundplan.domain.templates.template import Template
from groundplan.services import access
from groundplan.services.notifications import (
    forecast_requests,
    freeze_notes,
    links,
    mails,
    recipients,
    slack_messages,
)
from groundplan.services.platform import Platform
from groundplan.services.runs import votes
from groundplan.wire.events import CloudEvent

_LITERAL = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}


class Needless(Exception):
    """There is no longer a reason, or a right, to send it."""


def send(platform: Platform, delivery: Delivery) -> str:
    """Returns the text for the delivery log. Raises Needless or Undelivered if nothing was sent."""
    if delivery.purpose == "answer":
        text = slack_messages.escape(delivery.text or "")
        _slack(platform, "chat.postEphemeral", channel=delivery.conversation, user=delivery.target, text=text)
        return "Sent"
    event = platform.store.must(Event, delivery.event or "")
    subscription = _subscription(platform, delivery, event) if delivery.subscription else None
    if subscription and subscription.secret:
        return _post_webhook(platform, delivery, event, platform.keyring.unseal(subscription.secret))
    if delivery.purpose == "update":
        return _update(platform, delivery)

    standing = None
    if delivery.purpose == "request":
        notice, standing = _request(platform, delivery)
    elif subscription:
        notice = notices.of_event(event)
    else:
        notice = _personal_notice(platform, delivery, event)

    if delivery.channel == "email":
        _send_mail(platform, delivery, notice, standing)
    else:
        _post_to_slack(platform, delivery, notice, standing)
    return "Sent"


def _personal_notice(platform: Platform, delivery: Delivery, event: Event) -> Notice:
    """For a person who did not subscribe, such as the requester of a run that has ended."""
    if event.type == PREFIX + "template.watch_failed":
        reader = _require_reader(platform, delivery, None)
        template = platform.store.get(Template, event.facts.template or "")
        if template is None or not template.may_be_published_by(reader):
            raise Needless(f"{reader.name} no longer publishes this template.")
        return notices.of_failed_watch(event)
    if event.type == PREFIX + "freeze.overridden":
        lineage = access.load(platform, event.resource, history=True) if event.resource else None
        _require_reader(platform, delivery, lineage)
        batch = None if lineage else platform.store.must(Batch, event.facts.batch or "")
        return notices.of_override(
            event, lineage.title if lineage else f"the forecast of {batch and batch.title}"
        )
    if event.subject.startswith("repositories/"):
        reader = _require_reader(platform, delivery, None)
        if not (reader.has("owner") or reader.name in (event.facts.requesters or ())):
            raise Needless(f"{reader.name} may no longer read this.")
        return notices.of_repository(event)
    if event.resource is None:
        reader = _require_reader(platform, delivery, None)
        batch = platform.store.must(Batch, event.facts.batch or "")
        if batch.scope and not access.readable(platform, reader, [batch.scope]):
            raise Needless(f"{reader.name} may no longer read this.")
        has_ballot = batch.forecast and batch.forecast.digest and not batch.dry_run
        decisions = (
            forecast_requests.request(platform, batch.id, reader).standing.decisions if has_ballot else []
        )
        return outcomes.of_batch(batch, event, decisions)
    lineage = access.load(platform, event.resource, history=True)
    _require_reader(platform, delivery, lineage)
    if event.facts.run:
        return outcomes.notice(platform.store.must(Run, event.facts.run), event, lineage)
    return notices.of_event(event)


def _post_webhook(platform: Platform, delivery: Delivery, event: Event, secret: str) -> str:
    # Imported here, like Slack's library, so that a worker loads only the channels in use.
    from groundplan.adapters import webhooks

    body = CloudEvent.of(event).text()
    return webhooks.send(delivery.target, secret, event.id, body, local=platform.deployment.local)


def _send_mail(platform: Platform, delivery: Delivery, notice: Notice, standing: Standing | None) -> None:
    # A subscription may go to a shared mailbox, so only an approver's own mail gets a link that decides.
    link = links.url(platform, delivery) if standing and not delivery.subscription else None
    message = mails.compose(
        notice,
        standing,
        platform.deployment.public_url,
        link=link,
        reminder=delivery.type in recipients.REMINDERS,
        reader=delivery.principal if link or delivery.subscription else None,
    )
    mail.send(platform.deployment.mail_from, delivery.target, message)


def _post_to_slack(platform: Platform, delivery: Delivery, notice: Notice, standing: Standing | None) -> None:
    message = _slack_message(platform, delivery, notice, standing)
    reply = _slack(platform, "chat.postMessage", channel=delivery.target, **message, **_LITERAL)
    delivery.posted = Posted(channel=reply["channel"], ts=reply["ts"], shown=digest(message))


def _slack_message(
    platform: Platform, delivery: Delivery, notice: Notice, standing: Standing | None
) -> slack_messages.Block:
    button_value = f"{delivery.subject} {delivery.plan_digest}"
    reminder = delivery.type in recipients.REMINDERS
    return slack_messages.compose(notice, standing, platform.deployment.public_url, button_value, reminder)


def _subscription(platform: Platform, delivery: Delivery, event: Event) -> Subscription:
    subscription = platform.store.get(Subscription, delivery.subscription or "")
    if subscription is None or subscription.ended:
        raise Needless("The subscription has ended.")
    # A forecast's request is about several resources, and shows only those that its subscriber may read.
    is_forecast = delivery.batch is not None and delivery.purpose != "event"
    if not (is_forecast or recipients.may_read(platform, subscription, event)):
        raise Needless(f"{subscription.principal} may no longer read this.")
    return subscription


def _require_reader(platform: Platform, delivery: Delivery, lineage: Lineage | None) -> Caller:
    """The recipient must not have been disabled, got another address or lost their role meanwhile."""
    reader = access.acting_as(platform, delivery.principal or "")
    address = recipients.address(platform, reader.principal, delivery.channel)
    lost_role = lineage is not None and lineage.role(reader) is None
    if reader.principal.epoch != delivery.epoch or address != delivery.target or lost_role:
        raise Needless(f"{reader.name} may no longer read this.")
    return reader


def _request(platform: Platform, request: Delivery, updating: bool = False) -> tuple[Notice, Standing]:
    if request.batch:
        return _forecast_request(platform, request, request.batch, updating)
    run = platform.store.must(Run, request.run or "")
    lineage = access.load(platform, run.resource, history=True)
    votes.count(platform, run, lineage, access.organization(platform))
    plan = run.find_plan(request.plan_digest)
    standing = approval_requests.standing(run, plan.digest)
    if not request.subscription:
        reader = _require_reader(platform, request, lineage)
        waits_for_reader = standing.stage == "waiting" and recipients.may_approve(lineage, reader)
        if not updating and not waits_for_reader:
            raise Needless(f"The plan no longer waits for {reader.name}.")
    notice = approval_requests.request(run, plan, lineage)
    if standing.stage == "waiting":
        freeze_notes.add(notice, platform, [lineage], run.freeze_overrides)
    return notice, standing


def _forecast_request(
    platform: Platform, request: Delivery, batch: str, updating: bool
) -> tuple[Notice, Standing]:
    if request.subscription:
        subscription = platform.store.must(Subscription, request.subscription)
        reader = access.acting_as(platform, subscription.principal, subscription.limit)
        found = forecast_requests.request(platform, batch, reader, subscription.scope)
        is_allowed = reader.principal.epoch == subscription.epoch
    else:
        reader = _require_reader(platform, request, None)
        found = forecast_requests.request(platform, batch, reader)
        is_allowed = updating or not found.whole.obstacle(reader, "approve")
    if not (is_allowed and found.shown):
        raise Needless(f"The forecast no longer waits for {reader.name}.")
    return found.notice, found.standing


def _update(platform: Platform, update: Delivery) -> str:
    request = platform.store.get(Delivery, update.original or "")
    if request is None or request.posted is None:
        raise Needless("The message had not been posted.")
    notice, standing = _request(platform, request, updating=True)
    message = _slack_message(platform, request, notice, standing)
    posted = request.posted
    if posted.shown == digest(message):
        raise Needless("The message was up to date.")
    _slack(platform, "chat.update", channel=posted.channel, ts=posted.ts, parse="none", **message)
    posted.shown = digest(message)
    platform.store.save(request)
    return "Updated"


def _slack(platform: Platform, method: str, **arguments: Json) -> dict[str, Json]:
    from groundplan.adapters.slack import Slack

    if (app := platform.store.get(SlackApp, APP)) is None:
        raise Needless("Slack is no longer connected.")
    return Slack(platform.keyring.unseal(app.bot_token), app.api_url).call(method, **arguments)
