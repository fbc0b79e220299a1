"""A plan, in the signs and colours that Terraform's users know."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from groundplan.client import Client
from groundplan.client.models import Change, CheckResult, Cost, ObjectCost, RunView
from groundplan.domain.runs.plans import PlanFacts, PolicyResult
from groundplan.wire.plan_text import Detail, change_lines, cost_line
from groundplan_cli import output
from groundplan_cli.views.differences import show_request
from groundplan_cli.views.resources import Titles

_OBJECTS_PRICED = 20
_POLICY_STYLES = {"deny": "red", "warn": "yellow"}


def show_plan(client: Client, run: RunView, changes: Iterable[Change], detail: Detail) -> None:
    assert run.plan
    show_request(run, Titles(client))
    output.say()
    for change in changes:
        for line in change_lines(change, detail):
            output.say(*line)
    if not run.plan.summary.changes_nothing:
        output.say()
    step = {"destroy": " 1 of 2", "create": " 2 of 2"}.get(run.phase, "") if run.action == "recreate" else ""
    output.say((f"Plan{step}: {run.plan.summary}.", "bold"))
    show_cost(run.plan.cost, partial(client.runs.costs, run.id, run.plan.digest))
    _show_consequences(run.plan)
    if run.beyond_forecast:
        output.say(("The approval of its forecast does not count for this plan:", "bold yellow"))
        for reason in run.beyond_forecast:
            output.block(reason, indent="  ")


def _show_consequences(plan: PlanFacts) -> None:
    if plan.unaccounted:
        lead = "An apply that was cut off may have made these, and the plan does not know of them: "
        output.say((lead, "bold red"), ", ".join(plan.unaccounted))
    for warning in plan.warnings:
        output.say(("Warning: ", "bold yellow"), warning)
    if plan.untagged:
        output.say(("These would miss the tags: ", "yellow"), ", ".join(plan.untagged))
    if plan.reach_count:
        names = ", ".join(f"{each.template}/{each.name}" for each in plan.reaches)
        more = plan.reach_count - len(plan.reaches)
        output.say(
            ("These will become stale: ", "yellow"),
            " and ".join(filter(None, (names, f"{more} not named here" if more else ""))),
        )
    for check in plan.checks:
        show_check(check)
    for policy in plan.policies:
        show_policy(policy)


def show_cost(cost: Cost | None, by_object: Callable[[], Iterable[ObjectCost]]) -> None:
    if cost and not cost.is_nothing:
        output.say(("Cost: ", "bold"), f"{str(cost).rstrip('.')}.")
        objects = iter(by_object())
        for each in islice(objects, _OBJECTS_PRICED):
            output.say((f"  {cost_line(each)}", "" if each.monthly_before != each.monthly_after else "dim"))
        if more := sum(1 for _ in objects):
            output.say((f"  And {more:,} more, whose cost changes less.", "dim"))


def show_check(check: CheckResult) -> None:
    style = "green" if check.passed else "red" if check.enforced else "yellow"
    output.say(f"Check {check.check}: ", (check.verdict, style))
    output.block("\n".join(check.lines()), indent="  ")


def show_policy(policy: PolicyResult) -> None:
    style = _POLICY_STYLES.get(policy.outcome, "green")
    output.say(f"Policy {policy.policy}: ", (policy.outcome.replace("_", "-"), style))
    for message in policy.messages:
        output.say("  ", (message, style))
