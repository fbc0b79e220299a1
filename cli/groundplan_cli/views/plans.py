"""A plan, in the signs and colours that Terraform's users know."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto

from groundplan.client import Client
from groundplan.client.models import Change, RunView
from groundplan.domain.runs.plans import AttributeChange, PlanFacts, PolicyResult
from groundplan_cli import output
from groundplan_cli.output import Part
from groundplan_cli.views.differences import show_request
from groundplan_cli.views.resources import Titles

_SIGNS = {
    "add": ("+", "green"),
    "change": ("~", "yellow"),
    "destroy": ("-", "red"),
    "replace": ("-/+", "bold red"),
    "import": ("<-", "cyan"),
    "move": ("->", "cyan"),
    "forget": (".", "magenta"),
    "read": ("<=", "dim"),
}
_POLICY_STYLES = {"deny": "red", "warn": "yellow"}


class Detail(Enum):
    OBJECTS = auto()
    # Without the attributes of what is destroyed, and those of a new object that are empty or not known yet.
    CHANGES = auto()
    ALL = auto()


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
    _show_consequences(run.plan)
    if run.beyond_forecast:
        output.say(("The approval of its forecast does not count for this plan:", "bold yellow"))
        for reason in run.beyond_forecast:
            output.block(reason, indent="  ")


def change_lines(change: Change, detail: Detail) -> Iterator[list[Part]]:
    sign, style = _SIGNS.get(change.action, ("?", "bold"))
    line: list[Part] = [(f"{sign:>3} {change.address}", style)]
    remarks = [
        change.action if change.action not in ("add", "change") else "",
        change.previous_address and f"was {change.previous_address}",
        change.import_id and f"id {change.import_id}",
        change.reason,
    ]
    if remark := ", ".join(filter(None, remarks)):
        line.append((f"  ({remark})", "dim"))
    shown = [each for each in change.attributes if _is_shown(change, each, detail)]
    # One element of a map or list must keep its path, or it reads as the whole output.
    is_whole_value = [each.path for each in change.attributes] == ["value"]
    if change.kind == "output" and is_whole_value and detail is not Detail.OBJECTS:
        yield [*line, " = ", *_transition(change, change.attributes[0])]
        return
    yield line
    width = min(max((len(each.path) for each in shown), default=0), 40)
    for attribute in shown:
        yield [f"      {attribute.path:<{width}} = ", *_transition(change, attribute)]
    if change.attributes_omitted and detail is not Detail.OBJECTS:
        yield [(f"      and {change.attributes_omitted} more attributes, too many to keep", "dim")]


def _is_shown(change: Change, attribute: AttributeChange, detail: Detail) -> bool:
    if detail is not Detail.CHANGES:
        return detail is Detail.ALL
    if change.action == "add":
        return attribute.sensitive or attribute.after not in (None, [], {})
    return change.action not in ("destroy", "forget")


def _transition(change: Change, attribute: AttributeChange) -> list[Part]:
    before = output.value(attribute.before)
    after = ("(known after apply)", "dim") if attribute.unknown else (output.value(attribute.after), "")
    parts: list[Part]
    if attribute.sensitive:
        parts = [("(sensitive)", "dim")]
    elif change.action in ("add", "read"):
        parts = [after]
    elif change.action in ("destroy", "forget"):
        parts = [before]
    else:
        parts = [(before, "red"), " -> ", (after[0], after[1] or "green")]
    if attribute.truncated:
        parts.append((" (cut short)", "dim"))
    if attribute.forces_replacement:
        parts.append(("  # forces replacement", "bold red"))
    return parts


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
    for policy in plan.policies:
        show_policy(policy)


def show_policy(policy: PolicyResult) -> None:
    style = _POLICY_STYLES.get(policy.outcome, "green")
    output.say(f"Policy {policy.policy}: ", (policy.outcome.replace("_", "-"), style))
    for message in policy.messages:
        output.say("  ", (message, style))
