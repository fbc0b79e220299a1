"""Warns that a resource's time is running out, then asks for its destruction as anyone else would."""

import logging
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from groundplan.adapters.store import Span, Transaction, retried
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import FAILED, MEMBERS, Member
from groundplan.domain.events.event import FieldChange, resource_event
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import EXPIRING
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import access, unreadable
from groundplan.services.batches import start as batches
from groundplan.services.platform import Platform
from groundplan.services.runs import start
from groundplan.services.transitions import RunChange
from groundplan.wire.batches import NewBatch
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
        earlier = _earlier_attempt(platform, resource)
        if earlier and earlier.obstacle and not resource.protected:
            _announce_obstacle(transaction, resource, "descendant", earlier.obstacle)
        if earlier is None or _may_ask_again(end, earlier):
            _destroy(platform, transaction, lineage, when)
        elif earlier.succeeded:
            resource.expire_at(None)
            changes = {"expires_at": FieldChange(before=when)}
            transaction.put(resource_event(resource, "resource.updated", SYSTEM, changes))
        elif earlier.was_declined:
            resource.expiry_due_at = None


class _Attempt(NamedTuple):
    """The destroy that an expiry has started: a run, or for an abstract resource a cascade."""

    ended_at: datetime | None
    was_declined: bool
    succeeded: bool = False
    # Why a run of the cascade could not start.
    obstacle: str | None = None


def _earlier_attempt(platform: Platform, resource: Resource) -> _Attempt | None:
    if resource.expiry.run:
        run = platform.store.must(Run, resource.expiry.run)
        return _Attempt(run.steps[-1].at if run.ended else None, _was_declined(run))
    if resource.expiry.batch is None:
        return None
    batch = platform.store.must(Batch, resource.expiry.batch)
    if not batch.ended:
        return _Attempt(None, was_declined=False)
    members = list(platform.store.each(Member, MEMBERS.of(batch.id))) if batch.status != "done" else []
    runs = platform.store.many(Run, (each.run for each in members if each.run and each.status in FAILED))
    was_declined = batch.cancelled_by not in (None, SYSTEM) or any(map(_was_declined, runs.values()))
    obstacle = next((each.reason for each in members if each.status == "refused"), None)
    return _Attempt(batch.updated_at, was_declined, batch.status == "done", obstacle)


def _was_declined(run: Run) -> bool:
    return run.status == "rejected" or (run.ended and run.cancel_requested_by not in (None, SYSTEM))


def _may_ask_again(expired_at: datetime, attempt: _Attempt) -> bool:
    """After a destroy that failed, or that nobody decided on. The pause doubles each time."""
    if attempt.ended_at is None or attempt.was_declined or attempt.succeeded:
        return False
    return now() - attempt.ended_at >= min(attempt.ended_at - expired_at, _LONGEST_BETWEEN_RUNS)


def _destroy(platform: Platform, transaction: Transaction, lineage: Lineage, when: str) -> None:
    resource = lineage.resource
    if resource.run is None and not (
        resource.holds_infrastructure or (resource.abstract and resource.child_count)
    ):
        resource.expire_at(None)
        changes = {"expires_at": FieldChange(before=when)}
        reason = "There was nothing to destroy."
        transaction.put(resource_event(resource, "resource.expired", SYSTEM, changes, reason=reason))
        return
    moment = datetime.fromisoformat(when).astimezone(UTC)
    reason = f"It expired at {moment:%Y-%m-%d %H:%M} UTC. Extend it to keep it."
    if resource.abstract:
        reason = f"{resource.title} expired at {moment:%Y-%m-%d %H:%M} UTC. Extend that to keep this."
    try:
        if resource.abstract:
            _start_cascade(platform, transaction, resource, reason)
        else:
            _start_run(platform, transaction, lineage, reason)
    except (Conflict, Invalid) as refusal:
        if refusal.code != "run_in_progress":
            _announce_obstacle(transaction, resource, refusal.code, refusal.shared_detail)
        return
    # Only the new cascade can show whether a descendant is still in the way.
    if resource.expiry.obstacle != "descendant":
        resource.expiry.obstacle = None


def _announce_obstacle(transaction: Transaction, resource: Resource, code: str, error: str) -> None:
    if resource.expiry.obstacle != code:
        resource.expiry.obstacle = code
        transaction.put(
            resource_event(resource, "resource.expiry_blocked", SYSTEM, outcome="refused", error=error)
        )


def _start_run(platform: Platform, transaction: Transaction, lineage: Lineage, reason: str) -> None:
    resource, new = lineage.resource, NewRun(action="destroy", reason=reason)
    run = start.begin(platform, transaction, access.acting_as(platform, SYSTEM), lineage, new)
    # Otherwise an admin could get round the second pair of eyes by setting an early expiry.
    run.requesters = sorted({SYSTEM, resource.expiry.author or SYSTEM, *resource.expiry.co_authors})
    resource.expiry.run = run.id
    change = RunChange(platform, transaction, run, resource)
    change.emit("resource.expired")
    change.save()


def _start_cascade(platform: Platform, transaction: Transaction, resource: Resource, reason: str) -> None:
    new = NewBatch(action="destroy", root=resource.id, reason=reason)
    batch = batches.planned(platform, access.acting_as(platform, SYSTEM), new)
    batch.expired_at = resource.expires_at
    batch.expiry_author = resource.expiry.author
    batch.co_authors = resource.expiry.co_authors
    batches.begin(platform, transaction, batch)
    resource.expiry.batch = batch.id
    transaction.put(resource_event(resource, "resource.expired", SYSTEM, batch=batch.id))
