"""Starts queued jobs within the concurrency limit, and notices when one has died."""

import random
from datetime import timedelta

from groundplan.adapters.compute import CannotStart, NoCapacity, Started
from groundplan.adapters.store import retried
from groundplan.domain.base import limits
from groundplan.domain.base.ids import now
from groundplan.domain.base.queued_tasks import SignalWorkflow
from groundplan.domain.jobs import ACTIVE_JOBS, Job
from groundplan.services.jobs import queue
from groundplan.services.jobs.handler import JobHandler, JobHandlers
from groundplan.services.platform import Platform

# The runner sends a heartbeat every 10 s.
_SUSPECT_AFTER = timedelta(seconds=45)
# A job that its compute service calls alive is stopped after this much silence.
_HUNG_AFTER = timedelta(minutes=30)
_LONGEST_TASK = timedelta(seconds=limits.APPLY_SECONDS, minutes=15)
_LONGEST_PAUSE_SECONDS = 300


def claim_code(platform: Platform, job: Job) -> str:
    """Derived, so that a step that is delivered twice starts the same job with the same code."""
    return platform.keyring.sign("claim", job.id)


@retried
def drive(platform: Platform, handler: JobHandler, job_id: str, cancelled: bool = False) -> Job:
    """Does what the job needs next."""
    job = platform.store.must(Job, job_id)
    if job.status == "queued" and (job.retry_at is None or job.retry_at <= now()):
        _take_slot(platform, job)
    if job.status == "starting" and job.compute_id is None:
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
        return f"Waiting for quota, after {attempts}. {job.refusal}"
    return f"Waiting for a free runner. At most {platform.deployment.max_jobs} can work at once."


def _take_slot(platform: Platform, job: Job) -> None:
    most = platform.deployment.max_jobs
    free = set(range(most)) - {active.slot for active in platform.store.each(Job, ACTIVE_JOBS)}
    if free:
        job.status, job.slot, job.seen_at = "starting", random.choice(list(free)), now()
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
        job.compute_id, job.minutes = job.compute_id or started.id, started.minutes
        platform.store.save(job)


def _put_back(platform: Platform, handler: JobHandler, job: Job, refusal: str) -> None:
    job.attempt += 1
    if job.attempt >= platform.deployment.start_attempts:
        cause = f"The job found no room in {job.attempt} attempts. {refusal.rstrip('.')}. Raise that quota."
        handler.lose(platform, job, cause)
        return
    pause = min(2 ** (job.attempt - 1), _LONGEST_PAUSE_SECONDS)
    job.status, job.slot = "queued", None
    job.refusal, job.retry_at = refusal, now() + timedelta(seconds=pause)
    with platform.store.transaction() as transaction:
        transaction.put(job)
        transaction.afterwards(lambda: platform.task_queue.send(SignalWorkflow(id=job.driver), pause + 1))


def _reason_to_stop(job: Job) -> str | None:
    if job.stop_at and job.stop_at <= now():
        return "it went on after the cancel"
    if job.task_started_at and now() - job.task_started_at > _LONGEST_TASK:
        return "it went on past the time limit"
    if now() - job.seen_at > _HUNG_AFTER:
        minutes = _HUNG_AFTER.seconds // 60
        if job.status == "starting":
            # CodeBuild accepts builds beyond its quota, and keeps them in a queue of its own.
            return (
                f"it had not begun after {minutes} minutes. Raise the quota of concurrent builds or lower "
                "max_jobs, and check that the runner's network reaches the API"
            )
        return f"it had been silent for {minutes} minutes"
    return None


def _watch(platform: Platform, handler: JobHandler, job: Job, suspect: bool) -> None:
    reason = _reason_to_stop(job)
    if job.compute_id is None:
        if now() - job.seen_at > _HUNG_AFTER:
            handler.lose(platform, job, "The runner fell silent.")
    elif (suspect or reason) and (death := platform.compute.death(job.compute_id)):
        job.died_at = death.at or now()
        cause = (
            f"was stopped because {job.stopped_because}" if job.stopped_because else f"died: {death.cause}"
        )
        handler.lose(platform, job, f"The runner {cause}.")
    elif reason:
        if job.stopped_because is None:
            job.stopped_because = reason
            platform.store.save(job)
        platform.compute.stop(job.compute_id)


@retried
def compute_ended(platform: Platform, handlers: JobHandlers, compute_id: str) -> None:
    """CodeBuild or ECS says that something stopped. Events can be wrong or late, so it is asked again."""
    for job in platform.store.each(Job, ACTIVE_JOBS):
        # CodeBuild's events carry the build's ARN, which ends in its id.
        if job.compute_id and compute_id.endswith(job.compute_id):
            _watch(platform, handlers[job.kind], job, suspect=True)


@retried
def give_up(platform: Platform, handler: JobHandler, job_id: str, cause: str) -> None:
    """A runner that is still heard from is left to report."""
    job = platform.store.must(Job, job_id)
    if job.status != "ended" and (job.status != "running" or now() - job.seen_at > _HUNG_AFTER):
        handler.lose(platform, job, cause)
