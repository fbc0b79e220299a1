"""What differs from a resource's last apply: why it is stale, or what a run changes."""

from collections.abc import Mapping, Sequence

from groundplan.client.models import Difference, RunView
from groundplan_cli import output
from groundplan_cli.output import Part


def show_differences(
    heading: str, differences: Sequence[Difference], own: str, titles: Mapping[str, str]
) -> None:
    """`own` is the resource's id. `titles` names its ancestors."""
    if differences:
        output.heading(heading)
        rows: list[list[Part]] = [
            [each.subject.removeprefix("the "), values_of(each), (_origin(each, own, titles), "dim")]
            for each in differences
        ]
        output.table([], rows, indent="  ")


def show_request(run: RunView, titles: Mapping[str, str]) -> None:
    """What an approver should know beside the plan."""
    output.say()
    output.say("Resource: ", (run.resource_path, "bold"))
    show_differences("Settings that changed", run.changes, run.resource, titles)
    for override in run.overrides:
        output.say(
            ("Overrides ", "yellow"), f"the {override.kind} {override.name} of {titles[override.resource]}"
        )
    if run.approval_reason:
        output.say(("Needs approval: ", "yellow"), run.approval_reason)
    if run.protected and run.plan and (run.plan.summary.destroy or run.plan.summary.replace):
        output.say(
            ("This resource is protected, and the plan destroys or replaces some of its objects.", "bold red")
        )


def values_of(difference: Difference) -> str:
    if difference.problem:
        return difference.problem
    if difference.sensitive:
        return "(sensitive)"
    if difference.kind == "integration" and difference.resource is None:
        return "edited"
    after = "(none)" if difference.after is None else output.value(difference.after)
    return after if difference.before is None else f"{output.value(difference.before)} -> {after}"


def _origin(difference: Difference, own: str, titles: Mapping[str, str]) -> str:
    parts = []
    if difference.resource and difference.resource != own:
        source = titles[difference.resource]
        parts.append(f"from {source}.{difference.output}" if difference.output else f"from {source}")
    if difference.moved:
        parts.append(
            "after the move of this resource"
            if difference.moved == own
            else f"after the move of {titles[difference.moved]}"
        )
    if authors := ", ".join(difference.authors) or difference.by:
        parts.append(f"by {authors}")
    return ", ".join(parts)
