"""Checks a file's entries, a part in each step, and makes a member of each."""

from collections.abc import Container

from groundplan.domain.base import limits
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.ids import digest
from groundplan.domain.batches.batch import Batch, Pass
from groundplan.domain.batches.member import MEMBERS, PENDING_AT, Member, member_id
from groundplan.domain.blueprints.instance import PARTS
from groundplan.domain.manifests import PendingEntry
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.batches.files import file as files
from groundplan.services.batches.files.check import Checked, FileCheck
from groundplan.services.batches.forecasts import projections
from groundplan.services.events import refusals
from groundplan.services.manifests import apply
from groundplan.services.platform import Platform

_SECONDS = 15
# A member takes four of a transaction's 100 items, and may supersede another.
_AT_ONCE = 15
_MOST_SUPERSEDED = 3


def gather(platform: Platform, batch: Batch, walk: Pass) -> None:
    if walk.exploring:
        _add_gone_parts(platform, batch)
        return
    assert batch.file is not None
    file, caller = files.load(platform, batch), files.sender(platform, batch)
    check = FileCheck(platform, caller, batch, file)
    for start in Deadline(_SECONDS).limit(range(int(walk.cursor or 0), len(file.rows), _AT_ONCE)):
        found = [check.check(row) for row in file.rows[start : start + _AT_ONCE]]
        wanted = (each.key for checked in found for each in (checked, *checked.needs))
        known = platform.store.many(Member, (member_id(batch.id, key) for key in wanted))
        with platform.store.transaction() as transaction:
            for checked in found:
                if first := known.get(member_id(batch.id, checked.key)):
                    checked.refusal = Conflict(f"{first.title} is described twice.")
                    checked.key = file.ids[checked.row.index]
                member = _member(batch, checked, known)
                known[member.id] = member
                if checked.refusal:
                    refusals.record(platform, caller, f"{batch.action} {member.title}", checked.refusal)
                    batch.file.is_faulty |= batch.action == "apply"
                elif batch.dry_run and checked.lineage:
                    projections.keep_saved(platform, batch, member.key, checked.lineage.resource)
                elif checked.lineage:
                    member.pending = _pending(platform, checked, checked.lineage)
                    transaction.put(*_superseded(platform, batch, member.pending))
                if checked.row.index == 0 and batch.file.instance:
                    batch.file.instance_root = member.key
                batch.add(member)
                transaction.put(member)
            if start + _AT_ONCE < len(file.rows):
                batch.gathering = Pass(cursor=str(start + _AT_ONCE))
            else:
                batch.gathering = Pass(exploring=True) if batch.file.instance else None
            transaction.put(batch)


def _member(batch: Batch, checked: Checked, known: dict[str, Member]) -> Member:
    wanted, lineage = checked.row.resource, checked.lineage
    needs = [known[id] for each in checked.needs if (id := member_id(batch.id, each.key)) in known]
    related = [*lineage.resource.ancestors, *lineage.resource.proposed.referred_ids] if lineage else []
    member = Member(
        id=member_id(batch.id, checked.key),
        batch=batch.id,
        resource=checked.existing.id if checked.existing else checked.key,
        title=f"{wanted.template}/{wanted.name}"[:300],
        entry=checked.facts,
        rank=max((each.rank + 1 for each in needs), default=0),
        follows=list(dict.fromkeys([*(each.key for each in needs), *related])),
    )
    if checked.existing is None:
        member.future_path = lineage.path if lineage else ""
        new = {each.key: each for each in needs if not each.exists}
        parents = lineage.resource.parents if lineage else []
        member.anchors = sorted(
            {anchor for id in parents for anchor in (new[id].anchors if id in new else [id])}
        )
    if checked.refusal:
        member.status, member.reason = "refused", checked.refusal.shared_detail[:2000]
        checked.facts.result = "refused"
    elif lineage is None:
        member.status, member.reason = "blocked", checked.obstacle
    return member


def _pending(platform: Platform, checked: Checked, lineage: Lineage) -> PendingEntry:
    request = checked.request.model_dump(mode="json", exclude_unset=True, exclude={"revision"})
    said = checked.row.entry.model_dump(mode="json", exclude={"file", "line", "revision"})
    return PendingEntry(
        request=platform.keyring.seal(request),
        found=apply.fingerprint(checked.existing) if checked.existing else "",
        place=place_of(lineage),
        content=platform.keyring.sign("entry", said),
    )


def place_of(lineage: Lineage) -> str:
    return digest([lineage.resource.template, lineage.path])


def _superseded(platform: Platform, batch: Batch, pending: PendingEntry) -> list[Member]:
    """An earlier file may still wait for an approval, and must not undo this one once it has that."""
    found = []
    for other in platform.store.first(Member, PENDING_AT.of(pending.place), limits.PAGE):
        theirs = other.pending
        if (
            theirs
            and other.batch < batch.id
            and theirs.content != pending.content
            and not theirs.superseded_by
        ):
            theirs.superseded_by = batch.id
            found.append(other)
    return found[:_MOST_SUPERSEDED]


def gone_parts(platform: Platform, batch: Batch, described: Container[str], root: str) -> list[Lineage]:
    """The parts of an instance that hold infrastructure, and that its blueprint no longer describes."""
    if not (batch.file and batch.file.instance):
        return []
    parts = platform.store.each(Resource, PARTS.of(root))
    gone = (each for each in parts if each.id not in described and each.holds_infrastructure)
    # One that has been moved out of the instance is no longer the blueprint's to destroy.
    return [each for each in access.lineages(platform, gone).values() if root in each.within]


def _add_gone_parts(platform: Platform, batch: Batch) -> None:
    """Each comes after all that depend on it today, which have by then been destroyed or let go of it."""
    assert batch.file and batch.file.instance_root
    root = batch.file.instance_root
    members = list(platform.store.each(Member, MEMBERS.of(batch.id)))
    gone = gone_parts(platform, batch, {each.resource for each in members}, root)
    parts = [*platform.store.many(Resource, [root]).values(), *platform.store.each(Resource, PARTS.of(root))]
    rank = max(each.rank for each in members if not each.is_gone) + 1
    added = []
    for lineage in gone[:_AT_ONCE]:
        resource = lineage.resource
        member = Member(
            id=member_id(batch.id, resource.id),
            batch=batch.id,
            resource=resource.id,
            title=resource.title,
            is_gone=True,
            reason="The blueprint no longer has it.",
            rank=rank + limits.ANCESTORS - len(resource.ancestors),
            follows=[each.id for each in parts if resource.id in (*each.ancestors, *each.referred_ids)],
        )
        batch.add(member)
        added.append(member)
    if len(gone) <= _AT_ONCE:
        batch.gathering = None
    platform.store.save(batch, *added)
