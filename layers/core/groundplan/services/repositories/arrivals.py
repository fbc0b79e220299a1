"""Notices that the connected branch has moved, and makes a merge of what has arrived."""

from groundplan.adapters.git_hosts.base import HostError
from groundplan.adapters.store import Transaction, retried
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.queued_tasks import SyncRepository
from groundplan.domain.identity.git_accounts import BEFORE_THE_CONNECTION, DIRECT_PUSH
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.repositories.history import Arrival, arrival
from groundplan.domain.repositories.merge import Merge
from groundplan.domain.repositories.repository import Sync
from groundplan.services.repositories import pull_requests
from groundplan.services.repositories.connection import Connection, note_missing_paths

# Each gets the merge's comment, and takes a few of a transaction's 100 items.
_MOST_PULL_REQUESTS = 10
_SECOND_LOOK_SECONDS = 5


@retried
def notice(connection: Connection, head: str) -> None:
    platform = connection.platform
    sync = platform.store.must(Sync, connection.repository.id)
    if head == sync.head and not sync.apply_requested_by:
        if note_missing_paths(connection.host, connection.repository, sync):
            platform.store.save(sync)
        return
    has_changed = head != sync.head and _changes_files(connection, sync.head, head)
    arrived = _arrival(connection, sync.head, head) if has_changed else Arrival()
    if arrived.has_direct_push and sync.doubted_head != head:
        sync.doubted_head = head
        platform.store.save(sync)
        platform.task_queue.send(SyncRepository(repository=sync.id), delay=_SECOND_LOOK_SECONDS)
        return
    with platform.store.transaction() as transaction:
        if connection.repository.path and (has_changed or sync.apply_requested_by):
            _begin(connection, transaction, sync, head, arrived)
        sync.head = head
        sync.apply_requested_by = []
        note_missing_paths(connection.host, connection.repository, sync)
        transaction.put(sync)


def _changes_files(connection: Connection, old: str, new: str) -> bool:
    if connection.repository.path is None:
        return False
    after = connection.read(new)
    try:
        return after.differs_from(connection.read(old))
    except HostError as error:
        if not error.is_absence:
            raise
        # The branch was rewritten, and the host has dropped its old head.
        return True


def _arrival(connection: Connection, old: str, new: str) -> Arrival:
    host, branch = connection.host, connection.repository.branch
    try:
        commits = host.commits_between(old, new)
    except HostError as error:
        if not error.is_absence:
            raise
        commits = []
    return arrival(old, new, commits, lambda commit: host.merged_as(commit, branch))


def _has_older_files(connection: Connection, sync: Sync) -> bool:
    """Whether the path had files before it was followed. Whoever applies the branch stands for those."""
    if sync.followed_path == connection.repository.path or sync.apply_requested_by:
        return False
    try:
        return connection.read(sync.head).content is not None
    except HostError as error:
        if not error.is_absence:
            raise
        return True


def _begin(connection: Connection, transaction: Transaction, sync: Sync, head: str, arrived: Arrival) -> None:
    repository = connection.repository
    logins = {*arrived.logins, *([DIRECT_PUSH] if arrived.has_direct_push else ())}
    if _has_older_files(connection, sync):
        logins.add(BEFORE_THE_CONNECTION)
    sync.followed_path = repository.path
    merge = Merge(
        id=new_id("merge"),
        repository=repository.id,
        repository_key=repository.key,
        commit=head,
        path=repository.path or ".",
        pull_requests=[each.number for each in arrived.pull_requests],
        authors=sorted({*connection.authors_of(logins), *sync.apply_requested_by}),
    )
    if sync.merge:
        _overtake(connection, transaction, connection.platform.store.must(Merge, sync.merge), merge)
    merge.pull_requests = merge.pull_requests[-_MOST_PULL_REQUESTS:]
    hosted = {each.number: each for each in arrived.pull_requests}
    for number in merge.pull_requests:
        pull = pull_requests.find_or_new(connection, number)
        if number in hosted:
            pull.note_merged(hosted[number], connection.authors_of([hosted[number].author]))
        pull.merge = merge.id
        transaction.put(pull)
    sync.merge = merge.id
    transaction.put(merge, merge.event("merge.started", connection.caller.name))


def _overtake(connection: Connection, transaction: Transaction, earlier: Merge, later: Merge) -> None:
    """The later one applies the earlier one's changes too, so it gets the authors of unsaved ones."""
    batch = connection.batch(earlier.batch)
    has_saved_resources = batch is not None and batch.has_saved_its_file
    if earlier.status != "done" and (earlier.unsaved or not has_saved_resources):
        later.authors = sorted({*later.authors, *earlier.authors})
    batch = batch or connection.batch(earlier.structure_batch)
    later.earlier_batch = batch.id if batch else earlier.earlier_batch
    if earlier.status == "done":
        return
    later.overtaken = earlier.id
    earlier.overtaken_by = later.commit
    # The pull requests of one that was stopped or rejected keep that as their outcome.
    if not earlier.ended:
        later.pull_requests = list(dict.fromkeys([*earlier.pull_requests, *later.pull_requests]))
        earlier.move_to("superseded", f"The merge of {later.commit[:10]} has taken its place.")
        transaction.put(earlier.event("merge.ended", SYSTEM))
    transaction.put(earlier)
