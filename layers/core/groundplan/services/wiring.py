"""Which function handles what, for everything that happens without a user's request.

Each of these functions may be called twice for one cause, so each is idempotent. This module imports nearly
all services, so the API's ordinary routes must not import it: their cold start would pay for it.
"""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import assert_never

from groundplan.domain.base import queued_tasks as tasks
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.batches.batch import Batch
from groundplan.domain.events.event import PREFIX, Event
from groundplan.domain.events.types import EventType
from groundplan.domain.jobs import Job
from groundplan.domain.runs.run import Run
from groundplan.services import expiry
from groundplan.services.batches.files import file
from groundplan.services.batches.forecasts import forecast_job
from groundplan.services.batches.forecasts import votes as forecast_votes
from groundplan.services.events import publish
from groundplan.services.graph import cloud_id_index
from groundplan.services.jobs.handler import JobHandlers
from groundplan.services.moves import follow
from groundplan.services.notifications import (
    deliveries,
    delivery_queue,
    forecast_requests,
    recipients,
    slack_actions,
    subscriptions,
)
from groundplan.services.operations import relisting, upkeep
from groundplan.services.platform import Platform
from groundplan.services.policies import trials
from groundplan.services.repositories import sync
from groundplan.services.resources import rule_effects, staleness
from groundplan.services.runs import drift_checks, holds, retention, run_job, votes
from groundplan.services.templates import import_job, tags_job, trial_versions, watch_checks, watch_imports
from groundplan.services.workflow import batch_step, run_step, step
from groundplan.services.workflow.job_step import JobStep

_log = logging.getLogger("groundplan")

JOB_HANDLERS: JobHandlers = {
    "run": run_job,
    "import": import_job,
    "policy": trials,
    "tags": tags_job,
    "forecast": forecast_job,
}

DRIVERS: step.Drivers = {Run.KIND: run_step, Batch.KIND: batch_step, Job.KIND: JobStep(JOB_HANDLERS)}

# Each reacts to the events of one type, or with None to all events.
REACTIONS: list[tuple[EventType | None, Callable[[Platform, Event], None]]] = [
    (None, recipients.notify_subscribers),
    ("approval.requested", recipients.ask_approvers),
    ("approval.reminded", recipients.ask_approvers),
    ("approval.granted", recipients.update_slack_messages),
    ("approval.withdrawn", recipients.update_slack_messages),
    ("approval.quorum_changed", recipients.update_slack_messages),
    ("run.status_changed", recipients.update_slack_messages),
    ("run.status_changed", recipients.notify_requester),
    ("batch.ended", recipients.notify_batch_requester),
    ("forecast.ready", forecast_requests.ask_approvers),
    ("forecast.reminded", forecast_requests.ask_approvers),
    ("forecast.approved", recipients.update_slack_messages),
    ("forecast.rejected", recipients.update_slack_messages),
    ("forecast.expired", recipients.update_slack_messages),
    ("batch.ended", recipients.update_slack_messages),
    ("forecast.ready", sync.on_batch_event),
    ("forecast.approved", sync.on_batch_event),
    ("batch.resumed", sync.on_batch_event),
    ("batch.ended", sync.on_batch_event),
    ("version.imported", sync.on_job_end),
    ("policy.checked", sync.on_job_end),
    ("merge.approval_requested", recipients.notify_of_repository),
    ("merge.ended", recipients.notify_of_repository),
    ("repository.sync_failed", recipients.notify_of_repository),
    ("freeze.overridden", recipients.announce_override),
    ("freeze.deleted", holds.wake_held),
    ("resource.moved", holds.wake_held),
    ("resource.moved", relisting.on_move),
    ("resource.move_finished", relisting.on_move),
    ("resource.expiring", recipients.warn_of_expiry),
    ("template.watch_failed", recipients.notify_publishers),
    ("version.imported", watch_imports.on_version_change),
    ("version.deleted", watch_imports.on_version_change),
    ("principal.disabled", subscriptions.on_principal_disabled),
    ("resource.released", cloud_id_index.on_release),
    ("resource.updated", staleness.on_passed_down_change),
    ("resource.outputs_changed", staleness.on_passed_down_change),
    ("resource.outputs_changed", staleness.on_outputs_change),
    ("draft.merged", staleness.on_passed_down_change),
    ("resource.status_changed", staleness.on_status_change),
    ("integration.updated", staleness.on_integration_change),
    ("version.updated", rule_effects.on_version_change),
    ("settings.updated", votes.on_rights_change),
    ("settings.updated", forecast_votes.on_settings_change),
    ("grant.created", votes.on_rights_change),
    ("grant.deleted", votes.on_rights_change),
    ("principal.updated", votes.on_rights_change),
]

# A sweep ends before the next begins, so that sweeps do not pile up and take the account's Lambda slots.
_SWEEP_SECONDS = 50
# The sweep calls each of these once a minute, with its share of that time.
SCHEDULED_JOBS: list[Callable[[Platform, Deadline], None]] = [
    cloud_id_index.resume,
    follow.resume,
    relisting.resume,
    deliveries.wake_overdue,
    partial(step.sweep, drivers=DRIVERS),
    expiry.start_due,
    drift_checks.start_due,
    retention.erase_expired,
    trial_versions.remove_expired,
    watch_checks.start_due,
    sync.start_due,
]


def do_queued_task(platform: Platform, task: tasks.QueuedTask) -> None:
    match task:
        case tasks.SignalWorkflow():
            platform.workflow.signal(task.id)
        case tasks.EraseUnstartedFile():
            file.erase_if_unstarted(platform, task.batch)
        case tasks.ReviveBatch():
            batch_step.revive(platform, task.id)
        case tasks.IndexApply():
            cloud_id_index.index_apply(platform, task.task)
        case tasks.UnindexResource():
            cloud_id_index.reindex(platform, task.resource, task.start)
        case tasks.MarkStaleBelow():
            staleness.mark_stale_below(platform, task.resource, task.cursor)
        case tasks.MarkStaleReferrers():
            staleness.mark_stale_referrers(platform, task.source, task.cursor)
        case tasks.MarkStaleUsers():
            staleness.mark_stale_users(platform, task.integration, task.cursor)
        case tasks.FollowRules():
            rule_effects.follow(platform, task.template, task.version, task.cursor)
        case tasks.FollowMove():
            follow.step(platform, task.resource)
        case tasks.Relist(anew=True):
            relisting.begin_backfill(platform)
        case tasks.Relist():
            relisting.go_on(platform, task.id)
        case tasks.RecountVotes():
            votes.recount_waiting(platform, task.cursor)
        case tasks.SendDeliveries():
            delivery_queue.deliver(platform, task.lane)
        case tasks.DecideSlackClick():
            slack_actions.decide(platform, task)
        case tasks.ReactAgain():
            react(platform, task.type, task.event_id)
        case tasks.Republish():
            publish.republish(platform, task.since, task.until, task.cursor)
        case tasks.PublishEvent():
            publish.publish_one(platform, task.event_id)
        case tasks.CheckWatch():
            watch_checks.check(platform, task.template)
        case tasks.PublishTags():
            watch_imports.publish(platform, task.template)
        case tasks.SyncRepository():
            sync.run(platform, task.repository)
        case _:
            assert_never(task)


def react(platform: Platform, type: str, event_id: str) -> None:
    """Acts on the stored event, so whoever else may put events on the bus can forge nothing."""
    event = platform.store.get(Event, event_id)
    if event is None or event.type != type:
        return
    wanted = (None, type.removeprefix(PREFIX))
    _call_all(partial(reaction, platform, event) for trigger, reaction in REACTIONS if trigger in wanted)


def run_scheduled_jobs(platform: Platform) -> None:
    deadline = Deadline(_SWEEP_SECONDS)
    jobs = enumerate(SCHEDULED_JOBS)
    try:
        _call_all(partial(job, platform, deadline.share(len(SCHEDULED_JOBS) - done)) for done, job in jobs)
    finally:
        upkeep.beat(platform)


def _call_all(calls: Iterable[partial[None]]) -> None:
    """A failure stops no other call. It is raised at the end, so that the cause is delivered again."""
    failures = []
    for call in calls:
        try:
            call()
        except Exception as failure:
            _log.exception("%r failed", call.func)
            failures.append(failure)
    if failures:
        raise failures[0]
