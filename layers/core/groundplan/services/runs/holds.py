"""Makes a run wait for the end of a freeze. Every way into an apply comes through `apply_or_hold`."""

from groundplan.domain.base.errors import Refusal, Unavailable
from groundplan.domain.base.ids import now
from groundplan.domain.events.event import Event
from groundplan.domain.freezes import FreezeInForce, not_overridden
from groundplan.domain.identity.principals import Caller, Organization, Principal
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.run import HELD_RUNS, Run
from groundplan.services import access, known_secrets
from groundplan.services.freezes import freezes
from groundplan.services.platform import Platform
from groundplan.services.runs import snapshots
from groundplan.services.transitions import RunChange

_MOST_WOKEN = 2000


def blocking(
    platform: Platform, run: Run, lineage: Lineage, organization: Organization
) -> list[FreezeInForce]:
    """The freezes that would keep its apply from beginning now."""
    if run.ended or run.read_only or run.is_touching:
        return []
    return not_overridden(freezes.in_force(platform, organization, lineage.within), run.freeze_overrides)


def hold_if_frozen(change: RunChange, lineage: Lineage, organization: Organization) -> bool:
    if found := blocking(change.platform, change.run, lineage, organization):
        change.release_job()
        change.run.hold(found[0])
        change.save()
    return bool(found)


def apply_or_hold(change: RunChange, lineage: Lineage, organization: Organization) -> None:
    """For a plan that has all the approvals that it needs."""
    if not hold_if_frozen(change, lineage, organization):
        if change.run.status != "planning":
            change.need_job()
        change.move("applying")


def pass_freezes(change: RunChange, caller: Caller, lineage: Lineage, reason: str | None) -> None:
    """Refuses during a freeze, unless an owner of the organization gives a reason to override it."""
    run = change.run
    if found := blocking(change.platform, run, lineage, access.organization(change.platform)):
        reason = known_secrets.around(change.platform, lineage, run.secrets()).mask(reason)
        try:
            run.freeze_overrides.append(freezes.override(caller, found, reason))
        except Refusal as refusal:
            raise refusal.denying(run.resource) from None
        change.emit("freeze.overridden", comment=reason)


def go_on(platform: Platform, run: Run) -> None:
    """Releases a held run if its freeze has ended, or has been overridden."""
    lineage, organization = access.load(platform, run.resource), access.organization(platform)
    found = blocking(platform, run, lineage, organization)
    if found and found[0] == run.held_by:
        return
    with platform.store.transaction() as transaction:
        change = RunChange(platform, transaction, run, lineage.resource)
        if found:
            run.hold(found[0])
            change.save()
        elif run.has_own_approvals:
            _go_on_with_plan(change, lineage, organization)
        else:
            _plan_again(change, lineage)


def _go_on_with_plan(change: RunChange, lineage: Lineage, organization: Organization) -> None:
    """People approved this plan, so no other can take its place."""
    platform, run = change.platform, change.run
    if why := snapshots.why_outdated(platform, lineage, run):
        change.outdate(why)
        return
    if run.expires_at and run.expires_at <= now():
        change.emit("approval.expired")
        run.expire("The plan expired while a change freeze held it. Start a new run.")
        change.save()
        return
    voters = platform.store.many(Principal, (vote.by for vote in run.approvals))
    for reason in run.recount(lineage, organization, voters):
        change.emit("approval.withdrawn", comment=reason)
    if run.has_quorum:
        apply_or_hold(change, lineage, organization)
    else:
        change.move("approval_pending")
        change.emit("approval.requested")


def _plan_again(change: RunChange, lineage: Lineage) -> None:
    """Days may have passed, so its values, checks, policies and approval rules are all taken anew."""
    if snapshots.why_outdated(change.platform, lineage, change.run):
        # Whoever overrode a freeze has not seen these values.
        change.run.freeze_overrides = []
    try:
        snapshots.renew(change.platform, lineage, change.run)
    except Unavailable:
        raise
    except Refusal as refusal:
        change.end("error", f"It cannot be planned again after the freeze. {refusal.shared_detail}")
        return
    change.run.drop_plan()
    change.need_job()
    change.save()


def wake_held(platform: Platform, event: Event) -> None:
    """A freeze was ended early, or a resource may have left one."""
    for id in platform.store.ids(HELD_RUNS, _MOST_WOKEN):
        platform.workflow.revive(id)
