"""Reading batches, and who may steer them."""

from itertools import chain, islice
from typing import Literal

from groundplan.adapters.store import NEWEST_FIRST
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Forbidden, NotFound, Refusal
from groundplan.domain.base.paging import Items
from groundplan.domain.batches import BATCHES, MEMBERS, STOPPED, UNDER_WAY, Batch, Member, wave_of
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION, Role, includes
from groundplan.domain.resources import actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.wire.batches import BatchView, MemberView

Steering = Literal["cancel", "resume"]
_STEERING: tuple[Steering, ...] = ("cancel", "resume")
_MEMBERS_SEARCHED = 1000


def _roles(platform: Platform, caller: Caller, batches: list[Batch]) -> dict[str, Role | None]:
    scopes = platform.store.many(Resource, (batch.scope for batch in batches if batch.scope))
    lineages = access.lineages(platform, scopes.values(), versions=False)
    return {each.id: lineages[each.scope].role(caller) if each.scope else caller.role for each in batches}


def role_over(platform: Platform, caller: Caller, batch: Batch) -> Role | None:
    """The caller's role on all that the batch could take in."""
    return _roles(platform, caller, [batch])[batch.id]


def _is_own(batch: Batch, caller: Caller) -> bool:
    """A selection may span subtrees, so its requester need have no role on the whole."""
    return batch.kind != "cascade" and caller.name in batch.requesters


def load(platform: Platform, caller: Caller, batch_id: str) -> tuple[Batch, Role | None]:
    absent = NotFound(f"There is no batch {batch_id[:100]} that you may read.")
    if (batch := platform.store.get(Batch, batch_id)) is None:
        raise absent
    role = role_over(platform, caller, batch)
    if not (role or _is_own(batch, caller) or _reads_a_member(platform, caller, batch)):
        raise absent.denying(batch.scope or ORGANIZATION)
    return batch, role


def _reads_a_member(platform: Platform, caller: Caller, batch: Batch) -> bool:
    lists = (platform.store.each(Member, listing.of(batch.id)) for listing in (UNDER_WAY, MEMBERS))
    members = islice(chain.from_iterable(lists), _MEMBERS_SEARCHED)
    while some := [member.resource for member in islice(members, limits.PAGE)]:
        if access.readable(platform, caller, some):
            return True
    return False


def obstacle(batch: Batch, caller: Caller, role: Role | None, action: Steering) -> Refusal | None:
    needed = actions.TRANSITIONS["cancel" if action == "cancel" else batch.action].role
    if not (includes(role, needed) or _is_own(batch, caller)):
        return Forbidden(f"You need the role {needed} on all that this {batch.kind} covers to {action} it.")
    if batch.status == "cancelling":
        return Conflict(f"The {batch.kind} is being cancelled. Wait for its runs to end.", code="wrong_state")
    if batch.status == "done" or (action == "cancel" and batch.ended):
        return Conflict(f"The {batch.kind} has already ended as {batch.status}.", code="batch_ended")
    if action == "resume" and not (batch.ended or batch.count(*STOPPED)):
        return Conflict(f"The {batch.kind} is under way, and no part of it has stopped.", code="wrong_state")
    return None


def view(batch: Batch, caller: Caller, role: Role | None) -> BatchView:
    whole = role is not None or (_is_own(batch, caller) and caller.name == batch.starter)
    waved = batch.kind == "upgrade" and batch.size > 0
    computed = {
        "version": batch.version,
        "requester": batch.starter,
        "resumed_by": batch.requester if len(batch.requesters) > 1 else batch.resumed_by,
        "wave": batch.wave or None,
        "waves": wave_of(batch.size - 1, batch.wave_sizes) if waved and whole else None,
        "counts": {status: count for status, count in batch.counts.items() if count} if whole else None,
        "allowed_actions": [action for action in _STEERING if not obstacle(batch, caller, role, action)],
    }
    if not whole and batch.scope:
        computed |= {"title": "a part of the hierarchy", "root": None, "select": None}
    return BatchView(**{**dict(batch), **computed})


def read(platform: Platform, caller: Caller, batch_id: str) -> BatchView:
    batch, role = load(platform, caller, batch_id)
    return view(batch, caller, role)


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[BatchView]:
    """Newest first: the caller's own, and those of which the caller may read the whole."""

    def keep(batches: list[Batch]) -> dict[str, BatchView]:
        roles = _roles(platform, caller, batches)
        seen = (batch for batch in batches if roles[batch.id] or _is_own(batch, caller))
        return {batch.id: view(batch, caller, roles[batch.id]) for batch in seen}

    return platform.store.select(Batch, [BATCHES], limit, cursor, keep, NEWEST_FIRST).show(lambda each: each)


def members(
    platform: Platform, caller: Caller, batch_id: str, under_way: bool, limit: int, cursor: str | None
) -> Items[MemberView]:
    """In the order of their turns. With `under_way`, only those whose run has not ended: 100 at most."""
    batch, _ = load(platform, caller, batch_id)

    def keep(found: list[Member]) -> dict[str, MemberView]:
        resources = platform.store.many(Resource, (member.resource for member in found))
        lineages = access.lineages(platform, resources.values(), versions=False)
        seen = (member for member in found if lineages[member.resource].role(caller))
        return {member.id: _member_view(batch, member, lineages[member.resource], caller) for member in seen}

    listing = (UNDER_WAY if under_way else MEMBERS).of(batch.id)
    return platform.store.select(Member, [listing], limit, cursor, keep).show(lambda each: each)


def _member_view(batch: Batch, member: Member, lineage: Lineage, caller: Caller) -> MemberView:
    resource, status = lineage.resource, member.status
    waits = resource.status == "approval_pending" and resource.run and resource.run.id == member.run
    # The batch learns of a decision a moment after it was made.
    if status == "approval_pending" and not waits:
        status = "in_progress"
    computed = {
        "status": status,
        "path": lineage.path,
        "wave": member.rank if batch.kind == "upgrade" else None,
        "may_approve": status == "approval_pending" and "approve" in actions.allowed_actions(lineage, caller),
    }
    return MemberView(**{**dict(member), **computed})
