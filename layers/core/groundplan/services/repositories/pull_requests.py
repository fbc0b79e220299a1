"""Follows a repository's open pull requests: each new commit is forecast, and the older one is dropped."""

from pathlib import Path

from groundplan.adapters.files.commit_files import CommitFiles
from groundplan.adapters.files.manifests import Row
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Forbidden, Invalid, Refusal, Unavailable
from groundplan.domain.base.ids import new_id
from groundplan.domain.repositories.history import HostedPullRequest, merge_base
from groundplan.domain.repositories.pull_request import PullRequest, pull_request_id
from groundplan.services.repositories import reports, trials
from groundplan.services.repositories.connection import Connection, Reading, applying, faults_of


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
    pull.follow(hosted)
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
    was_unfinished = pull.verdict == "pending" and not pull.is_fork
    pull.obsolete_batches += pull.batches
    _drop_obsolete(connection, pull)
    pull.is_open = False
    if was_unfinished and pull.merge is None:
        reports.of_closed(connection, pull)
    connection.platform.store.save(pull)


def _drop_obsolete(connection: Connection, pull: PullRequest) -> None:
    if not (pull.obsolete_batches or pull.obsolete_versions):
        return
    for id in pull.obsolete_batches:
        connection.cancel(id)
    for id in pull.obsolete_versions:
        trials.delete_version(connection, id)
    pull.obsolete_batches = []
    pull.obsolete_versions = []
    connection.platform.store.save(pull)


def _examine(connection: Connection, pull: PullRequest, hosted: HostedPullRequest, base: str) -> None:
    commits = connection.host.commits_between(base, pull.commit)
    origin = merge_base(pull.commit, commits) or base
    pull.authors = connection.authors_of({hosted.author, *filter(None, (each.author for each in commits))})
    if connection.repository.path:
        pull.changes_files = connection.read(pull.commit).differs_from(connection.read(origin))
        pull.batch = new_id("batch") if pull.changes_files else None
    before, after = CommitFiles(connection.host, origin), CommitFiles(connection.host, pull.commit)
    pull.trials = [
        trials.begin(connection, pull, module.template)
        for module in connection.repository.modules
        if before.content_of(Path(module.path)) != after.content_of(Path(module.path))
    ]
    pull.is_examined = True
    connection.platform.store.save(pull)


def _forecast(connection: Connection, pull: PullRequest, base: str) -> None:
    try:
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
