"""What a resource holds after each apply, which run made each object, and how an object is found again."""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.model import Model
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.graph.objects import ManagedObject, Orphan, Plane
from groundplan.domain.resources.parts import Standing

ObjectStatus = Literal["applied", "tainted", "failed", "planned", "orphaned", "unknown"]

UNINDEXED = Listing("applies-unindexed")


class Apply(Record):
    """One apply that may have touched something. Its id is its task's, and it names the one before it.

    A restore of the state is recorded as one too. It has no plan, and may have no run.
    """

    KIND = "apply"

    resource: str
    run: str
    plan_task: str
    previous: str | None
    succeeded: bool = False
    orphans: list[Orphan] = []
    # `Contents.fingerprint` of the state that it left, and the resource as it then stood.
    state_fingerprint: str | None = None
    left: Standing | None = None
    # How many of its changed cloud ids have been indexed, or None once all have.
    indexed: int | None = 0
    ended_at: datetime = Field(default_factory=now)

    def entries(self) -> Iterator[Entry]:
        if self.indexed is not None:
            yield Entry(UNINDEXED, sortable(self.ended_at))


class Holders(Record):
    """The resources that held a cloud id when it was last indexed. Its id is `cloud_key` of that."""

    KIND = "holders"

    resources: list[str] = []


class HeldObject(Model):
    id: str
    address: str
    module: str = ""
    namespace: str = ""
    plane: Plane
    type: str
    name: str
    cloud_id: str = ""
    provider_id: str = ""
    status: ObjectStatus
    depends_on: list[str] = []
    # The run that created it, or that first found it in the state. Empty if only a restore has found it.
    run: str

    @property
    def known_ids(self) -> set[str]:
        """In lower case: its cloud id, the id that plans print, and its ARN's end, which a console shows."""
        ids = {self.cloud_id, self.provider_id}
        if self.cloud_id.startswith("arn:"):
            ids.add(re.split("[:/]", self.cloud_id.removesuffix(":*"))[-1])
        return {each.lower() for each in ids if each}

    def has_cloud_id(self, wanted: str) -> bool:
        """Azure returns one id in varying letter case."""
        return self.cloud_id == wanted or (self.plane == "azure" and self.cloud_id.lower() == wanted.lower())


def cloud_key(cloud_id: str) -> str:
    return hashlib.sha256(cloud_id.lower().encode(errors="replace")).hexdigest()[:40]


def cloud_keys(objects: list[HeldObject]) -> set[str]:
    return {cloud_key(id) for one in objects for id in one.known_ids}


@dataclass(frozen=True)
class Evidence:
    """What an apply left to read."""

    # None when the runner ended without saying what the state holds.
    state: list[ManagedObject] | None
    planned: list[ManagedObject]
    # The addresses that it reported as created.
    created: Collection[str] = ()
    # Former addresses, by the new ones.
    moved: Mapping[str, str] | None = None


def after(apply: Apply, before: list[HeldObject], evidence: Evidence) -> list[HeldObject]:
    """Every object once, in the order of the ids, with no dependency on one that is absent."""
    if evidence.state is None:
        held = _presumed(apply, before, evidence)
    else:
        held = _recorded(apply, before, evidence.state, evidence)
    by_id = {one.id: one for one in held}
    for orphan in _orphans(apply, before, evidence.planned, {one.address for one in held}):
        by_id.setdefault(orphan.id, orphan)
    for one in by_id.values():
        one.depends_on = [id for id in one.depends_on if id in by_id]
    return [by_id[id] for id in sorted(by_id)]


def _held(source: ManagedObject | HeldObject, **fields: str) -> HeldObject:
    return HeldObject.model_validate({**dict(source), **fields})


def _recorded(
    apply: Apply, before: list[HeldObject], state: list[ManagedObject], evidence: Evidence
) -> list[HeldObject]:
    by_address = {one.address: one for one in before}
    by_cloud_id = {(one.type, one.cloud_id): one for one in before if one.cloud_id}
    intents = {one.id: one.planned for one in evidence.planned}

    def maker(one: ManagedObject) -> str:
        former = (evidence.moved or {}).get(one.address, one.address)
        old = by_cloud_id.get((one.type, one.cloud_id)) or by_address.get(former)
        if old is None or intents.get(one.id) == "add":
            return apply.run
        if intents.get(one.id) == "replace":
            other = old.cloud_id and old.status != "orphaned" and old.cloud_id != one.cloud_id
            # A failed apply may have stopped before the replacement, and left the old object.
            if apply.succeeded or other or one.address in evidence.created:
                return apply.run
        return old.run or apply.run

    return [_held(one, run=maker(one)) for one in state]


def _presumed(apply: Apply, before: list[HeldObject], evidence: Evidence) -> list[HeldObject]:
    outside = {orphan.address for orphan in apply.orphans if orphan.id}
    touched = {one.id for one in evidence.planned if one.planned}
    held = {
        one.id: _held(one, status="unknown" if one.id in touched else one.status)
        for one in before
        if one.status != "orphaned"
    }
    for one in evidence.planned:
        if one.address in evidence.created and one.address not in outside:
            held[one.id] = _held(one, status="applied", cloud_id="", provider_id="", run=apply.run)
    return list(held.values())


def _orphans(
    apply: Apply, before: list[HeldObject], planned: list[ManagedObject], in_state: set[str]
) -> Iterator[HeldObject]:
    known = {(one.address, one.cloud_id): one for one in before if one.status == "orphaned"}
    intended = {one.address: one for one in planned}
    seen = set(in_state)
    for orphan in sorted(apply.orphans, key=lambda orphan: orphan.id is None):
        # Without an id, it is most likely the very object that has its address now.
        if not orphan.id and (orphan.address in seen or not orphan.begun):
            continue
        if old := known.get((orphan.address, orphan.id or "")):
            found = _held(old)
        elif source := intended.get(orphan.address):
            found = _held(source, status="orphaned", cloud_id=orphan.id or "", provider_id="", run=apply.run)
        else:
            continue
        if orphan.address in seen and not found.id.endswith(suffix := f" (orphan {orphan.id})"):
            found.id += suffix
        seen.add(orphan.address)
        yield found
