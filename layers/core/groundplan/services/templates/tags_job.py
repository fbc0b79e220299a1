"""The job that lists tags where only a runner can: over SSH, or inside its own network.

There is at most one such job. It takes each watch that waits for it in turn, and runs nobody's code.
"""

import time

from groundplan.domain.base.errors import Forbidden, Refusal
from groundplan.domain.jobs import Job
from groundplan.domain.templates.watch import WATCHES_FOR_JOB, Watch
from groundplan.services import unreadable
from groundplan.services.jobs import queue
from groundplan.services.platform import Platform
from groundplan.services.templates import watch_checks
from groundplan.wire.jobs import Assignment, CredentialsRequest, ProcessCredentials, Report, TagsTask


def _waiting(platform: Platform) -> list[Watch]:
    return list(unreadable.skipped(platform).each(Watch, WATCHES_FOR_JOB))


def _record(platform: Platform, watch: Watch, result: dict[str, str] | str) -> None:
    with platform.store.transaction() as transaction:
        watch_checks.record(platform, transaction, watch, result)


def _end(platform: Platform, job: Job) -> None:
    with platform.store.transaction() as transaction:
        queue.end(platform, transaction, job)
        # No page shows these logs: an error is kept on its watch.
        transaction.afterwards(lambda: platform.artifacts.erase(f"tasks/{job.id}-"))


def assignment(platform: Platform, job: Job) -> Assignment:
    for watch in _waiting(platform):
        try:
            access = watch_checks.access_of(platform, watch)
        except Refusal as refusal:
            _record(platform, watch, refusal.detail)
            continue
        watch.task = f"{job.id}-{time.time_ns()}"
        platform.store.save(watch)
        task = TagsTask(
            id=watch.task,
            git=watch.spec.git,
            pattern=watch.spec.tags,
            access=access,
            allow_file_urls=platform.deployment.local,
        )
        return Assignment(task=task)
    _end(platform, job)
    return Assignment()


def finish(platform: Platform, job: Job, report: Report) -> None:
    for watch in _waiting(platform):
        if watch.task == report.task:
            failure = report.error or "The check was stopped."
            _record(platform, watch, failure if report.tags is None else report.tags)


def lose(platform: Platform, job: Job, cause: str) -> None:
    """All that wait fail with it. Otherwise a job that can never start would be queued again each minute."""
    for watch in _waiting(platform):
        _record(platform, watch, cause)
    _end(platform, job)


def artifact(platform: Platform, job: Job, task: str, name: str, writing: bool) -> str | None:
    return None


def is_cancelled(platform: Platform, job: Job) -> bool:
    return False


def cloud_credentials(platform: Platform, job: Job, request: CredentialsRequest) -> ProcessCredentials:
    raise Forbidden("Only a run gets credentials.")
