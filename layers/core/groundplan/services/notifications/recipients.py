"""Who is told of an event: a plan's approvers, subscribers, and the readers of earlier Slack messages."""

from collections.abc import Iterator

from groundplan.adapters.store import Span
from groundplan.domain.events.event import PREFIX, Event
from groundplan.domain.identity.principals import MEMBERS, Caller, Organization, Principal
from groundplan.domain.identity.roles import ADMIN, ORGANIZATION
from groundplan.domain.notifications.deliveries import SLACK_REQUESTS, Delivery, Medium, Purpose, delivery_id
from groundplan.domain.notifications.slack import APP, SlackApp
from groundplan.domain.notifications.subscriptions import LISTENING, Subscription
from groundplan.domain.resources import actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.events import audit
from groundplan.services.notifications import deliveries
from groundplan.services.platform import Platform

REMINDER = PREFIX + "approval.reminded"
_REQUESTS = (PREFIX + "approval.requested", REMINDER)


def may_approve(lineage: Lineage, caller: Caller) -> bool:
    role = actions.TRANSITIONS["approve"].role
    return lineage.allows(caller, role) and not actions.decider_obstacle(lineage, caller, "approve")


def approvers(platform: Platform, lineage: Lineage, organization: Organization) -> list[Principal]:
    scopes = [organization.grants, *(each.grants for each in (lineage.resource, *lineage.ancestors))]
    owners = {subject for grants in scopes for subject, role in grants.items() if role == "owner"}
    named = [subject.partition(":") for subject in sorted(owners)]
    found = platform.store.many(Principal, (name for kind, _, name in named if kind == "principal"))
    for group in (name for kind, _, name in named if kind == "group"):
        found |= {member.id: member for member in platform.store.each(Principal, MEMBERS.of(group))}
    return [each for each in found.values() if may_approve(lineage, Caller(each, organization))]


def address(platform: Platform, principal: Principal, channel: Medium) -> str | None:
    if channel == "slack":
        return principal.slack_user
    # So that whoever tries a local platform finds the mail in its outbox, with nothing to set up.
    trying = platform.deployment.local and principal.id == ADMIN
    return principal.email or (f"{ADMIN}@localhost" if trying else None)


def _delivery(event: Event, purpose: Purpose, channel: Medium, target: str, cause: str) -> Delivery:
    return Delivery(
        id=delivery_id(channel, target, event.id, cause),
        purpose=purpose,
        channel=channel,
        target=target,
        event=event.id,
        type=event.type,
        run=event.facts.run,
        plan_digest=event.facts.plan_digest,
        # Events arrive in any order. Those that wait together leave in the order in which they happened.
        due_at=event.time,
    )


def _channels(platform: Platform) -> list[Medium]:
    channels: list[Medium] = ["email"] if platform.deployment.mail_from else []
    return [*channels, "slack"] if platform.store.get(SlackApp, APP) else channels


def warn_of_expiry(platform: Platform, event: Event) -> None:
    """Where no approval is needed, this is all that announces the destroy."""
    resource = access.load(platform, event.resource or "", history=True).resource
    names = {resource.creator, resource.expiry.author or resource.creator}
    for person in platform.store.many(Principal, names).values():
        for channel in _channels(platform):
            if target := address(platform, person, channel):
                delivery = _delivery(event, "event", channel, target, person.id)
                delivery.principal, delivery.epoch = person.id, person.epoch
                deliveries.enqueue(platform, delivery)


def ask_approvers(platform: Platform, event: Event) -> None:
    run = platform.store.must(Run, event.facts.run or "")
    if run.status != "approval_pending":
        return
    lineage = access.load(platform, run.resource, history=True)
    channels = _channels(platform)
    for approver in approvers(platform, lineage, access.organization(platform)):
        for channel in channels:
            if target := address(platform, approver, channel):
                delivery = _delivery(event, "request", channel, target, approver.id)
                delivery.principal, delivery.epoch = approver.id, approver.epoch
                delivery.link_expires_at = run.expires_at if channel == "email" else None
                deliveries.enqueue(platform, delivery)


def _listening(platform: Platform, event: Event) -> Iterator[Subscription]:
    if platform.store.ids(LISTENING, 1):
        for scope in (ORGANIZATION, *([event.resource] if event.resource else []), *event.ancestors):
            yield from platform.store.each(Subscription, LISTENING, Span(scope, f"{scope} "))


def may_read(platform: Platform, subscription: Subscription, event: Event) -> bool:
    subscriber = access.acting_as(platform, subscription.principal)
    return subscriber.principal.epoch == subscription.epoch and bool(
        audit.visible(platform, subscriber, [event])
    )


def notify_subscribers(platform: Platform, event: Event) -> None:
    for subscription in _listening(platform, event):
        # Checked here too, since the delivery log would otherwise tell of events that are not to be read.
        if subscription.wants(event) and may_read(platform, subscription, event):
            asks = event.type in _REQUESTS and subscription.channel != "webhook"
            purpose: Purpose = "request" if asks else "event"
            delivery = _delivery(event, purpose, subscription.channel, subscription.target, subscription.id)
            delivery.subscription, delivery.principal = subscription.id, subscription.principal
            deliveries.enqueue(platform, delivery)


def update_slack_messages(platform: Platform, event: Event) -> None:
    if event.facts.run_status == "queued":
        return
    for request in platform.store.each(Delivery, SLACK_REQUESTS.of(event.facts.run or "")):
        if request.status in ("pending", "delivered") and request.event != event.id:
            update = _delivery(event, "update", "slack", request.target, request.id)
            update.original, update.subscription = request.id, request.subscription
            update.principal, update.epoch = request.principal, request.epoch
            deliveries.enqueue(platform, update)
