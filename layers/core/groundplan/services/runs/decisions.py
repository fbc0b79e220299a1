"""Approving, rejecting and cancelling. Every channel comes through here."""

from groundplan.adapters.store import Contention, retried
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.ids import now
from groundplan.domain.identity.principals import Caller, Principal
from groundplan.domain.resources import actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Channel, Run, Vote
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.services.runs import queries, snapshots
from groundplan.services.transitions import Progress
from groundplan.wire.runs import RunView


@retried
def approve(
    platform: Platform,
    caller: Caller,
    run_id: str,
    digest: str,
    comment: str | None = None,
    channel: Channel = "api",
) -> RunView:
    run, lineage = access.run(platform, caller, run_id)
    _require_open(platform, caller, run, lineage, digest, "approve")
    if snapshots.is_outdated(lineage, run):
        with platform.store.transaction() as transaction:
            Progress(platform, transaction, run, lineage.resource).outdate(snapshots.INHERITED_CHANGE)
        raise _closed(run)
    _drop_lapsed_votes(platform, caller, run, lineage)
    run.votes.append(_vote(caller, run, True, comment, channel))
    run.approvers_needed = lineage.approval(caller.organization).approvers
    with platform.store.transaction() as transaction:
        progress = Progress(platform, transaction, run, lineage.resource, caller.name)
        progress.tell("approval.granted", comment=comment)
        if len(run.approvals) >= run.approvers_needed:
            progress.need_job()
            progress.move("applying")
    return queries.view(run, lineage, caller)


@retried
def reject(
    platform: Platform,
    caller: Caller,
    run_id: str,
    digest: str | None,
    comment: str | None = None,
    channel: Channel = "api",
) -> RunView:
    run, lineage = access.run(platform, caller, run_id)
    _require_open(platform, caller, run, lineage, digest, "reject")
    run.votes.append(_vote(caller, run, False, comment, channel))
    with platform.store.transaction() as transaction:
        progress = Progress(platform, transaction, run, lineage.resource, caller.name)
        progress.tell("approval.rejected", comment=comment)
        progress.end("rejected", f"Rejected by {caller.name}" + (f": {comment}" if comment else "."))
    return queries.view(run, lineage, caller)


@retried
def cancel(platform: Platform, caller: Caller, run_id: str, comment: str | None = None) -> RunView:
    run, lineage = access.run(platform, caller, run_id)
    actions.require_role(lineage, caller, "cancel")
    if run.ended:
        raise Conflict(f"The run has already ended as {run.status}.", code="run_ended")
    if not run.cancel_requested_by:
        run.cancel_requested_by = caller.name
        with platform.store.transaction() as transaction:
            progress = Progress(platform, transaction, run, lineage.resource, caller.name)
            progress.tell("run.cancel_requested", comment=comment)
            # An apply is stopped from inside the runner, so that tofu saves its state and frees its lock.
            if not run.is_touching:
                progress.end(
                    "cancelled", f"Cancelled by {caller.name}" + (f": {comment}" if comment else ".")
                )
    return queries.view(run, lineage, caller)


def _vote(caller: Caller, run: Run, approves: bool, comment: str | None, channel: Channel) -> Vote:
    return Vote(
        by=caller.name,
        epoch=caller.principal.epoch,
        decision="approved" if approves else "rejected",
        plan_digest=run.find_plan().digest,
        comment=comment,
        channel=channel,
    )


def _require_open(
    platform: Platform,
    caller: Caller,
    run: Run,
    lineage: Lineage,
    digest: str | None,
    action: actions.Action,
) -> None:
    actions.require_role(lineage, caller, action)
    if run.status == "approval_pending":
        _require_same_moment(run, lineage.resource)
        keep_time(platform, run, lineage.resource)
    if digest in [plan.digest for plan in run.earlier_plans] and digest != (run.plan and run.plan.digest):
        raise Conflict(
            "That was this run's earlier plan, which has been applied. Read its new one.",
            code="plan_outdated",
        )
    if run.status != "approval_pending":
        raise _closed(run)
    if digest not in (None, run.find_plan().digest):
        raise Conflict(
            "That is not the digest of the plan that waits. Read the run again.", code="plan_mismatch"
        )
    if refusal := actions.decider_obstacle(lineage, caller, action):
        raise refusal.denying(run.resource) if refusal.code != "already_approved" else refusal


def _require_same_moment(run: Run, resource: Resource) -> None:
    """The run and its resource are read one after the other, and a decision may have come between."""
    if resource.run is None or resource.run.id != run.id or resource.status != "approval_pending":
        raise Contention


def _closed(run: Run) -> Conflict:
    if run.ended_as:
        return Conflict(
            run.error or "", code="plan_outdated" if run.ended_as == "outdated" else "approval_expired"
        )
    if run.status in ("queued", "planning"):
        return Conflict("The run has no plan to decide on yet.", code="not_awaiting_approval")
    last = f" {run.votes[-1].by} {run.votes[-1].decision} it." if run.votes else ""
    return Conflict(
        f"The run no longer waits for a decision: it is {run.status}.{last}", code="not_awaiting_approval"
    )


def _drop_lapsed_votes(platform: Platform, caller: Caller, run: Run, lineage: Lineage) -> None:
    """A vote counts only while its voter could still cast it."""
    voters = platform.store.many(Principal, (vote.by for vote in run.approvals))
    rules = lineage.approval(caller.organization)
    lapsed = [
        vote
        for vote in run.approvals
        if vote.epoch != voters[vote.by].epoch
        or not lineage.allows(Caller(voters[vote.by], caller.organization), "owner")
        or (vote.by in run.requesters and not rules.allow_self)
    ]
    run.votes = [vote for vote in run.votes if vote not in lapsed]


def keep_time(platform: Platform, run: Run, resource: Resource) -> None:
    """Ends a wait that has expired, or sends its reminder."""
    with platform.store.transaction() as transaction:
        progress = Progress(platform, transaction, run, resource)
        if run.expires_at and run.expires_at <= now():
            run.ended_as = "expired"
            progress.tell("approval.expired")
            progress.end("cancelled", "The plan expired before it was approved. Start a new run.")
        elif run.remind_at and run.remind_at <= now():
            run.remind_at = None
            progress.tell("approval.reminded")
