"""Approving, rejecting and cancelling. Every channel comes through here."""

from groundplan.adapters.store import Contention, retried
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.ids import now
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Channel, Run
from groundplan.services import access, known_secrets
from groundplan.services.platform import Platform
from groundplan.services.runs import holds, queries, snapshots, votes
from groundplan.services.transitions import RunChange
from groundplan.wire.runs import RunView


@retried
def approve(
    platform: Platform,
    caller: Caller,
    run_id: str,
    digest: str,
    comment: str | None = None,
    channel: Channel = "api",
    override: str | None = None,
) -> RunView:
    """Counts one vote for the plan with this digest, and lets the apply begin once there are enough.

    The vote and the start of the apply are one transaction, so two last votes start one apply. A plan that
    has expired, or whose values have changed, is ended instead.
    """
    run, lineage = access.run(platform, caller, run_id)
    if run.held_by and override is not None:
        return override_freeze(platform, caller, run_id, override, digest)
    _require_open(platform, caller, run, lineage, digest, "approve")
    comment = known_secrets.around(platform, lineage, run.secrets()).mask(comment)
    if why := snapshots.why_outdated(platform, lineage, run):
        with platform.store.transaction() as transaction:
            RunChange(platform, transaction, run, lineage.resource).outdate(why)
        raise run.why_not_waiting()
    with platform.store.transaction() as transaction:
        change = RunChange(platform, transaction, run, lineage.resource, caller.name)
        holds.pass_freezes(change, caller, lineage, override)
        run.vote(caller.principal, "approved", comment, channel)
        change.emit("approval.granted", comment=comment)
        if run.has_quorum:
            holds.apply_or_hold(change, lineage, caller.organization)
        change.save()
    return queries.view(platform, run, lineage, caller)


@retried
def override_freeze(
    platform: Platform, caller: Caller, run_id: str, reason: str, digest: str | None = None
) -> RunView:
    """Lets one run pass the freezes that are in force. It is no approval."""
    run, lineage = access.run(platform, caller, run_id)
    caller.require("owner", "override a change freeze")
    if not holds.blocking(platform, run, lineage, access.organization(platform)):
        raise Conflict("No change freeze is in this run's way.", code="wrong_state")
    if digest and digest != (run.plan and run.plan.digest):
        raise Conflict("That is not the digest of this run's plan. Read the run again.", code="plan_mismatch")
    if why := snapshots.why_outdated(platform, lineage, run):
        raise Conflict(f"Its plan is outdated: {why}. Cancel it, and start a new run.", code="plan_outdated")
    with platform.store.transaction() as transaction:
        change = RunChange(platform, transaction, run, lineage.resource, caller.name)
        holds.pass_freezes(change, caller, lineage, reason)
        transaction.put(run)
        transaction.afterwards(lambda: platform.workflow.revive(run.id))
    return queries.view(platform, run, lineage, caller)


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
    comment = known_secrets.around(platform, lineage, run.secrets()).mask(comment)
    run.vote(caller.principal, "rejected", comment, channel)
    with platform.store.transaction() as transaction:
        change = RunChange(platform, transaction, run, lineage.resource, caller.name)
        change.emit("approval.rejected", comment=comment)
        change.end("rejected", f"Rejected by {caller.name}" + (f": {comment}" if comment else "."))
    return queries.view(platform, run, lineage, caller)


@retried
def cancel(platform: Platform, caller: Caller, run_id: str, comment: str | None = None) -> RunView:
    """Ends a run at once, unless it is applying: tofu is then interrupted, saves its state and unlocks it."""
    run, lineage = access.run(platform, caller, run_id)
    actions.require_role(lineage, caller, "cancel")
    comment = known_secrets.around(platform, lineage, run.secrets()).mask(comment)
    if run.request_cancel(caller.name):
        with platform.store.transaction() as transaction:
            change = RunChange(platform, transaction, run, lineage.resource, caller.name)
            change.emit("run.cancel_requested", comment=comment)
            if not run.is_touching:
                run.end("cancelled", f"Cancelled by {caller.name}" + (f": {comment}" if comment else "."))
            change.save()
    return queries.view(platform, run, lineage, caller)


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
        votes.settle(platform, run, lineage, caller.organization)
    run.require_waiting(digest)
    if refusal := actions.decider_obstacle(lineage, caller, action):
        # Approving twice is no attempt to do what one may not, so it stays out of the audit log.
        if refusal.code != "already_approved":
            refusal.denying(run.resource)
        raise refusal


def _require_same_moment(run: Run, resource: Resource) -> None:
    """The run and its resource are read one after the other, and a decision may have come between."""
    if resource.run is None or resource.run.id != run.id or resource.status != "approval_pending":
        raise Contention


def keep_time(platform: Platform, run: Run, resource: Resource) -> None:
    """Ends a wait that has expired, or sends its reminder."""
    with platform.store.transaction() as transaction:
        change = RunChange(platform, transaction, run, resource)
        if run.has_expired(now()):
            change.emit("approval.expired")
            run.expire()
            change.save()
        elif run.take_reminder(now()):
            change.emit("approval.reminded")
            change.save()
