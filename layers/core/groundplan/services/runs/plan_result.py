"""What follows from a plan: an end, a wait for people, or the apply."""

from datetime import timedelta

from groundplan.domain.base import limits
from groundplan.domain.base.ids import now
from groundplan.domain.events.event import FieldChange
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.git_accounts import is_unknown
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.approval_rules import ApprovalRules
from groundplan.domain.runs.plans import Plan, Reached
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.integrations import role_advice
from groundplan.services.platform import Platform
from groundplan.services.policies import policies
from groundplan.services.resources import staleness
from groundplan.services.runs import forecast_approval, holds, snapshots, tasks
from groundplan.services.transitions import RunChange
from groundplan.wire.jobs import Planned, Report


def record(change: RunChange, lineage: Lineage, report: Report) -> None:
    """No plan goes on to its approval or its apply if it is denied, or if its values have changed."""
    platform, run, resource = change.platform, change.run, change.resource
    planned = report.planned
    if report.error or planned is None:
        error = report.error or "The runner was stopped before the plan was made."
        change.end("error", role_advice.with_advice(platform, error, run.snapshot.integration_names))
        return
    reached: list[Reached] = []
    if run.phase == "create" and run.action != "check_drift":
        reached = list(staleness.reached(platform, resource, planned.changed_outputs))
    run.plan = plan = plan_of(platform, run, resource, report.task, planned)
    plan.reaches = reached[: limits.PAGE]
    plan.reach_count = len(reached)
    if not run.speculative:
        for orphan in resource.orphans:
            orphan.importable &= orphan.address not in planned.dropped_imports
    if run.action == "check_drift":
        _record_drift(change, planned)
    if run.read_only:
        change.end("done")
    elif plan.denial:
        change.end("rejected", plan.denial)
    elif why := snapshots.why_outdated(change.platform, lineage, run):
        change.outdate(why)
    else:
        _seek_approval(change, lineage)


def plan_of(platform: Platform, run: Run, resource: Resource, task: str, planned: Planned) -> Plan:
    """What the runner found, with the warnings that only the platform can give."""
    plan = Plan(**dict(planned), task=task)
    plan.warnings = [*run.secret_warnings, *plan.warnings]
    version = tasks.version_of(platform, run, resource)
    if version and version.lifecycle_warning and run.phase == "create" and run.action != "check_drift":
        plan.warnings.insert(0, version.lifecycle_warning)
    plan.unaccounted = [
        orphan.address
        for orphan in resource.orphans
        if not orphan.awaits_import or orphan.address in planned.dropped_imports
    ][: limits.PAGE]
    return plan


def _record_drift(change: RunChange, planned: Planned) -> None:
    resource = change.resource
    before = resource.drifted
    resource.drifted = planned.drifted > 0
    resource.drift_checked_at = now()
    if before or resource.drifted:
        type: EventType = "resource.drift_detected" if resource.drifted else "resource.drift_cleared"
        change.emit(type, {"drifted": FieldChange(before=before, after=resource.drifted)})


def note_approval_reason(platform: Platform, lineage: Lineage, run: Run, rules: ApprovalRules) -> None:
    last = lineage.resource.used or run.snapshots.get("destroy")
    if last and run.find_plan().policies:
        in_scope = {policy.id: policy.rego for policy in policies.in_force(platform, lineage.resource)}
        run.guard_policies(in_scope, name_is_known=last.name is not None)
    if lineage.resource.used_is_guess and (rules.required or not run.find_plan().summary.changes_nothing):
        run.approval_reason = "A state was restored, and what it was applied with is not known."
    if unknown := list(filter(is_unknown, run.requesters)):
        run.approval_reason = (
            f"It applies a change by {', '.join(unknown[:5])}, whom no principal stands for."
        )


def _seek_approval(change: RunChange, lineage: Lineage) -> None:
    platform, run = change.platform, change.run
    organization = access.organization(platform)
    rules = lineage.approval(organization)
    snapshots.complete_old_run(platform, lineage, run)
    note_approval_reason(platform, lineage, run, rules)
    if run.forecast:
        forecast_approval.count(change, lineage, organization)
    if not run.needs_approval(rules):
        run.skip_approval()
        holds.apply_or_hold(change, lineage, organization)
        return
    if run.approvals and run.has_quorum:
        holds.apply_or_hold(change, lineage, organization)
        return
    # A job takes tens of seconds to start on AWS, so this one stays a little for a quick approval.
    linger = platform.deployment.linger
    if change.job and linger:
        change.job.idle_until = now() + timedelta(seconds=linger)
    else:
        change.release_job()
    run.await_approval(rules, now())
    change.save()
    change.emit("approval.requested")
