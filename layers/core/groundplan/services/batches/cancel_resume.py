"""Cancelling and resuming a batch."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.domain.base.queued_tasks import ReviveBatch
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import OPEN
from groundplan.domain.events.event import differences
from groundplan.domain.identity.principals import Caller
from groundplan.services.batches import queries, start
from groundplan.services.platform import Platform
from groundplan.wire.batches import BatchView, Resumption


@retried
def cancel(platform: Platform, caller: Caller, batch_id: str) -> BatchView:
    batch, role = queries.load(platform, caller, batch_id)
    if refusal := queries.obstacle(batch, caller, role, "cancel"):
        raise refusal
    batch.cancel(caller.name)
    batch.cancellers_limit = caller.limit
    with platform.store.transaction() as transaction:
        transaction.put(batch, batch.event("batch.cancel_requested", caller.name))
        transaction.afterwards(lambda: platform.workflow.signal(batch.id))
    return queries.view(platform, batch, caller, role)


@retried
def resume(platform: Platform, caller: Caller, batch_id: str, resumption: Resumption) -> BatchView:
    """Tries the stopped members again. From here on the caller is the requester of the batch's runs."""
    batch, role = queries.load(platform, caller, batch_id)
    if refusal := queries.obstacle(batch, caller, role, "resume"):
        raise refusal
    before = _audited(batch)
    everything = batch.reopening is not None and batch.reopening.everything
    if resumption.version not in (None, batch.version):
        _aim_at(platform, batch, resumption.version or "")
        everything = True
    batch.resume(caller.name, everything)
    batch.limit = caller.limit
    with platform.store.transaction() as transaction:
        transaction.put(
            batch, batch.event("batch.resumed", caller.name, differences(before, _audited(batch)))
        )
        transaction.afterwards(lambda: platform.workflow.revive(batch.id))
        # The execution that ended the batch may still count as running, and then the first call only signals.
        transaction.afterwards(lambda: platform.task_queue.send(ReviveBatch(id=batch.id), delay=2))
    return queries.view(platform, batch, caller, role)


def _audited(batch: Batch) -> dict[str, str | None]:
    return {"status": batch.status, "version": batch.version, "requester": batch.requester}


def _aim_at(platform: Platform, batch: Batch, label: str) -> None:
    if batch.forecast:
        raise Invalid.field("version", "Its forecast was made for another version. Start a new upgrade.")
    if not (batch.version and batch.select and batch.select.template):
        raise Invalid.field("version", f"This {batch.kind} has no version to change.")
    if not batch.ended or batch.count(*OPEN):
        raise Conflict(
            f"Runs for version {batch.version} have not ended. Let them end, or cancel the {batch.kind}.",
            code="wrong_state",
        )
    start.require_target(platform, batch.select.template, label, dry_run=batch.action == "dry_run")
    batch.versions = [*(each for each in batch.versions if each != label), label]
