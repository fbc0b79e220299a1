"""The end of a batch."""

from groundplan.domain.batches.batch import Batch, BatchStatus
from groundplan.domain.events.event import Event, FieldChange, Outcome
from groundplan.domain.identity.roles import SYSTEM
from groundplan.services.batches.files import orders
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform


def end(
    platform: Platform, batch: Batch, status: BatchStatus, *events: Event, gives_up: bool = False
) -> None:
    """Giving up must not depend on anything but the table."""

    def erase_secrets() -> None:
        if batch.file or batch.forecast:
            platform.artifacts.erase(task_artifacts.bundles_prefix(batch.id))

    changes = {"status": FieldChange(before=batch.status, after=status)}
    changes |= {f"counts.{name}": FieldChange(after=count) for name, count in batch.counts.items() if count}
    batch.move_to(status)
    outcome: Outcome = "failure" if status == "stopped" else "success"
    with platform.store.transaction() as transaction:
        if gives_up:
            transaction.afterwards(erase_secrets)
        else:
            erase_secrets()
        orders.end(platform, transaction, batch)
        transaction.put(
            batch, *events, batch.event("batch.ended", SYSTEM, changes, outcome, error=batch.error)
        )
