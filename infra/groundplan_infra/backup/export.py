"""Writes a platform at rest into one file."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from groundplan import VERSION
from groundplan.adapters.keyring import SigningKey
from groundplan.adapters.store import Transaction
from groundplan.adapters.store.items import FORMAT, Item
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.ids import new_id, now
from groundplan.domain.base.model import Model
from groundplan.domain.base.records import Record
from groundplan.domain.batches.batch import Batch
from groundplan.domain.freezes import FreezeInForce
from groundplan.domain.jobs import Job
from groundplan.domain.operations import Arrival, Pulse
from groundplan.domain.relisting import Relisting
from groundplan.domain.repositories.repository import Sync
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.templates.watch import Watch
from groundplan.services.operations import upkeep
from groundplan.services.platform import Platform
from groundplan.services.transitions import RunChange
from groundplan_infra.backup.archive import Carried, Origin, Shelf, Totals, writing
from groundplan_infra.backup.kinds import record_of, sealed_in
from groundplan_infra.backup.site import Site

# A backfill begins again after the import.
NOT_CARRIED = (Pulse.KIND, Arrival.KIND, Relisting.KIND)
# Large fields travel in their records, and a saved plan is bound to this platform.
_LEFT_BEHIND = ("blobs/", "bundles/", "uploads/")
_ATTEMPTS = 3


class Report(Model):
    export: str
    totals: Totals
    notes: list[str]


class _Changed(Exception):
    """A scan is no snapshot, unless a second one finds the same."""


class _Unsent(Transaction):
    """Collects a change for the file alone."""

    def __init__(self) -> None:
        self.records: dict[tuple[str, str], Record] = {}
        self._afterwards = []

    def put(self, *records: Record) -> None:
        self.records |= {(record.KIND, record.id): record for record in records}


def export(site: Site, path: Path, passphrase: str) -> Report:
    for _ in range(_ATTEMPTS):
        try:
            report = _attempt(site, path, passphrase)
        except _Changed:
            continue
        site.put(site.items_of(upkeep.exported(report.export, site.operator())))
        return report
    raise Conflict(
        "The platform kept changing during the export. Turn off the drift schedule, and export while "
        "nobody works.",
    )


def _attempt(site: Site, path: Path, passphrase: str) -> Report:
    deployment, notes, unwrap = site.deployment, list[str](), cache(site.unwrap)
    origin = Origin(
        id=new_id("exp"),
        release=VERSION,
        made_at=now(),
        local=deployment.local,
        state_bucket=deployment.state_bucket,
    )
    before = _writes(site.records())
    with writing(path, passphrase, origin) as writer:
        for carried, record in _at_rest(site, notes):
            wrapped = (
                [record.wrapped, *(each.wrapped for each in record.rotations)]
                if isinstance(record, SigningKey)
                else [s.key for s in sealed_in(record)]
            )
            carried.data_keys = {key: unwrap(key) for key in wrapped}
            writer.record(carried)
        for shelf, bucket in site.buckets.items():
            for key, _ in bucket.keys(""):
                if _is_carried(shelf, key) and (data := bucket.read(key)) is not None:
                    writer.file(shelf, key, data)
        if _writes(site.records()) != before:
            raise _Changed
        return Report(export=origin.id, totals=writer.finish(), notes=notes)


def _is_carried(shelf: Shelf, key: str) -> bool:
    return not (key.endswith(".tflock") if shelf == "state" else key.startswith(_LEFT_BEHIND))


def _writes(found: Iterable[Item]) -> int:
    """Changes whenever a lasting record is written or deleted."""
    # A job's heartbeats, a watch's checks and a repository's polls change nothing else.
    restless = (*NOT_CARRIED, Job.KIND, Watch.KIND, Sync.KIND)
    lasting = (item for item in found if "expires" not in item and item["kind"]["S"] not in restless)
    return sum(hash((item["pk"]["S"], item["lock"]["N"])) for item in lasting)


def _at_rest(site: Site, notes: list[str]) -> Iterator[tuple[Carried, Record]]:
    """Refuses work under way. A plan that waits could be applied nowhere else, so its run is ended."""
    busy, runs, resources = list[str](), list[Run](), dict[str, Resource]()
    jobs: dict[str, Job] = {}
    for item in site.records():
        record = record_of(carried := site.carried(item))
        match record:
            case Arrival(whole=False):
                raise Conflict("An import into this platform has not finished.")
            case Run(status="approval_pending") | Run(held_by=FreezeInForce()):
                runs.append(record)
            case Resource(status="approval_pending" | "queued"):
                resources[record.id] = record
            case Run(ended=False) | Batch(ended=False) | Relisting(moved=str()):
                busy.append(record.id)
            case Job(kind="tags"):
                # The sweep starts another for the watches that still wait.
                continue
            case Job() if record.status != "ended":
                jobs[record.id] = record
            case _ if record.KIND not in NOT_CARRIED:
                yield carried, record
    # A plan's job may stay for a while, in case the approval is quick.
    idle = {run.job for run in runs}
    busy += [job.subject for job in jobs.values() if job.id not in idle]
    if busy:
        raise Conflict(
            f"Work is under way: {', '.join(sorted(set(busy))[:10])}. Let it end or cancel it, then export.",
        )
    if {run.resource for run in runs} != resources.keys():
        raise _Changed
    change = _Unsent()
    for job in jobs.values():
        job.end()
        change.put(job)
    for run in runs:
        run.job, resource = None, resources[run.resource]
        RunChange(Platform(site.deployment), change, run, resource).outdate("the platform was moved")
        notes.append(
            f"{resource.title} has a plan that waits. In the export its run is cancelled: plan again."
        )
    for record in change.records.values():
        yield Carried(kind=record.KIND, format=FORMAT, fields=record.model_dump(mode="json")), record
