"""Starts queued jobs within the concurrency limit, and notices when one has died."""

import random
from datetime import timedelta

from groundplan.adapters.compute import CannotStart, NoCapacity, Started
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Unreadable
from groundplan.domain.base.ids import now
from groundplan.domain.base.queued_tasks import SignalWorkflow
from groundplan.domain.jobs import ACTIVE_JOBS, Job
from groundplan.services import unreadable
from groundplan.services.jobs import queue, spare_runners
from groundplan.services.jobs.handler import JobHandler, JobHandlers
from groundplan.services.platform import Platform

# The runner sends a heartbeat every 10 s.
_SUSPECT_AFTER = timedelta(seconds=45)


def claim_code(platform: Platform, job: Job) -> str:
    """Derived, so that a step that is delivered twice starts the same job with the same code."""
    return platform.keyring.signature("claim", job.id, job.queued_at)


@retried
def drive(platform: Platform, handler: JobHandler, job_id: str, cancelled: bool = False) -> Job:
    """Starts the job if a slot is free, or looks whether its runner still lives.

    It may be called any number of times: a job is started once, and never beyond `max_jobs`.
    """
    job = platform.store.must(Job, job_id)
    if job.status == "queued" and (job.retry_at is None or job.retry_at <= now()):
        _take_slot(platform, job)
    if job.status == "starting" and job.compute_id is None:
        if not spare_runners.take_one(platform, job):
            _start(platform, handler, job)
    elif job.status in ("starting", "running"):
        if cancelled and job.stop_at is None:
            job.stop_at = now() + timedelta(seconds=platform.deployment.cancel_seconds)
            platform.store.save(job)
        _watch(
            platform, handler, job, suspect=job.died_at is not None or now() - job.seen_at > _SUSPECT_AFTER
        )
    return job


def why_waiting(platform: Platform, job: Job) -> str | None:
    if job.status != "queued":
        return None
    if job.refusal and job.retry_at and job.retry_at > now():
        attempts = f"attempt {job.attempt} of {platform.deployment.start_attempts}"
        what = "to start again" if job.restarts else "for quota"
        return f"Waiting {what}, after {attempts}. {job.refusal}"
    return f"Waiting for a free runner. At most {platform.deployment.max_jobs} can work at once."


def _take_slot(platform: Platform, job: Job) -> None:
    most = platform.deployment.max_jobs
    skipped: list[Unreadable] = []
    taken = {active.slot for active in platform.store.skipping(skipped.append).each(Job, ACTIVE_JOBS)}
    free = set(range(most)) - taken
    # A job that cannot be read holds one of these slots. Choosing that one loses its claim, and is retried.
    if len(free) > len(skipped):
        job.take_slot(random.choice(list(free)))
        with platform.store.transaction() as transaction:
            transaction.put(job)
            if len(free) > 1:
                transaction.afterwards(lambda: queue.signal_next(platform))


def _start(platform: Platform, handler: JobHandler, job: Job) -> None:
    variables = {
        "GROUNDPLAN_API_URL": platform.deployment.api_url,
        "GROUNDPLAN_JOB": job.id,
        "GROUNDPLAN_CLAIM_CODE": claim_code(platform, job),
    }
    try:
        started = platform.compute.start(variables, once=f"{job.id}-{job.attempt}")
    except CannotStart as refusal:
        handler.lose(platform, job, f"The job could not be started. {refusal}")
    except NoCapacity as refusal:
        _put_back(platform, handler, job, str(refusal))
    else:
        _note_compute(platform, job.id, started)


@retried
def _note_compute(platform: Platform, job_id: str, started: Started) -> None:
    """The runner may have claimed the job in the meantime, and may not know its own id."""
    job = platform.store.must(Job, job_id)
    if job.status in ("starting", "running") and (job.compute_id is None or job.minutes != started.minutes):
        job.compute_id = job.compute_id or started.id
        job.minutes = started.minutes
        platform.store.save(job)


def _put_back(platform: Platform, handler: JobHandler, job: Job, refusal: str) -> None:
    pause = job.put_back(refusal)
    if job.attempt >= platform.deployment.start_attempts:
        cause = f"The job found no room in {job.attempt} attempts. {refusal.rstrip('.')}. Raise that quota."
        handler.lose(platform, job, cause)
        return
    _queue_again(platform, job, pause)


def _queue_again(platform: Platform, job: Job, pause: int) -> None:
    with platform.store.transaction() as transaction:
        transaction.put(job)
        transaction.afterwards(lambda: platform.task_queue.send(SignalWorkflow(id=job.driver), pause + 1))


def _watch(platform: Platform, handler: JobHandler, job: Job, suspect: bool) -> None:
    """Only the compute service can declare a runner dead. A silent one may still be applying."""
    reason = job.reason_to_stop()
    if job.compute_id is None:
        if job.is_hung:
            handler.lose(platform, job, "The runner fell silent.")
    elif (suspect or reason) and (death := platform.compute.death(job.compute_id)):
        if job.may_restart:
            _queue_again(platform, job, job.restart(f"The runner died before it began: {death.cause}."))
            return
        job.died_at = death.at or now()
        if job.stopped_because:
            handler.lose(platform, job, f"The runner was stopped because {job.stopped_because}.")
        else:
            handler.lose(platform, job, f"The runner died: {death.cause}.")
    elif reason:
        if job.stopped_because is None:
            job.stopped_because = reason
            platform.store.save(job)
        platform.compute.stop(job.compute_id)


@retried
def compute_ended(platform: Platform, handlers: JobHandlers, compute_id: str) -> None:
    """CodeBuild or ECS says that something stopped. Events can be wrong or late, so it is asked again."""
    for job in unreadable.skipped(platform).each(Job, ACTIVE_JOBS):
        # CodeBuild's events carry the build's ARN, which ends in its id.
        if job.compute_id and compute_id.endswith(job.compute_id):
            _watch(platform, handlers[job.kind], job, suspect=True)


@retried
def give_up(platform: Platform, handler: JobHandler, job_id: str, cause: str) -> None:
    """A runner that is still heard from is left to report."""
    job = platform.store.must(Job, job_id)
    if job.status != "ended" and (job.status != "running" or job.is_hung):
        handler.lose(platform, job, cause)
