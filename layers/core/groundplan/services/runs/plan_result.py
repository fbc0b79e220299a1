"""What follows from a plan: an end, a wait for people, or the apply."""

from datetime import timedelta

from groundplan.domain.base import limits
from groundplan.domain.base.ids import now
from groundplan.domain.events.event import FieldChange
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.run import Plan
from groundplan.services import access
from groundplan.services.resources import staleness
from groundplan.services.runs import snapshots
from groundplan.services.transitions import Progress
from groundplan.wire.jobs import Planned, Report


def record(progress: Progress, lineage: Lineage, report: Report) -> None:
    platform, run, resource = progress.platform, progress.run, progress.resource
    planned = report.planned
    if report.error or planned is None:
        progress.end("error", report.error or "The runner was stopped before the plan was made.")
        return
    reached = (
        []
        if run.phase == "destroy" or run.action == "check_drift"
        else list(staleness.reached(platform, resource, planned.changed_outputs))
    )
    run.plan = plan = Plan(
        **dict(planned), task=report.task, reaches=reached[: limits.PAGE], reach_count=len(reached)
    )
    if not run.speculative:
        for orphan in resource.orphans:
            orphan.importable &= orphan.address not in planned.dropped_imports
    plan.unaccounted = [
        orphan.address
        for orphan in resource.orphans
        if not orphan.awaits_import or orphan.address in planned.dropped_imports
    ][: limits.PAGE]
    if run.action == "check_drift":
        _record_drift(progress, planned)
    if run.read_only:
        progress.end("done")
    elif denials := [result for result in plan.policies if result.outcome == "deny"]:
        said = " ".join(f"{each.policy}: {'; '.join(each.messages[:10])}" for each in denials)
        progress.end("rejected", f"Denied by policy. {said}")
    elif snapshots.is_outdated(lineage, run):
        progress.outdate(snapshots.INHERITED_CHANGE)
    else:
        _seek_approval(progress, lineage, plan)


def _record_drift(progress: Progress, planned: Planned) -> None:
    resource = progress.resource
    before, resource.drifted, resource.drift_checked_at = resource.drifted, planned.drifted > 0, now()
    if before or resource.drifted:
        type = "resource.drift_detected" if resource.drifted else "resource.drift_cleared"
        progress.tell(type, {"drifted": FieldChange(before=before, after=resource.drifted)})


def _seek_approval(progress: Progress, lineage: Lineage, plan: Plan) -> None:
    platform, run = progress.platform, progress.run
    rules = lineage.approval(access.organization(platform))
    routine = not run.repairs and any(result.outcome == "auto_approve" for result in plan.policies)
    if plan.summary.changes_nothing or (not run.adopting and (routine or not rules.required)):
        run.approvers_needed = 0
        progress.move("applying")
        return
    run.approvers_needed = rules.approvers
    run.expires_at = now() + timedelta(hours=rules.expires_after_hours)
    run.remind_at = now() + timedelta(hours=rules.remind_after_hours)
    linger = platform.deployment.linger
    if progress.job and linger:
        progress.job.idle_until = now() + timedelta(seconds=linger)
    else:
        progress.release_job()
    progress.move("approval_pending")
    progress.tell("approval.requested")
