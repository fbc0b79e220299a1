"""One sync of a repository: compares what its host has now with what is stored, and does what is missing.

A webhook, a poll and the end of a batch all just ask for a sync. So their order, their number and their loss
cost only time.
"""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

from groundplan.adapters.git_hosts.base import RateLimited
from groundplan.adapters.store import Span, retried
from groundplan.domain.base import limits
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Refusal, Unavailable
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.queued_tasks import SyncRepository
from groundplan.domain.batches.batch import Batch
from groundplan.domain.events.event import Event, event
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.repositories.merge import Merge
from groundplan.domain.repositories.pull_request import OPEN_PULL_REQUESTS, PullRequest
from groundplan.domain.repositories.repository import AWAITING_JOBS, POLLED, Repository, Sync
from groundplan.services import unreadable
from groundplan.services.platform import Platform
from groundplan.services.repositories import arrivals, merges, pull_requests
from groundplan.services.repositories.connection import Connection, open_connection

# No further step begins after this. A queued task has 120 s.
_SECONDS = 40


def start_due(platform: Platform, deadline: Deadline) -> None:
    """A local platform polls at every sweep, since a host's webhooks seldom reach it."""
    span = Span() if platform.deployment.local else Span(high=sortable(now()))
    for name in deadline.limit(platform.store.ids(POLLED, limits.PAGE, span)):
        platform.task_queue.send(SyncRepository(repository=name))


def on_batch_event(platform: Platform, event: Event) -> None:
    batch = platform.store.get(Batch, event.facts.batch or "")
    if batch and batch.repository:
        platform.task_queue.send(SyncRepository(repository=batch.repository))


def on_job_end(platform: Platform, event: Event) -> None:
    """A version has been imported, or a policy checked."""
    store = unreadable.skipped(platform)
    waiting: list[Merge | PullRequest] = [
        *store.first(Merge, AWAITING_JOBS.of(Merge.KIND), limits.PAGE),
        *store.first(PullRequest, AWAITING_JOBS.of(PullRequest.KIND), limits.PAGE),
    ]
    for name in {each.repository for each in waiting}:
        platform.task_queue.send(SyncRepository(repository=name))


def run(platform: Platform, name: str) -> None:
    if not _take_lease(platform, name):
        return
    failures: list[Refusal] = []
    faults: list[Exception] = []
    connection, is_finished = None, False
    try:
        connection = open_connection(platform, platform.store.must(Repository, name))
        steps = _steps(connection)
        for step in Deadline(_SECONDS).limit(steps):
            try:
                step()
            except RateLimited:
                raise
            except Refusal as failure:
                # One locked pull request must not hold up the others.
                failures.append(failure)
            except Exception as error:
                faults.append(error)
        is_finished = next(steps, None) is None
        # A step that finds its repository disconnected has nothing left to do.
        if faults and platform.store.get(Sync, name):
            raise faults[0]
    except Refusal as failure:
        failures.insert(0, failure)
    except Exception:
        failures.insert(0, Unavailable("Groundplan failed to follow it. The cause is in its log."))
        raise
    finally:
        _release(platform, name, connection, failures, go_on=not (is_finished or failures))


def _steps(connection: Connection) -> Iterator[Callable[[], None]]:
    store, repository = connection.platform.store, connection.repository
    # Read before the head, so that a pull request which has gone from the list has arrived on the branch.
    hosted = connection.host.open_pull_requests(repository.branch)
    head = connection.host.head_of(repository.branch)
    sync = store.get(Sync, repository.id)
    if sync and sync.merge and sync.head != head and store.must(Merge, sync.merge).batch:
        # Its batch may have ended since the last sync, and then the next merge has nothing to take over.
        yield partial(merges.advance, connection, sync.merge)
    yield partial(arrivals.notice, connection, head)
    if (sync := store.get(Sync, repository.id)) and sync.merge:
        yield partial(merges.advance, connection, sync.merge)
    numbers = {each.number for each in hosted}
    for pull in list(store.each(PullRequest, OPEN_PULL_REQUESTS.of(repository.key))):
        if pull.number not in numbers:
            yield partial(pull_requests.close, connection, pull.number)
    for each in hosted:
        yield partial(pull_requests.follow, connection, each, head)


@retried
def _take_lease(platform: Platform, name: str) -> bool:
    sync = platform.store.get(Sync, name)
    if sync is None or sync.is_paused:
        return False
    is_taken = sync.take_lease()
    sync.plan_next_poll()
    platform.store.save(sync)
    return is_taken


@retried
def _release(
    platform: Platform, name: str, connection: Connection | None, failures: list[Refusal], go_on: bool
) -> None:
    if (sync := platform.store.get(Sync, name)) is None:
        return
    with platform.store.transaction() as transaction:
        failure = failures[0] if failures else None
        if isinstance(failure, RateLimited):
            sync.paused_until = sync.due_at = now() + timedelta(seconds=failure.seconds)
        elif go_on or sync.is_wanted_again:
            transaction.afterwards(lambda: platform.task_queue.send(SyncRepository(repository=name)))
        if sync.end(failure.detail if failure else None):
            facts = {"name": name, "error": sync.error}
            transaction.put(
                event("repository.sync_failed", SYSTEM, f"repositories/{name}", None, "failure", **facts)
            )
        if connection:
            sync.is_public = connection.is_public
        transaction.put(sync)
