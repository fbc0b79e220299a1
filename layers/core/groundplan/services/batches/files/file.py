"""The entries that a request stands for, and where they wait until the batch has made members of them."""

from dataclasses import dataclass, field, replace

from groundplan.adapters.files.manifests import Row, in_order
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, Invalid
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.queued_tasks import EraseUnstartedFile
from groundplan.domain.base.values import Sealed
from groundplan.domain.batches.batch import Batch, FileOptions
from groundplan.domain.identity.principals import Caller
from groundplan.services import access, promotions
from groundplan.services.batches.files import orders
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.wire.batches import NewBatch
from groundplan.wire.manifests import FileEntry

_LONGER_THAN_A_REQUEST = 90


@dataclass
class File:
    # In the order in which they can be saved.
    rows: list[Row]
    # By a row's index, the id that its resource gets if it is new.
    ids: list[str]
    # The faults that show without looking at any resource.
    faults: Faults = field(default_factory=Faults)

    @classmethod
    def of(cls, entries: list[FileEntry], ids: list[str] | None = None) -> "File":
        faults = Faults()
        return cls(in_order(entries, faults), ids or [new_id("res") for _ in entries], faults)


def read(platform: Platform, caller: Caller, batch: Batch, new: NewBatch) -> File:
    """Also gives the batch its title and its options."""
    batch.file = FileOptions(
        **new.model_dump(include={"run", "take_draft", "approve_tags"}), senders_limit=caller.limit
    )
    if batch.action == "adopt":
        caller.require("admin", "adopt states")
    if new.blueprint:
        entries = orders.read(platform, caller, batch, new.blueprint)
    elif new.promotion:
        batch.title, entries = promotions.entries_for(platform, caller, new.promotion, new.take_draft)
    else:
        entries = new.resources or []
        batch.title = batch.title or f"a file of {len(entries):,} resource{'s' if len(entries) > 1 else ''}"
    if batch.forecast and len(entries) > limits.FORECAST_MEMBERS:
        raise Invalid.field(
            "resources",
            f"A forecast holds at most {limits.FORECAST_MEMBERS} entries, and this has {len(entries):,}. "
            "Split the file, or apply it without a forecast.",
        )
    file = File.of(entries)
    file.faults.raise_any()
    return file


def sender(platform: Platform, batch: Batch) -> Caller:
    """Entries are saved in their name, whoever resumes the batch, since they are the author."""
    assert batch.file
    starter = access.acting_as(platform, batch.starter, batch.file.senders_limit)
    return replace(starter, co_authors=tuple(batch.co_authors))


def _key(batch: Batch) -> str:
    return f"{task_artifacts.bundles_prefix(batch.id)}file"


def keep(platform: Platform, batch: Batch, file: File) -> None:
    """Sealed, since the entries hold their secrets in clear."""
    rows = sorted(file.rows, key=lambda row: row.index)
    entries = [row.entry.model_dump(mode="json", exclude_unset=True) for row in rows]
    sealed = platform.keyring.seal({"entries": entries, "ids": file.ids})
    platform.task_queue.send(EraseUnstartedFile(batch=batch.id), delay=_LONGER_THAN_A_REQUEST)
    platform.artifacts.write(_key(batch), sealed.model_dump_json().encode())


def erase_if_unstarted(platform: Platform, batch_id: str) -> None:
    """A request can die after it has kept the file, and before it has stored the batch."""
    if platform.store.get(Batch, batch_id) is None:
        platform.artifacts.erase(task_artifacts.bundles_prefix(batch_id))


def load(platform: Platform, batch: Batch) -> File:
    if (stored := platform.artifacts.read(_key(batch))) is None:
        raise Conflict("The file is no longer kept. Apply it again.")
    content = platform.keyring.unseal(Sealed.model_validate_json(stored))
    return File.of([FileEntry.model_validate(each) for each in content["entries"]], content["ids"])
