"""Lets the runner of a batch's job go on to the next job, since starting one takes tens of seconds on AWS.

Each job keeps its own record, slot, tokens and credentials. Only the build or task is the same.
"""

from groundplan.adapters.store.queries import Span
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.batches.batch import Batch
from groundplan.domain.jobs import ACTIVE_JOBS, QUEUED_JOBS, SPARE_RUNNERS, Job, Pool
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import unreadable
from groundplan.services.platform import Platform

# A script approves within this time, and a batch queues its next job. A person does not notice it.
PROMPT_SECONDS = 2
_LOOKED_AT = 3


def pool_of(run: Run, resource: Resource) -> Pool | None:
    """Code that nobody has reviewed, such as a pull request's, never shares a runner."""
    if run.batch is None or run.is_unreviewed:
        return None
    storage, _ = resource.state_place
    return Pool(batch=run.batch, integrations=run.snapshot.integration_names, storage=storage)


def take_one(platform: Platform, job: Job) -> bool:
    """Gives the job a spare runner of its pool, which claims it at its next call. False if there is none."""
    if job.pool is None:
        return False
    waiting = SPARE_RUNNERS.of(job.pool.key)
    for earlier in unreadable.skipped(platform).first(Job, waiting, _LOOKED_AT, _not_expired()):
        if earlier.compute_id and not platform.compute.death(earlier.compute_id):
            job.take_runner_of(earlier)
            platform.store.save(job, earlier)
            return True
    return False


def pause_or_dismiss(platform: Platform, job: Job) -> float | None:
    """When the ended job's runner should ask again. None if it is dismissed: no job can take it then."""
    if job.pool is None or job.spare_until is None:
        return None
    waited = (now() - job.seen_at).total_seconds()
    is_of_use = job.has_spare_runner and _has_jobs_to_come(platform, job.pool, waited)
    if is_of_use and (waited < PROMPT_SECONDS or not _is_in_the_way(platform)):
        return pause_after(waited)
    job.withdraw_offer()
    platform.store.save(job)
    return None


def pause_after(waited: float) -> float:
    """A runner that has waited longer asks less often."""
    return min(max(waited / 4, 0.05), PROMPT_SECONDS)


def _has_jobs_to_come(platform: Platform, pool: Pool, waited: float) -> bool:
    batch = platform.store.get(Batch, pool.batch)
    # The last member is in progress a moment before its job looks for a runner.
    return batch is not None and not batch.ended and (batch.count("waiting") > 0 or waited < PROMPT_SECONDS)


def _is_in_the_way(platform: Platform) -> bool:
    """A spare runner holds no slot, but the compute service counts it against its quota."""
    store, most = platform.store, platform.deployment.max_jobs
    if store.ids(QUEUED_JOBS, 1):
        return True
    return len(store.ids(ACTIVE_JOBS, most) + store.ids(SPARE_RUNNERS, most + 1, _not_expired())) > most


def _not_expired() -> Span:
    """A runner that has died is never dismissed, and stays listed."""
    return Span(low=sortable(now()))
