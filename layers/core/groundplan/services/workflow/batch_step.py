"""A batch as the state machine sees it.

Each move is one transaction that also writes the batch, so two executions cannot both make it.
"""

import time
from contextlib import suppress
from typing import Literal

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Forbidden, NotFound
from groundplan.domain.batches.batch import MOST_OPEN, Batch, BatchStatus, Forecasting
from groundplan.domain.batches.member import CHANGED, FAILED, OPEN, QUEUED, SUCCEEDED, UNDER_WAY, Member
from groundplan.domain.events.event import FieldChange
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.batches import ending, queue, select_members, sync_member
from groundplan.services.batches.files import gather
from groundplan.services.batches.forecasts import schedule, votes
from groundplan.services.platform import Platform
from groundplan.services.runs import decisions

# A step has 60 s, and its last move may spend 15 of them on contention.
_SECONDS = 20

Next = Literal["again", "wait", "end"]


def step(platform: Platform, batch_id: str) -> Literal["wait", "end"]:
    stop = time.monotonic() + _SECONDS
    while (outcome := _move(platform, batch_id)) == "again":
        if time.monotonic() > stop:
            platform.workflow.signal(batch_id)
            return "wait"
    return outcome


def revive(platform: Platform, id: str) -> None:
    if not platform.store.must(Batch, id).ended:
        platform.workflow.revive(id)


@retried
def give_up(platform: Platform, batch_id: str, cause: str) -> None:
    """Its runs go on by themselves, and a resume catches up with them."""
    if not (batch := platform.store.must(Batch, batch_id)).ended:
        batch.error = cause
        ending.end(platform, batch, "stopped", gives_up=True)


@retried
def _move(platform: Platform, batch_id: str) -> Next:
    batch = platform.store.must(Batch, batch_id)
    if batch.ended:
        return "end"
    changed = platform.store.first(Member, CHANGED.of(batch.id))
    if changed and changed[0].behind:
        sync_member.catch_up(platform, batch, changed[0])
    elif changed:
        queue.release(platform, batch, changed[0])
    elif batch.status == "cancelling":
        return _wind_down(platform, batch)
    elif _is_reprieved(platform, batch):
        batch.cancel(SYSTEM)
        platform.store.save(batch, batch.event("batch.cancel_requested", SYSTEM))
    elif batch.gathering and batch.file:
        gather.gather(platform, batch, batch.gathering)
    elif batch.gathering:
        select_members.gather(platform, batch, batch.gathering)
    elif batch.reopening:
        select_members.reopen(platform, batch, batch.reopening)
    elif batch.forecast and not (batch.file and batch.file.is_faulty):
        return _follow_forecast(platform, batch, batch.forecast)
    else:
        return _advance(platform, batch)
    return "again"


def _is_reprieved(platform: Platform, batch: Batch) -> bool:
    """An expiry started it, and has been extended or removed since, or its resource protected."""
    if not (batch.expired_at and batch.root):
        return False
    root = platform.store.must(Resource, batch.root)
    return root.protected or root.expires_at != batch.expired_at


def _follow_forecast(platform: Platform, batch: Batch, progress: Forecasting) -> Next:
    if progress.digest is None:
        return schedule.advance(platform, batch, progress)
    if batch.is_undecided and votes.keep_time(platform, batch, progress):
        return "again"
    if progress.stage == "waiting":
        return "wait"
    # A role, a setting or an edit can end a member's wait too. The sweep notices that, when all else rests.
    is_resting = not (batch.count("in_progress") or platform.store.ids(QUEUED.of(batch.id), 1))
    if batch.is_held and (progress.recount or is_resting) and votes.release_held(platform, batch, progress):
        return "again"
    return _advance(platform, batch)


def _advance(platform: Platform, batch: Batch) -> Next:
    queued = _queued(platform, batch, 1)
    if queued and _has_its_wave_come(batch, queued[0]):
        # Most members need a run, and a move starts only one. So a page is read only after one that did not.
        if not queue.take(platform, batch, queued):
            page = _queued(platform, batch, queue.AT_ONCE)
            if page and _has_its_wave_come(batch, page[0]):
                queue.take(platform, batch, page)
        return "again"
    if batch.count(*OPEN) or batch.is_held:
        if not batch.count("in_progress") and batch.status != "approval_pending":
            batch.move_to("approval_pending")
            platform.store.save(batch)
        return "wait"
    if queued and not batch.count(*FAILED):
        changes = {"wave": FieldChange(before=batch.wave or None, after=queued[0].rank)}
        batch.wave = queued[0].rank
        platform.store.save(batch, batch.event("batch.wave_started", SYSTEM, changes))
        return "again"
    return _end(platform, batch, "done" if batch.count(*SUCCEEDED) == batch.size else "stopped")


def _queued(platform: Platform, batch: Batch, most: int) -> list[Member]:
    return platform.store.first(Member, QUEUED.of(batch.id), most) if batch.has_room else []


def _has_its_wave_come(batch: Batch, member: Member) -> bool:
    return batch.kind != "upgrade" or member.rank <= batch.wave


def _wind_down(platform: Platform, batch: Batch) -> Next:
    if batch.forecast and schedule.abandon(platform, batch):
        return "again"
    if not batch.count(*OPEN):
        return _end(platform, batch, "cancelled")
    assert batch.cancelled_by
    caller = access.acting_as(platform, batch.cancelled_by, batch.cancellers_limit)
    stop = time.monotonic() + _SECONDS / 2
    members = platform.store.first(Member, UNDER_WAY.of(batch.id), MOST_OPEN)
    runs = platform.store.many(Run, (member.run for member in members if member.run))
    for member in members:
        run = runs[member.run or ""]
        if time.monotonic() > stop:
            return "again"
        if run.batch != batch.id:
            member.behind = False
            batch.move(member, "cancelled", "Its run goes on, since this batch did not start it.")
            platform.store.save(batch, member)
            return "again"
        if not (run.ended or run.cancel_requested_by):
            # A run that the canceller may not cancel is left to end by itself.
            with suppress(Conflict, Forbidden, NotFound):
                decisions.cancel(platform, caller, run.id, f"its {batch.kind} was cancelled.")
    return "wait"


def _end(platform: Platform, batch: Batch, status: BatchStatus) -> Next:
    ending.end(platform, batch, status)
    return "end"
