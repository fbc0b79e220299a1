"""Who is notified of an event: approvers, requesters, subscribers, and readers of earlier Slack messages."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from groundplan.adapters.store import Span
from groundplan.domain.batches.batch import Batch
from groundplan.domain.events.event import PREFIX, Event
from groundplan.domain.forecasts.ballot import Ballot
from groundplan.domain.freezes import Freeze
from groundplan.domain.identity.principals import MEMBERS, Caller, Organization, Principal
from groundplan.domain.identity.roles import ADMIN, ORGANIZATION, includes
from groundplan.domain.notifications import outcomes
from groundplan.domain.notifications.deliveries import SLACK_REQUESTS, Delivery, Medium, Purpose, delivery_id
from groundplan.domain.notifications.slack import APP, SlackApp
from groundplan.domain.notifications.subscriptions import LISTENING, Subscription
from groundplan.domain.resources import actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.templates.template import Template
from groundplan.services import access, unreadable
from groundplan.services.events import audit
from groundplan.services.notifications import deliveries
from groundplan.services.platform import Platform
from groundplan.services.runs import votes

REMINDERS = (PREFIX + "approval.reminded", PREFIX + "forecast.reminded")
_REQUESTS = (PREFIX + "approval.requested", PREFIX + "approval.reminded")


def may_approve(lineage: Lineage, caller: Caller) -> bool:
    role = actions.TRANSITIONS["approve"].role
    return lineage.allows(caller, role) and not actions.decider_obstacle(lineage, caller, "approve")


def approvers(platform: Platform, lineage: Lineage, organization: Organization) -> list[Principal]:
    """All who may approve the waiting plan now, whether they are owners by name or through a group."""
    found = owners(platform, [lineage], organization)
    return [each for each in found if may_approve(lineage, Caller(each, organization))]


def owners(platform: Platform, lineages: Iterable[Lineage], organization: Organization) -> list[Principal]:
    """All who have been made an owner of one of these resources, or of anything above one."""
    scopes: list[Organization | Resource] = [organization]
    scopes += [each for lineage in lineages for each in (lineage.resource, *lineage.ancestors)]
    subjects = {subject for scope in scopes for subject, role in scope.grants.items() if role == "owner"}
    return _principals(platform, subjects)


def _principals(platform: Platform, subjects: set[str]) -> list[Principal]:
    """Those who are named, and the members of the groups that are."""
    found = unreadable.skipped(platform).many(Principal, _names(subjects, "principal:"))
    for group in _names(subjects, "group:"):
        found |= {
            member.id: member for member in unreadable.skipped(platform).each(Principal, MEMBERS.of(group))
        }
    return list(found.values())


def _names(subjects: set[str], prefix: str) -> list[str]:
    return [subject.removeprefix(prefix) for subject in sorted(subjects) if subject.startswith(prefix)]


def address(platform: Platform, principal: Principal, channel: Medium) -> str | None:
    """The principal's Slack user or mail address."""
    if channel == "slack":
        return principal.slack_user
    if principal.email:
        return principal.email
    # A local platform's admin finds mail in the outbox without having set an address.
    if platform.deployment.local and principal.id == ADMIN:
        return f"{ADMIN}@localhost"
    return None


def delivery_of(event: Event, purpose: Purpose, channel: Medium, target: str, cause: str) -> Delivery:
    return Delivery(
        id=delivery_id(channel, target, event.id, cause),
        purpose=purpose,
        channel=channel,
        target=target,
        event=event.id,
        type=event.type,
        run=event.facts.run,
        batch=None if event.facts.run else event.facts.batch,
        plan_digest=event.facts.plan_digest if event.facts.run else event.facts.forecast_digest,
        # Events arrive in any order. Deliveries that are queued together are sent in their events' order.
        due_at=event.time,
    )


def _channels(platform: Platform) -> list[Medium]:
    """The channels by which this platform can reach a person."""
    channels: list[Medium] = []
    if platform.deployment.mail_from:
        channels.append("email")
    if platform.store.get(SlackApp, APP):
        channels.append("slack")
    return channels


def warn_of_expiry(platform: Platform, event: Event) -> None:
    """Notifies the resource's creator and whoever set the expiry.

    Where no approval is needed, this is the only warning of the destroy.
    """
    resource = access.load(platform, event.resource or "", history=True).resource
    names = {resource.creator, resource.expiry.author or resource.creator}
    _notify(platform, event, names)


def notify_requester(platform: Platform, event: Event) -> None:
    if event.facts.run_status in ("queued", "planning", "approval_pending"):
        return
    run = platform.store.must(Run, event.facts.run or "")
    if outcomes.is_news(run, event):
        _notify(platform, event, {run.requester})


def notify_batch_requester(platform: Platform, event: Event) -> None:
    batch = platform.store.must(Batch, event.facts.batch or "")
    # A file that needed no run, like a dry run, has ended before its sender has looked away.
    is_slight = (
        batch.kind == "check" or batch.dry_run or (batch.file and batch.count("skipped") == batch.size)
    )
    if not is_slight and batch.cancelled_by != batch.requester:
        _notify(platform, event, {batch.requester})


def notify_publishers(platform: Platform, event: Event) -> None:
    if (template := platform.store.get(Template, event.facts.template or "")) is None:
        return
    organization = access.organization(platform)
    admins = {subject for subject, role in organization.grants.items() if includes(role, "admin")}
    people = (Caller(each, organization) for each in _principals(platform, {*admins, *template.grants}))
    _notify(platform, event, {each.name for each in people if template.may_be_published_by(each)})


def announce_override(platform: Platform, event: Event) -> None:
    """To the other owners of the organization and of the resource, and to whoever set the freeze."""
    if event.facts.run:
        overrides = platform.store.must(Run, event.facts.run).freeze_overrides
        lineages = [access.load(platform, event.resource or "", history=True)]
    else:
        overrides, lineages = platform.store.must(Ballot, event.facts.batch or "").freeze_overrides, []
    passed = platform.store.many(Freeze, (freeze.id for each in overrides for freeze in each.freezes))
    people = {each.id for each in owners(platform, lineages, access.organization(platform))}
    _notify(platform, event, (people | {each.creator for each in passed.values()}) - {event.actor})


def notify_of_repository(platform: Platform, event: Event) -> None:
    """Owners hear of a waiting merge and of a broken connection, and authors of a failed merge."""
    authors = set(event.facts.requesters or ())
    if event.type != PREFIX + "merge.ended":
        organization = access.organization(platform)
        people = {each.id for each in owners(platform, [], organization) if each.kind == "person"}
        _notify(platform, event, people if organization.approval.allow_self else people - authors)
    elif event.outcome == "failure":
        _notify(platform, event, authors)


def _notify(platform: Platform, event: Event, names: set[str]) -> None:
    for person in unreadable.skipped(platform).many(Principal, names).values():
        for channel in _channels(platform):
            if target := address(platform, person, channel):
                delivery = delivery_of(event, "event", channel, target, person.id)
                delivery.principal = person.id
                delivery.epoch = person.epoch
                deliveries.enqueue(platform, delivery)


def ask_approvers(platform: Platform, event: Event) -> None:
    """Queues one request for each approver and channel. An event that arrives twice asks nobody twice."""
    run = platform.store.must(Run, event.facts.run or "")
    if run.status != "approval_pending":
        return
    lineage = access.load(platform, run.resource, history=True)
    organization = access.organization(platform)
    votes.count(platform, run, lineage, organization)
    for approver in approvers(platform, lineage, organization):
        ask(platform, event, approver, run.expires_at)


def ask(platform: Platform, event: Event, approver: Principal, until: datetime | None) -> None:
    for channel in _channels(platform):
        if target := address(platform, approver, channel):
            delivery = delivery_of(event, "request", channel, target, approver.id)
            delivery.principal = approver.id
            delivery.epoch = approver.epoch
            if channel == "email":
                delivery.link_expires_at = until
            deliveries.enqueue(platform, delivery)


def listening(platform: Platform, scopes: Iterable[str | None]) -> Iterator[Subscription]:
    """The live subscriptions to the organization, or to one of these resources."""
    if not platform.store.ids(LISTENING, 1):
        return
    for scope in filter(None, (ORGANIZATION, *scopes)):
        yield from unreadable.skipped(platform).each(Subscription, LISTENING, Span(scope, f"{scope} "))


def may_read(platform: Platform, subscription: Subscription, event: Event) -> bool:
    subscriber = access.acting_as(platform, subscription.principal, subscription.limit)
    if subscriber.principal.epoch != subscription.epoch:
        return False
    return bool(audit.visible(platform, subscriber, [event]))


def notify_subscribers(platform: Platform, event: Event) -> None:
    for subscription in listening(platform, [event.resource, *event.ancestors]):
        # Sending checks the right again. Without this check, the delivery log would reveal the event.
        if subscription.wants(event) and may_read(platform, subscription, event):
            asks = event.type in _REQUESTS and subscription.channel != "webhook"
            purpose: Purpose = "request" if asks else "event"
            delivery = delivery_of(event, purpose, subscription.channel, subscription.target, subscription.id)
            delivery.subscription = subscription.id
            delivery.principal = subscription.principal
            deliveries.enqueue(platform, delivery)


def update_slack_messages(platform: Platform, event: Event) -> None:
    """Queues an update of each approval request that was posted to Slack for the event's run or batch."""
    if event.facts.run_status == "queued":
        return
    subject = event.facts.run or event.facts.batch or ""
    for request in unreadable.skipped(platform).each(Delivery, SLACK_REQUESTS.of(subject)):
        if request.status in ("pending", "delivered") and request.event != event.id:
            update = delivery_of(event, "update", "slack", request.target, request.id)
            update.original = request.id
            update.subscription = request.subscription
            update.principal = request.principal
            update.epoch = request.epoch
            deliveries.enqueue(platform, update)
