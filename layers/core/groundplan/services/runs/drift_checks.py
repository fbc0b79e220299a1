"""Scheduled drift checks. The sweep reads only the resources whose turn has come."""

import logging

from groundplan.adapters.store import Span, Transaction, retried
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.ids import now
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.jobs import ACTIVE_JOBS, QUEUED_JOBS
from groundplan.domain.resources.drift import DriftPass, DriftSchedule, rota_position
from groundplan.domain.resources.listings import DRIFT_ROTA
from groundplan.domain.resources.resource import Resource
from groundplan.services import access, unreadable
from groundplan.services.platform import Platform
from groundplan.services.runs import start
from groundplan.wire.runs import NewRun

_MOST_AT_ONCE = 100

_log = logging.getLogger("groundplan")


def start_due(platform: Platform, deadline: Deadline) -> None:
    for _ in deadline.limit(range(_MOST_AT_ONCE)):
        if not _advance(platform):
            return


@retried
def _advance(platform: Platform) -> bool:
    """Deals with the next resource, in one transaction with the pass. False when there is no more to do."""
    schedule, walk = access.organization(platform).drift, platform.store.get(DriftPass, DriftPass().id)
    if not schedule.enabled:
        if walk:
            with platform.store.transaction() as transaction:
                transaction.delete(walk)
        return False
    if walk is None:
        platform.store.save(DriftPass())
        return False
    if not _has_room(platform):
        return False
    share = walk.share_due(schedule, now())
    # A space sorts before anything that could follow, so this passes over just the position itself.
    span = Span(low=walk.reached and f"{walk.reached} ", high=rota_position(share))
    page = unreadable.skipped(platform).page(Resource, DRIFT_ROTA, 1, None, span)
    with platform.store.transaction() as transaction:
        if not page.items:
            if share == 1:
                walk.began_at, walk.reached = now(), ""
                transaction.put(walk)
            return False
        walk.reached = page.positions[0]
        transaction.put(walk)
        if _needs_check(resource := page.items[0], schedule):
            _start_check(platform, transaction, resource)
    return True


def _start_check(platform: Platform, transaction: Transaction, resource: Resource) -> None:
    """One resource that cannot be checked must not hold up all that come after it."""
    try:
        lineage = access.lineages(platform, [resource])[resource.id]
        caller, new = access.acting_as(platform, SYSTEM), NewRun(action="check_drift")
        run = start.begin(platform, transaction, caller, lineage, new, speculative=True)
    except Exception as failure:
        unreadable.set_aside(platform, failure)
        _log.exception("The drift check of %s could not be started", resource.id)
    else:
        run.follows = resource.last_run


def _has_room(platform: Platform) -> bool:
    """Half of the runners stay free for people."""
    share = max(platform.deployment.max_jobs // 2, 1)
    return sum(len(platform.store.ids(jobs, share)) for jobs in (QUEUED_JOBS, ACTIVE_JOBS)) < share


def _needs_check(resource: Resource, schedule: DriftSchedule) -> bool:
    checked = resource.drift_checked_at
    fresh = checked is not None and now() - checked < schedule.period / 2
    return not (fresh or resource.run or resource.rescued_task or resource.used is None)
