"""Keeps a waiting plan's count of votes true when roles or approval settings change."""

from groundplan.adapters.store.transactions import retried
from groundplan.domain.base import limits
from groundplan.domain.base.ids import now
from groundplan.domain.base.queued_tasks import RecountVotes
from groundplan.domain.events.event import Event, FieldChange
from groundplan.domain.identity.principals import Organization, Principal
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import APPROVED_BY, WAITING, Run
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.services.runs import holds, snapshots
from groundplan.services.transitions import RunChange

_MOST_OF_A_VOTER = 200


def count(platform: Platform, run: Run, lineage: Lineage, organization: Organization) -> list[str]:
    """Recounts in memory, so that a read is true before the recount is stored. Names lapsed votes."""
    if run.status != "approval_pending":
        return []
    snapshots.complete_old_run(platform, lineage, run)
    voters = platform.store.many(Principal, (vote.by for vote in run.approvals))
    lapsed = run.recount(lineage, organization, voters)
    if lineage.resource.run and lineage.resource.run.id == run.id:
        lineage.resource.run = run.as_active
    return lapsed


def settle(
    platform: Platform, run: Run, lineage: Lineage, organization: Organization, actor: str = SYSTEM
) -> None:
    """Stores a recount with its events. A plan that now has enough votes goes on to its apply."""
    needed = run.approvers_needed
    lapsed = count(platform, run, lineage, organization)
    if not lapsed and needed == run.approvers_needed:
        return
    with platform.store.transaction() as transaction:
        change = RunChange(platform, transaction, run, lineage.resource, actor)
        for reason in lapsed:
            change.emit("approval.withdrawn", comment=reason)
        if needed != run.approvers_needed:
            quorum = FieldChange(before=needed, after=run.approvers_needed)
            change.emit("approval.quorum_changed", {"approvers_needed": quorum})
        if run.has_quorum and not run.has_expired(now()):
            holds.apply_or_hold(change, lineage, organization)
        change.save()


def on_rights_change(platform: Platform, event: Event) -> None:
    recount_waiting(platform)


def recount_waiting(platform: Platform, cursor: str | None = None) -> None:
    page = platform.store.page(Run, WAITING, limits.PAGE, cursor)
    if not page.items and not page.next:
        return
    organization = access.organization(platform)
    resources = platform.store.many(Resource, (run.resource for run in page.items))
    lineages = access.lineages(platform, resources.values(), versions=False)
    for run in page.items:
        if run.approvals or run.approvers_needed != lineages[run.resource].approval(organization).approvers:
            _recount(platform, run.id, SYSTEM)
    if page.next:
        platform.task_queue.send(RecountVotes(cursor=page.next))


def recount_those_of(platform: Platform, voter: str, actor: str) -> None:
    for run_id in platform.store.ids(APPROVED_BY.of(voter), _MOST_OF_A_VOTER):
        _recount(platform, run_id, actor)


@retried
def _recount(platform: Platform, run_id: str, actor: str) -> None:
    run = platform.store.must(Run, run_id)
    if run.status == "approval_pending":
        settle(platform, run, access.load(platform, run.resource), access.organization(platform), actor)
