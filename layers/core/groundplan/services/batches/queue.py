"""Taking members from a batch's queue.

A member whose turn has not come is parked on one that must end first, and goes back in the queue when that
has ended. So the work grows with the number of members, and no step reads them all.
"""

from groundplan.adapters.store import NEWEST_FIRST, Transaction
from groundplan.domain.base.errors import Refusal, Unavailable
from groundplan.domain.batches import (
    LEFT_BELOW,
    PARKED,
    STOPPED,
    SUCCEEDED,
    Batch,
    Member,
    member_id,
)
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.batches import start_member
from groundplan.services.platform import Platform

# A member takes up to three of a transaction's 100 items here.
AT_ONCE = 30

_ENDINGS = {"error": "failed", "blocked": "could not go ahead"}


def take(platform: Platform, batch: Batch, queued: list[Member]) -> None:
    """Parks, blocks or skips members until one needs a run. Only the first in line is started."""
    members = [member for member in queued if member.rank == queued[0].rank]
    resources = platform.store.many(Resource, (member.resource for member in members))
    lineages = access.lineages(platform, (each for each in resources.values() if not each.deleted))
    above = platform.store.many(Member, (member_id(batch.id, id) for each in members for id in each.follows))
    # Members of one rank can depend on each other, and each must be one object in the transaction.
    above |= {member.id: member for member in members}
    caller = access.acting_as(platform, batch.requester)
    with platform.store.transaction() as transaction:
        for member in members:
            lineage = lineages.get(member.resource) or Lineage(resources[member.resource])
            if blocker := _blocker(platform, batch, member, above):
                _hold(platform, transaction, batch, member, blocker)
            elif reason := start_member.needless(batch, lineage, caller):
                batch.move(member, "skipped", reason)
            else:
                break
            transaction.put(batch, member)
        else:
            return
    if member is members[0]:
        _start(platform, caller, batch, member, lineage)


def _blocker(platform: Platform, batch: Batch, member: Member, known: dict[str, Member]) -> Member | None:
    if batch.action == "destroy":
        # The newest descendant tends to be destroyed last, so parking on it saves parking again.
        below = platform.store.first(Member, LEFT_BELOW.of(batch.id, member.resource), 1, NEWEST_FIRST)
        return known.setdefault(below[0].id, below[0]) if below else None
    above = (known.get(member_id(batch.id, id)) for id in member.follows)
    unfinished = [each for each in above if each and each.status not in SUCCEEDED]
    # The cause is of more use to a reader than another member that it has blocked.
    causes = (each for each in unfinished if each.status in STOPPED and each.status != "blocked")
    return next(causes, None) or next(iter(unfinished), None)


def _hold(
    platform: Platform, transaction: Transaction, batch: Batch, member: Member, blocker: Member
) -> None:
    if blocker.status in STOPPED:
        ending = _ENDINGS.get(blocker.status, f"was {blocker.status}")
        batch.move(
            member, "blocked", f"{_title(platform, batch, member, blocker)} comes first, and it {ending}."
        )
        return
    member.parked_on = blocker.resource
    if not blocker.awaited:
        blocker.awaited = True
        transaction.put(blocker)


def _title(platform: Platform, batch: Batch, member: Member, blocker: Member) -> str:
    """Whoever may read the member reads this, and may have no role on a referrer or on another team."""
    resource = platform.store.must(Resource, blocker.resource)
    if batch.action == "destroy" and member.resource not in resource.ancestors:
        return "A resource that refers to it"
    return "A resource outside the subtree" if batch.is_outside(resource) else blocker.title


def _start(platform: Platform, caller: Caller, batch: Batch, member: Member, lineage: Lineage) -> None:
    # The commit itself can be refused, and the refusal is then recorded on the two as they were read.
    started_batch = batch.model_copy(deep=True)
    started = member.model_copy(deep=True)
    try:
        with platform.store.transaction() as transaction:
            started.run = start_member.begin(platform, transaction, caller, batch, lineage).id
            started_batch.move(started, "in_progress")
            transaction.put(started_batch, started)
    except Unavailable:
        raise
    except Refusal as refusal:
        reason = refusal.shared_detail if lineage.role(caller) else f"{caller.name} has no role on it."
        batch.move(member, "refused", reason)
        resource = lineage.resource
        facts = {"name": resource.name, "template": resource.template, "error": member.reason}
        platform.store.save(batch, member, batch.event("batch.run_refused", SYSTEM, None, "refused", **facts))


def release(platform: Platform, batch: Batch, member: Member) -> None:
    """Queues the next few that were parked on a member which has ended."""
    parked = platform.store.first(Member, PARKED.of(batch.id, member.resource), AT_ONCE + 1)
    for each in parked[:AT_ONCE]:
        each.parked_on = None
    member.awaited = len(parked) > AT_ONCE
    platform.store.save(batch, member, *parked[:AT_ONCE])
