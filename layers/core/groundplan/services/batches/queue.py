"""Taking members from a batch's queue.

A member whose turn has not come is parked on one that must end first, and goes back in the queue when that
has ended. So the work grows with the number of members, and no step reads them all.
"""

from groundplan.adapters.store import NEWEST_FIRST, Transaction
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Refusal, Unavailable
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import (
    LEFT_BELOW,
    PARKED,
    STOPPED,
    SUCCEEDED,
    Member,
    MemberStatus,
    member_id,
)
from groundplan.domain.forecasts.ballot import Tally
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.batches import start_member
from groundplan.services.batches.files import save
from groundplan.services.batches.forecasts import votes
from groundplan.services.manifests import adopt
from groundplan.services.platform import Platform

# A member takes up to three of a transaction's 100 items here.
AT_ONCE = 30
_SAVING_SECONDS = 5

_ENDINGS = {"error": "failed", "blocked": "could not go ahead"}


def take(platform: Platform, batch: Batch, queued: list[Member]) -> bool:
    """Saves, parks, blocks, holds or skips members until one needs a run.

    Only the first of them is started. Returns whether that was tried.
    """
    members = [member for member in queued if member.rank == queued[0].rank]
    above = platform.store.many(Member, (member_id(batch.id, id) for each in members for id in each.follows))
    # Members of one rank can depend on each other, and each must be one object in the transaction.
    above |= {member.id: member for member in members}
    caller = access.acting_as(platform, batch.requester, batch.limit)
    if _save_entries(platform, batch, members, above):
        return False
    resources = platform.store.many(Resource, (member.resource for member in members if member.exists))
    lineages = access.lineages(platform, (each for each in resources.values() if not each.deleted))
    lineages |= {id: Lineage(each) for id, each in resources.items() if each.deleted}
    tallies = votes.tallies(platform, batch, members)
    with platform.store.transaction() as transaction:
        for member in members:
            tally = tallies.get(member.key)
            if ending := _ending(batch, member, tally):
                batch.move(member, *ending)
            elif blocker := _blocker(platform, batch, member, above):
                _hold(platform, transaction, batch, member, blocker)
            elif member.pending:
                # What it waited for was skipped a moment ago. It is saved by the next move.
                return False
            elif not member.exists:
                batch.move(member, "refused", "Its entry had a fault. Mend the file, and send it again.")
            elif reason := start_member.needless(batch, lineages[member.resource], caller, member):
                _skip(platform, batch, member, lineages[member.resource], reason, tally)
            elif tally and tally.is_waiting and batch.forecast:
                member.held = True
                batch.forecast.held += 1
            else:
                break
            transaction.put(batch, member)
        else:
            return False
    if member is not members[0]:
        return False
    _start(platform, caller, batch, member, lineages[member.resource])
    return True


def _save_entries(platform: Platform, batch: Batch, members: list[Member], above: dict[str, Member]) -> bool:
    """Of those whose turn has come. False if there is none."""
    if batch.file is None or batch.file.is_faulty or batch.is_closed:
        return False
    due = (each for each in members if each.pending and not _blocker(platform, batch, each, above))
    saved = []
    for member in Deadline(_SAVING_SECONDS).limit(due):
        save.save(platform, batch, member, above)
        saved.append(member)
    if saved:
        platform.store.save(batch, *saved)
    return bool(saved)


def _ending(batch: Batch, member: Member, tally: Tally | None) -> tuple[MemberStatus, str] | None:
    """For a member that must not start, whatever becomes of the others."""
    if batch.file and batch.file.is_faulty:
        member.pending = None
        return "blocked", "Another entry has a fault, so nothing was saved."
    if tally and tally.is_open and (vote := tally.rejection):
        return "rejected", f"Rejected by {vote.by}" + (f": {vote.comment}" if vote.comment else ".")
    if tally and tally.is_open and tally.lacks_votes and tally.has_expired:
        return "cancelled", "Its forecast expired before it was approved."
    if not batch.is_closed:
        return None
    if tally and not tally.forecast.may_change:
        return "skipped", "It needs no run."
    return "cancelled", "The forecast was not approved."


def _skip(
    platform: Platform, batch: Batch, member: Member, lineage: Lineage, reason: str, tally: Tally | None
) -> None:
    was_saved = member.entry is not None and member.entry.result != "unchanged"
    if tally and tally.forecast.may_change:
        # Whatever has made its run needless, it was not this forecast.
        member.left_forecast = True
        if was_saved and tally.forecast.is_edited(lineage.resource.proposed):
            batch.move(member, "refused", "What its entry set has been undone or changed since the forecast.")
            return
    batch.move(member, "done" if was_saved else "skipped", reason)
    if batch.action == "adopt":
        earlier = adopt.result_of(platform, lineage.resource)
        member.run, member.summary, member.verdict = earlier.run, earlier.summary, earlier.verdict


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
    member.parked_on = blocker.key
    if not blocker.awaited:
        blocker.awaited = True
        transaction.put(blocker)


def _title(platform: Platform, batch: Batch, member: Member, blocker: Member) -> str:
    """Whoever may read the member reads this, and may have no role on a referrer or on another team."""
    if batch.file:
        return blocker.entry.title if blocker.entry else blocker.title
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
            if run := _run_to_take_up(platform, batch, member, lineage.resource):
                run.members.append(member.id)
                transaction.put(run)
                started.behind = True
                started.left_forecast = True
            else:
                run = start_member.begin(platform, transaction, caller, batch, lineage, member)
            started.run = run.id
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


def _run_to_take_up(platform: Platform, batch: Batch, member: Member, resource: Resource) -> Run | None:
    """A run that applies what the entry says already. Any edit by the entry would have ended it."""
    active = resource.run
    if batch.file is None or member.is_gone or active is None or active.action not in ("provision", "update"):
        return None
    run = platform.store.must(Run, active.id)
    run.members = run.member_ids
    return run


def release(platform: Platform, batch: Batch, member: Member) -> None:
    """Queues the next few that were parked on a member which has ended."""
    parked = platform.store.first(Member, PARKED.of(batch.id, member.key), AT_ONCE + 1)
    for each in parked[:AT_ONCE]:
        each.parked_on = None
    member.awaited = len(parked) > AT_ONCE
    platform.store.save(batch, member, *parked[:AT_ONCE])
