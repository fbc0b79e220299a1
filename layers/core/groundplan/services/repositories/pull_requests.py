"""Follows a repository's open pull requests: each new commit is forecast, and the older one is dropped."""

from collections.abc import Iterator
from pathlib import Path

from groundplan.adapters.files.commit_files import CommitFiles
from groundplan.adapters.files.configuration.reading import is_read
from groundplan.adapters.files.manifests import Row
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Forbidden, Invalid, Refusal, Unavailable
from groundplan.domain.base.ids import new_id
from groundplan.domain.repositories.history import HostedPullRequest, merge_base
from groundplan.domain.repositories.merge import Merge
from groundplan.domain.repositories.pull_request import PullRequest, pull_request_id
from groundplan.domain.repositories.repository import Sync
from groundplan.services.repositories import reports, trials
from groundplan.services.repositories.connection import Connection, Reading, applying, cancel_batch, faults_of

_WARNINGS_KEPT = 50


def find_or_new(connection: Connection, number: int) -> PullRequest:
    repository = connection.repository
    id = pull_request_id(repository.key, number)
    return connection.platform.store.get(PullRequest, id) or PullRequest(
        id=id, repository=repository.id, repository_key=repository.key, number=number
    )


@retried
def follow(connection: Connection, hosted: HostedPullRequest, base: str) -> None:
    """`base` is the head of the connected branch. Each step is stored, for the next sync to go on from."""
    pull = find_or_new(connection, hosted.number)
    if pull.merge and pull.commit == hosted.commit:
        # The host's list lags behind the merge.
        return
    before = pull.model_copy(deep=True)
    pull.follow(hosted, connection.repository.forecast_settings)
    if pull.unapplied_merge and _unapplied_merge(connection) is None:
        pull.forecast_again()
    if pull != before:
        connection.platform.store.save(pull)
    _drop_obsolete(connection, pull)
    if not (pull.is_examined or pull.is_fork):
        _examine(connection, pull, hosted, base)
    if pull.batch and connection.batch(pull.batch) is None:
        _forecast(connection, pull, base)
    for trial in pull.trials:
        trials.advance(connection, pull, trial)
    reports.of_pull_request(connection, pull)


@retried
def close(connection: Connection, number: int) -> None:
    """For one that is no longer open, or no longer aims at the connected branch."""
    pull = find_or_new(connection, number)
    was_unfinished = pull.posted.status_digest is not None and pull.posted.final_for is None
    pull.obsolete_batches += pull.batches
    pull.obsolete_versions += pull.trial_versions
    _drop_obsolete(connection, pull)
    pull.is_open = False
    if was_unfinished:
        reports.of_closed(connection, pull)
    connection.platform.store.save(pull)


def _drop_obsolete(connection: Connection, pull: PullRequest) -> None:
    if not (pull.obsolete_batches or pull.obsolete_versions):
        return
    for id in pull.obsolete_batches:
        cancel_batch(connection.platform, id)
    for id in pull.obsolete_versions:
        trials.delete_version(connection, id)
    pull.obsolete_batches = []
    pull.obsolete_versions = []
    connection.platform.store.save(pull)


def _examine(connection: Connection, pull: PullRequest, hosted: HostedPullRequest, base: str) -> None:
    commits = connection.host.commits_between(base, pull.commit)
    origin = merge_base(pull.commit, commits) or base
    pull.authors = connection.authors_of({hosted.author, *(each.author for each in commits)})
    if connection.repository.path:
        was, now = connection.read(origin), connection.read(pull.commit)
        pull.changes_files = now.differs_from(was)
        pull.warnings = [*_dropped(was, now), *_unread(was, now)][:_WARNINGS_KEPT]
        pull.batch = new_id("batch") if pull.changes_files else None
    before, after = CommitFiles(connection.host, origin), CommitFiles(connection.host, pull.commit)
    pull.trials = [
        trials.begin(connection, pull, module.template)
        for module in connection.repository.modules
        if before.content_of(Path(module.path)) != after.content_of(Path(module.path))
    ]
    pull.is_examined = True
    connection.platform.store.save(pull)


def _dropped(was: Reading, now: Reading) -> Iterator[str]:
    kept = {row.title for row in now.described.resources}
    for row in was.described.resources:
        if row.title not in kept and not now.refusal:
            yield f"{row.title} is no longer in the files. If it exists, it stays until it is destroyed."


def _unread(was: Reading, now: Reading) -> Iterator[str]:
    for folder in (now.path / name for name in now.files.names_in(now.path) or ()):
        if not folder.name.startswith(".") and was.files.content_of(folder) != now.files.content_of(folder):
            for file in (folder / name for name in filter(is_read, now.files.names_in(folder) or ())):
                is_changed = was.files.content_of(file) != now.files.content_of(file)
                if is_changed and file.as_posix() not in now.files.hashes:
                    yield f"{file.as_posix()} is not read, since it lies in a folder below the path."


def _unapplied_merge(connection: Connection) -> str | None:
    store = connection.platform.store
    merge = store.get(Merge, store.must(Sync, connection.repository.id).merge or "")
    return merge.id if merge and merge.status != "done" else None


def _forecast(connection: Connection, pull: PullRequest, base: str) -> None:
    try:
        pull.unapplied_merge = _unapplied_merge(connection)
        merged = _as_merged(connection, pull.commit, base)
        described = merged.described
        previewed = connection.configure(merged, described.entries, True, bool(described.resources))
        pull.configured = [each for each in previewed if each.result != "unchanged"]
        pull.is_faulty = any(each.result == "refused" for each in previewed)
        pull.problems = []
        try:
            _start(connection, pull, described.resources)
        except (Invalid, Forbidden):
            if not (withheld := described.withheld(previewed)):
                raise
            pull.problems = [
                f"{title}: It can be forecast only once the configuration is applied."
                for title in sorted(withheld)
            ]
            _start(connection, pull, [row for row in described.resources if row.title not in withheld])
    except Unavailable:
        raise
    except Refusal as refusal:
        pull.problems = faults_of(refusal)
        pull.is_faulty = True
        pull.batch = None
        connection.platform.store.save(pull)


def _as_merged(connection: Connection, commit: str, base: str) -> Reading:
    """Otherwise a branch that is behind would seem to undo what has been merged since it began."""
    head = connection.read(commit)
    if head.refusal:
        raise head.refusal
    connection.require_folders(head)
    origin = merge_base(commit, connection.host.commits_between(base, commit))
    if origin not in (None, base):
        was, now = connection.read(origin or base), connection.read(base)
        if not (was.refusal or now.refusal):
            head.described = now.described.with_changes(was.described, head.described)
    return head


def _start(connection: Connection, pull: PullRequest, rows: list[Row]) -> None:
    pull.batch = pull.batch if rows else None
    connection.platform.store.save(pull)
    if pull.batch:
        title = f"pull request {pull.number} of {connection.repository.id}"
        connection.start_batch(pull.batch, applying(rows, dry_run=True), title, pull.authors)
