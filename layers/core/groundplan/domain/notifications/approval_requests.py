"""The request to approve a plan, and what has become of it. Neither shows a setting's value."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from groundplan.domain.base.ids import now
from groundplan.domain.base.masking import SECRET_ID, has_secret_id
from groundplan.domain.checks.results import CheckResult
from groundplan.domain.costs.cost import Cost
from groundplan.domain.forecasts.ballot import ForecastVote
from groundplan.domain.notifications.notices import Notice, Section, clock, facts_of, plain
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.inheritance import Override
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.plans import Plan, PolicyResult
from groundplan.domain.runs.run import Run, Vote
from groundplan.domain.templates.template import version_id

Stage = Literal["waiting", "applying", "applied", "failed", "rejected", "cancelled", "expired", "outdated"]

_CHANNELS = {"api": "through the API", "portal": "in the portal", "slack": "in Slack", "mail": "by mail"}
_VERDICTS = {"deny": "denies", "warn": "warns", "auto_approve": "would let it through", "pass": "passes"}
_QUOTING = ("It could not be forecast", "There is a new warning", "A check has a new finding")
_PROTECTED = "This resource is protected, and the plan destroys or replaces some of its objects."


def request(run: Run, plan: Plan, lineage: Lineage) -> Notice:
    resource = lineage.resource
    summary = plan.summary
    # An approver can read all that is below the resource, but maybe not what refers to it.
    reached = (f"{each.template}/{each.name}" for each in plan.reaches if not each.outside)
    unsure = [each.address for each in resource.orphans if not each.awaits_import]
    loses_objects = resource.protected and bool(summary.destroy or summary.replace)
    version = lineage.versions.get(version_id(resource.template, run.snapshot.version))
    version_warning = version.lifecycle_warning if version and run.phase == "create" else None
    sections = [
        Section.of("Protected", [_PROTECTED] if loses_objects else [], alarming=True),
        Section.of(f"Destroys {summary.destroy:,}", plan.destroyed, summary.destroy, alarming=True),
        Section.of(f"Replaces {summary.replace:,}", plan.replaced, summary.replace, alarming=True),
        Section.of("Repair by hand", _repairs(run), alarming=True),
        Section.of("May exist already, so look before they are made twice", unsure, alarming=True),
        Section.of("Version", filter(None, [version_warning]), alarming=True),
        Section.of("Settings that changed", (_change(each, lineage) for each in run.changes)),
        Section.of("Overrides what it inherits", (_override(each, lineage) for each in run.overrides)),
        Section.of("Why its forecast's approval does not count", _beyond_forecast(run), alarming=True),
        Section.of("Why it needs approval", filter(None, [run.approval_reason])),
        Section.of("Cost", cost_lines(plan.cost)),
        Section.of("Checks", check_lines(plan.checks)),
        Section.of("Policies", verdicts(plan.policies)),
        Section.of(f"Reaches {plan.reach_count:,} that depend on it", reached, plan.reach_count),
    ]
    editors = [name for name in run.requesters if name != run.requester]
    return Notice(
        headline=plain(f"{run.requester} wants to {run.action} {resource.title}"),
        summary=str(summary),
        sections=[section for section in sections if section.lines],
        facts=facts_of(
            {
                "Step": _step(run, plan),
                "Batch": run.batch,
                "Path": lineage.path,
                "Uses": ", ".join(run.snapshot.integration_names),
                "Labels": ", ".join(resource.proposed.labels),
                "Version": run.snapshot.version,
                "Edited by": ", ".join(editors),
                "Reason": None if run.repairs else run.reason,
                "Description": resource.description,
                "Plan": plan.digest.rpartition(":")[2][:12],
            }
        ),
        path=f"/runs/{run.id}",
    )


def _beyond_forecast(run: Run) -> Iterator[str]:
    for reason in run.beyond_forecast:
        # What follows these openings comes from OpenTofu, and may quote a value.
        opening = next((each for each in _QUOTING if reason.startswith(each)), None)
        yield f"{opening}." if opening else reason


def _change(change: Difference, lineage: Lineage) -> str:
    """Names the setting, its place and its authors, and never its values."""
    line = change.subject.removeprefix("the ")
    if change.resource and change.resource in lineage.resource.ancestors:
        line += f", from {lineage.resources[change.resource].title}"
    if change.moved:
        line += ", after a move"
    return f"{line}, by {', '.join(change.authors)}" if change.authors else line


def _override(override: Override, lineage: Lineage) -> str:
    source = lineage.resources.get(override.resource)
    return f"{override.kind} {override.name} of {source.title if source else 'a former ancestor'}"


def _step(run: Run, plan: Plan) -> str | None:
    if run.action != "recreate":
        return None
    first = run.phase == "destroy" or plan in run.earlier_plans
    return "1 of 2: destroy. The plan that creates needs its own approval." if first else "2 of 2: create"


def _repairs(run: Run) -> Iterator[str]:
    if not (repairs := run.repairs):
        return
    yield f"Reason: {run.reason}"
    yield from (f"forget {address}" for address in repairs.forget)
    yield from (f"replace {address}" for address in repairs.replace)
    for address, id in repairs.imports.items():
        # A run that an earlier release stored holds even a secret id in clear.
        yield f"import {SECRET_ID if has_secret_id(address) else id} as {address}"
    yield from (f"move {old} to {new}" for old, new in repairs.moves.items())
    yield from (f"only {address}" for address in repairs.targets)
    if not repairs.refresh:
        yield "no refresh: the plan shows the objects as the state has them, not as they are now"


def cost_lines(cost: Cost | None) -> list[str]:
    return [] if cost is None or cost.is_nothing else [f"{str(cost)[0].upper()}{str(cost)[1:]}"]


def check_lines(results: list[CheckResult]) -> Iterator[str]:
    """Without the findings' messages and the output, which may quote a value."""
    for result in sorted(results, key=lambda each: each.passed):
        count = (
            f", with {result.finding_count:,} finding{'s' * (result.finding_count > 1)}"
            if result.finding_count
            else ""
        )
        yield f"{result.check} {result.verdict}{count}"
        yield from (f"{result.check}: {heading}" for heading in result.headings[:3])


def verdicts(results: list[PolicyResult]) -> Iterator[str]:
    for outcome, verdict in _VERDICTS.items():
        for result in (each for each in results if each.outcome == outcome):
            if not result.messages:
                yield f"{result.policy} {verdict}"
            for text in result.messages:
                yield f"{result.policy} {verdict}: {text}"


class Standing(NamedTuple):
    stage: Stage
    text: str
    decisions: list[str]


def decision_line(vote: Vote | ForecastVote) -> str:
    comment = f": {vote.comment}" if vote.comment else ""
    return plain(f"{vote.decision.capitalize()} by {vote.by} {_CHANNELS.get(vote.channel, '')}{comment}")


def standing(run: Run, digest: str) -> Standing:
    votes = [vote for vote in run.votes if vote.plan_digest == digest]
    decisions = [decision_line(vote) for vote in votes]
    stage, text = _stage(run, digest)
    return Standing(stage, plain(text, 500), decisions)


def _stage(run: Run, digest: str) -> tuple[Stage, str]:
    if run.held_by and run.find_plan().digest == digest:
        return "applying", f"The plan is approved, and waits. {run.held_by}"
    if run.plan is None or run.plan.digest != digest or run.status in ("queued", "planning"):
        return "outdated", "This plan has been applied, and the run has gone on to its next plan."
    waits = run.status == "approval_pending"
    if run.ended_as == "expired" or (waits and run.expires_at and run.expires_at <= now()):
        return "expired", "The plan expired before it was approved. Start a new run."
    if waits:
        until = f" until {clock(run.expires_at)}" if run.expires_at else ""
        count = f" It has {len(run.approvals)} of {run.approvers_needed}." if run.approvers_needed > 1 else ""
        return "waiting", f"Waits for approval{until}.{count}"
    match run.status:
        case "applying":
            return "applying", "The plan is being applied."
        case "done":
            return "applied", "The plan has been applied."
        case "error":
            return "failed", f"The run failed. {run.error or ''}"
        case "rejected":
            return "rejected", "The plan was rejected. Nothing of it was applied."
    return "outdated" if run.ended_as else "cancelled", run.error or "The run was cancelled."
