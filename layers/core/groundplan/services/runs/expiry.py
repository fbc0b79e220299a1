"""Warns that a resource's time is running out, then asks for its destruction as anyone else would."""

import logging
from datetime import UTC, datetime, timedelta

from groundplan.adapters.store import Span, Transaction, retried
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.events.event import FieldChange, resource_event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import EXPIRING
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import access, unreadable
from groundplan.services.platform import Platform
from groundplan.services.runs import start
from groundplan.services.transitions import RunChange
from groundplan.wire.runs import NewRun

_MOST_AT_ONCE = 100
_LONGEST_PAUSE = timedelta(hours=1)
_LONGEST_BETWEEN_RUNS = timedelta(days=1)

_log = logging.getLogger("groundplan")


def start_due(platform: Platform, deadline: Deadline) -> None:
    due = Span(high=sortable(now()))
    for resource in deadline.limit(
        unreadable.skipped(platform).first(Resource, EXPIRING, _MOST_AT_ONCE, due)
    ):
        try:
            _attend(platform, resource.id)
        except Exception as failure:
            unreadable.set_aside(platform, failure)
            _log.exception("The expiry of %s could not be attended to", resource.id)


@retried
def _attend(platform: Platform, id: str) -> None:
    """Warns once, then starts the destroy. One that a person has rejected or cancelled is not asked again."""
    lineage = access.load(platform, id, history=True)
    resource = lineage.resource
    due, end = resource.expiry_due_at, resource.expires_at
    if resource.deleted or due is None or end is None or due > now():
        return
    when = resource.model_dump(mode="json", include={"expires_at"})["expires_at"]
    with platform.store.transaction() as transaction:
        transaction.put(resource)
        if due < end:
            resource.expiry_due_at = end
            changes = {"expires_at": FieldChange(before=when, after=when)}
            transaction.put(resource_event(resource, "resource.expiring", SYSTEM, changes))
            return
        # What has been in the way for long is looked at less often.
        resource.expiry_due_at = now() + min((now() - end) / 4, _LONGEST_PAUSE)
        earlier = platform.store.must(Run, resource.expiry.run) if resource.expiry.run else None
        if earlier is None or _may_ask_again(resource, earlier):
            _destroy(platform, transaction, lineage, when)
        elif _was_declined(earlier):
            resource.expiry_due_at = None


def _was_declined(run: Run) -> bool:
    return run.status == "rejected" or (run.ended and run.cancel_requested_by is not None)


def _may_ask_again(resource: Resource, run: Run) -> bool:
    """After a destroy that failed, or that nobody decided on. The pause doubles each time."""
    if not run.ended or _was_declined(run) or resource.expires_at is None:
        return False
    ended = run.steps[-1].at
    return now() - ended >= min(ended - resource.expires_at, _LONGEST_BETWEEN_RUNS)


def _destroy(platform: Platform, transaction: Transaction, lineage: Lineage, when: str) -> None:
    resource = lineage.resource
    if resource.run is None and not resource.holds_infrastructure:
        resource.expire_at(None)
        changes = {"expires_at": FieldChange(before=when)}
        reason = "There was nothing to destroy."
        transaction.put(resource_event(resource, "resource.expired", SYSTEM, changes, reason=reason))
        return
    moment = datetime.fromisoformat(when).astimezone(UTC)
    new = NewRun(action="destroy", reason=f"It expired at {moment:%Y-%m-%d %H:%M} UTC. Extend it to keep it.")
    try:
        run = start.begin(platform, transaction, access.acting_as(platform, SYSTEM), lineage, new)
    except (Conflict, Invalid) as refusal:
        if refusal.code not in ("run_in_progress", resource.expiry.obstacle):
            resource.expiry.obstacle = refusal.code
            type: EventType = "resource.expiry_blocked"
            error = refusal.shared_detail
            transaction.put(resource_event(resource, type, SYSTEM, outcome="refused", error=error))
        return
    # Otherwise an admin could get round the second pair of eyes by setting an early expiry.
    run.requesters = sorted({SYSTEM, resource.expiry.author or SYSTEM})
    resource.expiry.run = run.id
    resource.expiry.obstacle = None
    change = RunChange(platform, transaction, run, resource)
    change.emit("resource.expired")
    change.save()
