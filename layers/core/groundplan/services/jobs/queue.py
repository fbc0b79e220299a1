"""Puts a job in the queue, and ends one."""

from groundplan.adapters.store import Transaction
from groundplan.domain.base.ids import new_id
from groundplan.domain.jobs import QUEUED_JOBS, Job, JobKind, Pool
from groundplan.services import unreadable
from groundplan.services.platform import Platform


def enqueue(
    platform: Platform, transaction: Transaction, kind: JobKind, subject: str, pool: Pool | None = None
) -> Job:
    job = Job(id=new_id("job"), kind=kind, subject=subject, pool=pool)
    transaction.put(job)
    if kind != "run":
        transaction.afterwards(lambda: platform.workflow.start(job.id))
    return job


def end(platform: Platform, transaction: Transaction, job: Job) -> None:
    if job.status == "ended":
        return
    if job.slot is not None:
        transaction.afterwards(lambda: signal_next(platform))
    job.end()
    transaction.put(job)
    if job.kind != "run":
        transaction.afterwards(lambda: platform.workflow.signal(job.id))


def signal_next(platform: Platform) -> None:
    for job in unreadable.skipped(platform).first(Job, QUEUED_JOBS, 2):
        platform.workflow.signal(job.driver)
