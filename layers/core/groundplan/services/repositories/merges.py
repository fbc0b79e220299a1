"""Takes a merge through the steps of `groundplan apply -f --forecast`, after an owner's approval."""

from groundplan.adapters.files.configuration.described import Described
from groundplan.adapters.store import retried
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Refusal, Unavailable
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.queued_tasks import SyncRepository
from groundplan.domain.batches.batch import Batch
from groundplan.domain.configuration import Configured
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.repositories.merge import UNGUARDED_KINDS, Merge, MergeStatus
from groundplan.domain.repositories.pull_request import PullRequest, pull_request_id
from groundplan.domain.templates.template import Template
from groundplan.services.batches import start as batch_start
from groundplan.services.manifests.apply import DIRECT_FIELDS
from groundplan.services.repositories import reports
from groundplan.services.repositories.connection import (
    Connection,
    Reading,
    applying,
    cancel_unless_applying,
    faults_of,
)


@retried
def advance(connection: Connection, id: str) -> None:
    store = connection.platform.store
    merge = store.must(Merge, id)
    try:
        if merge.status == "checking" and _has_free_way(connection, merge):
            _check(connection, merge)
        if merge.status == "configuring":
            _configure(connection, merge)
        if merge.status in ("running", "stopped") and (batch := connection.batch(merge.batch)):
            _follow_batch(connection, merge, batch)
    except Unavailable:
        raise
    except Refusal as refusal:
        if connection.batch(merge.batch) is None:
            merge.batch = None
        _end(connection, merge, "stopped", "\n".join(faults_of(refusal)))
    if merge.overtaken:
        reports.of_merge(connection, store.must(Merge, merge.overtaken))
    reports.of_merge(connection, merge)


def _end(connection: Connection, merge: Merge, status: MergeStatus, error: str | None = None) -> None:
    merge.move_to(status, error)
    connection.platform.store.save(merge, merge.event("merge.ended", SYSTEM))


def _has_free_way(connection: Connection, merge: Merge) -> bool:
    """An earlier batch that is applying may finish. One that only waits for people is cancelled."""
    batch = connection.batch(merge.earlier_batch)
    if batch is None or batch.ended:
        return True
    cancel_unless_applying(connection.platform, batch)
    return False


def _read(connection: Connection, merge: Merge) -> Reading:
    source = connection.read(merge.commit, merge.path)
    if source.refusal:
        raise source.refusal
    return source


def _check(connection: Connection, merge: Merge) -> None:
    source = _read(connection, merge)
    connection.require_folders(source)
    entries = source.described.entries
    previewed = connection.configure(source, entries, True, bool(source.described.resources))
    _refuse_faults(previewed)
    merge.unsaved = [index for index, each in enumerate(previewed) if each.result != "unchanged"]
    merge.pending = [
        index for index, each in enumerate(previewed) if each.result == "unchanged" and each.pending
    ]
    unplanned = [
        previewed[index]
        for index in merge.unsaved
        if merge.has_unknown_author or entries[index].kinds[0] not in UNGUARDED_KINDS
    ]
    if merge.has_unknown_author:
        unplanned += _immediate_changes(connection, source.described)
    if merge.waits_for_owner(unplanned):
        connection.platform.store.save(merge, merge.event("merge.approval_requested", SYSTEM))
    else:
        merge.move_to("configuring")
        connection.platform.store.save(merge)


def _refuse_faults(results: list[Configured]) -> None:
    if faults := [
        f"{each.place}, {each.name}: {each.detail}" for each in results if each.result == "refused"
    ]:
        raise Conflict("\n".join(faults))


def _abstract_templates(connection: Connection, described: Described) -> set[str]:
    stored = connection.platform.store.many(Template, (row.resource.template for row in described.resources))
    in_files = (each.template.name for each in described.entries if each.template and each.template.abstract)
    return {*in_files, *(name for name, each in stored.items() if each.abstract)}


def _immediate_changes(connection: Connection, described: Described) -> list[Configured]:
    """What the resources' entries change without a run: an abstract resource, or a field like `protected`."""
    abstract, found = _abstract_templates(connection, described), []
    rows, cursor = {row.title: row for row in described.resources}, None
    while rows:
        page = batch_start.preview(
            connection.platform, connection.caller, applying(rows.values()), limits.FORECAST_MEMBERS, cursor
        )
        for each in page.items:
            assert each.entry
            row = rows[each.entry.title]
            is_immediate = row.resource.template in abstract or not set(DIRECT_FIELDS).isdisjoint(
                each.entry.changes
            )
            # One that is refused now may pass once the configuration is saved, so all of it counts.
            if (is_immediate and each.entry.result != "unchanged") or (
                each.resource and each.outlook == "refused"
            ):
                result = "changed" if each.resource else "created"
                found.append(Configured(name=row.title, place=row.place, result=result, values=each.values))
        if (cursor := page.next) is None:
            break
    return found


def _save_entries(connection: Connection, merge: Merge, source: Reading, awaits_resources: bool) -> bool:
    """False while an import or a policy's check is under way. An entry whose scope is missing waits."""
    indexes = sorted({*merge.unsaved, *merge.pending})
    entries = [source.described.entries[index].model_copy(deep=True) for index in indexes]
    for index, entry in zip(indexes, entries, strict=True):
        entry.written = index in merge.pending
    results = connection.configure(source, entries, False, awaits_resources, merge.authors)
    outcomes = list(zip(indexes, results, strict=True))
    merge.configured += (each for each in results if each.result in ("created", "changed"))
    _refuse_faults(results)
    merge.unsaved = [index for index, each in outcomes if each.result == "deferred"]
    merge.pending = [index for index, each in outcomes if each.pending and each.result != "deferred"]
    connection.platform.store.save(merge)
    if any(each.pending for each in results) and not merge.pending:
        # Time ran out, so no event will say when to go on.
        connection.platform.task_queue.send(SyncRepository(repository=merge.repository), delay=5)
    return not any(each.pending for each in results)


def _configure(connection: Connection, merge: Merge) -> None:
    if (structure := connection.batch(merge.structure_batch)) and not structure.ended:
        return
    source = _read(connection, merge)
    described = source.described
    if not _save_entries(connection, merge, source, bool(described.resources)):
        return
    title = f"commit {merge.commit[:10]} of {merge.repository}"
    rows = described.structure(_abstract_templates(connection, described))
    if merge.unsaved and rows and structure is None:
        merge.structure_batch = merge.structure_batch or new_id("batch")
        connection.platform.store.save(merge)
        connection.start_batch(
            merge.structure_batch,
            applying(rows, run=False),
            f"the abstract resources of {title}",
            merge.authors,
        )
    elif described.resources:
        merge.batch = merge.batch or new_id("batch")
        connection.platform.store.save(merge)
        if connection.batch(merge.batch) is None:
            new = applying(described.resources, forecast=True, reason=_reason(connection, merge))
            connection.start_batch(merge.batch, new, title, merge.authors)
        merge.move_to("running")
        connection.platform.store.save(merge)
    else:
        _end(connection, merge, "done")


def _reason(connection: Connection, merge: Merge) -> str | None:
    ids = (pull_request_id(merge.repository_key, number) for number in merge.pull_requests)
    pulls = sorted(connection.platform.store.many(PullRequest, ids).values(), key=lambda each: each.number)
    return "; ".join(f"Pull request {each.number}: {each.title}" for each in pulls)[:2000] or None


def _follow_batch(connection: Connection, merge: Merge, batch: Batch) -> None:
    if merge.status == "stopped":
        is_resumed = batch.resumed_by is not None and (not batch.ended or batch.status == "done")
        if not (is_resumed and merge.stopped_by_batch):
            return
        merge.stopped_by_batch = False
        merge.move_to("running")
        connection.platform.store.save(merge)
    if not batch.ended:
        return
    # What is attached to a resource that the batch has made is saved even if another part has stopped.
    if (merge.unsaved or merge.pending) and not _save_entries(
        connection, merge, _read(connection, merge), awaits_resources=batch.status != "done"
    ):
        return
    if batch.status == "done":
        _end(connection, merge, "done")
    else:
        counts = ", ".join(f"{count} {status}" for status, count in batch.counts.items() if count)
        merge.stopped_by_batch = True
        _end(connection, merge, "stopped", batch.error or f"Its batch has ended as {batch.status}: {counts}.")
