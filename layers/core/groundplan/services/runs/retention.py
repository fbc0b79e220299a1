"""Erases the logs and plans of runs that ended long ago, if the deployment sets `plan_and_log_days`.

A lifecycle rule cannot do this: the same prefix holds versions' sources and the lists of current objects, and
a file's age does not tell whether its run has ended. The audit log is the one list that has every run, also
of deleted resources, in the order in which they ended. So the sweep walks along it.
"""

from datetime import timedelta

from groundplan.adapters.store import Span, retried
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Unreadable
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.events.event import AUDIT, PREFIX, Event
from groundplan.domain.forecasts.forecast import FORECASTS, Forecast
from groundplan.domain.graph.applied_objects import Apply
from groundplan.domain.operations import SWEEP, Pulse
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import ENDED, Run
from groundplan.services import unreadable
from groundplan.services.graph import applied_objects
from groundplan.services.jobs import expired_plans, logs
from groundplan.services.platform import Platform

_EVENTS_AT_ONCE = 500


def erase_expired(platform: Platform, deadline: Deadline) -> None:
    if (days := platform.deployment.plan_and_log_days) is None:
        return
    reached = (platform.store.get(Pulse, SWEEP) or Pulse()).retention_reached
    # A space sorts before anything that could follow, so this passes over just the position itself.
    span = Span(low=reached and f"{reached} ", high=sortable(now() - timedelta(days=days)))
    page = unreadable.skipped(platform).page(Event, AUDIT, _EVENTS_AT_ONCE, None, span)
    for event, position in deadline.limit(zip(page.items, page.positions, strict=True)):
        try:
            if run_id := _run_ended_by(event):
                _erase(platform, platform.store.must(Run, run_id), days)
            elif event.type == f"{PREFIX}batch.ended":
                _erase_forecasts(platform, event.facts.batch or "", days)
        except Unreadable as failure:
            unreadable.set_aside(platform, failure)
        reached = position
    if page.items:
        _remember(platform, reached)


def _run_ended_by(event: Event) -> str | None:
    ends_run = event.type == f"{PREFIX}run.status_changed" and event.changes["status"].after in ENDED
    return event.facts.run if ends_run else None


def _erase(platform: Platform, run: Run, days: float) -> None:
    why = f"expired, {days:g} days after its run ended (the deployment's setting plan_and_log_days)."
    logs.expire(platform, run.logs(with_debug=True), f"This log has {why}\n")
    # An adoption's verdict is worked out from this plan whenever it is read.
    if run.action == "provision" and platform.store.must(Resource, run.resource).adopted:
        return
    # What an apply left is worked out from its plan when first needed, so that must have happened.
    for apply in platform.store.many(Apply, run.tasks):
        applied_objects.held(platform, apply)
    for plan in filter(None, (run.plan, *run.earlier_plans)):
        expired_plans.expire(platform, plan, f"This plan's changes have {why} Its summary and graph remain.")


def _erase_forecasts(platform: Platform, batch: str, days: float) -> None:
    why = f"expired, {days:g} days after its batch ended (the deployment's setting plan_and_log_days)."
    for forecast in platform.store.each(Forecast, FORECASTS.of(batch)):
        if forecast.job:
            logs.expire(platform, [forecast.job], f"This log has {why}\n")
        if forecast.plan:
            expired_plans.expire(platform, forecast.plan, f"This forecast's changes have {why}")


@retried
def _remember(platform: Platform, position: str) -> None:
    pulse = platform.store.get(Pulse, SWEEP) or Pulse()
    pulse.retention_reached = position
    platform.store.save(pulse)
