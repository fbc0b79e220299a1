"""Asking for a forecast's approval: one request for each approver, however many members they own."""

from typing import NamedTuple

from groundplan.domain.batches.batch import Batch
from groundplan.domain.events.event import PREFIX, Event
from groundplan.domain.forecasts.ballot import Tally
from groundplan.domain.forecasts.forecast import expiry
from groundplan.domain.forecasts.standing import Standing as ForecastStanding
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.notifications import forecast_requests
from groundplan.domain.notifications.approval_requests import Standing
from groundplan.domain.notifications.notices import Notice
from groundplan.services import access
from groundplan.services.batches.forecasts import votes
from groundplan.services.notifications import deliveries, freeze_notes, recipients
from groundplan.services.platform import Platform

# A channel or mailbox that is told of waiting plans is told of waiting forecasts too.
_SUBSCRIBED_AS = {
    PREFIX + "forecast.ready": PREFIX + "approval.requested",
    PREFIX + "forecast.reminded": PREFIX + "approval.reminded",
}


class Request(NamedTuple):
    notice: Notice
    standing: Standing
    whole: ForecastStanding
    # The members that it shows.
    shown: list[Tally]


def ask_approvers(platform: Platform, event: Event) -> None:
    batch = platform.store.must(Batch, event.facts.batch or "")
    if not (batch.is_undecided and (waiting := votes.standing(platform, batch).waiting)):
        return
    organization = access.organization(platform)
    for person in recipients.owners(platform, (each.lineage for each in waiting), organization):
        caller = Caller(person, organization)
        if theirs := [each for each in waiting if not each.obstacle(caller, "approve")]:
            recipients.ask(
                platform, event, person, max(expiry(each.ballot.ready_at, each.rules) for each in theirs)
            )
    scopes = {id for each in waiting for id in (each.lineage.resource.id, *each.lineage.resource.ancestors)}
    for subscription in recipients.listening(platform, sorted(scopes)):
        if subscription.channel != "webhook" and subscription.wants(event, _SUBSCRIBED_AS[event.type]):
            delivery = recipients.delivery_of(
                event, "request", subscription.channel, subscription.target, f"{subscription.id} request"
            )
            delivery.subscription = subscription.id
            delivery.principal = subscription.principal
            deliveries.enqueue(platform, delivery)


def request(platform: Platform, batch_id: str, reader: Caller, scope: str = ORGANIZATION) -> Request:
    """It shows the members that the reader may read, and of a subscription only those in its scope."""
    batch = platform.store.must(Batch, batch_id)
    ballot = votes.ballot_of(platform, batch)
    assert ballot is not None
    whole = votes.standing(platform, batch, ballot)
    shown = [
        each
        for each in whole.tallies.values()
        if each.lineage.role(reader)
        and scope in (ORGANIZATION, each.lineage.resource.id, *each.lineage.resource.ancestors)
    ]
    notice = forecast_requests.request(batch, ballot.digest, shown, len(whole.tallies) - len(shown))
    standing = forecast_requests.standing(batch, ballot, shown)
    if standing.stage == "waiting":
        changing = (each.lineage for each in shown if each.forecast.may_change)
        freeze_notes.add(notice, platform, changing, ballot.freeze_overrides)
    return Request(notice, standing, whole, shown)
