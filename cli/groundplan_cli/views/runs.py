"""Runs, one by one and in lists."""

from collections.abc import Iterable, Mapping

from groundplan.client import Client
from groundplan.client.models import RunView
from groundplan.client.polls import Log
from groundplan_cli import output, streams
from groundplan_cli.arguments import title
from groundplan_cli.views.resources import coloured, show_outputs


def show_outcome(client: Client, run: RunView) -> None:
    action = run.action.replace("_", " ")
    if run.status == "error":
        output.note((f"✗ The {action} failed.", "bold red"))
        output.block(run.error or "", indent="  ", err=True)
        output.note("  The whole log: ", (f"groundplan logs {run.id}", "cyan"))
    elif run.status != "done":
        refusal = next((each for each in run.decisions if each.decision == "rejected"), None)
        output.note((f"The {action} was {run.status}{f' by {refusal.by}' if refusal else ''}.", "yellow"))
        output.block((refusal.comment if refusal else None) or run.error or "", indent="  ", err=True)
    elif run.action == "dry_run":
        output.say(("This was a dry run. Nothing was applied.", "dim"))
    elif run.action != "check_drift":
        resource = client.resources.get(run.resource)
        approvers = ", ".join(dict.fromkeys(each.by for each in run.decisions))
        approval = f" Requested by {run.requester}, approved by {approvers}." if approvers else ""
        ending = {"destroy": "destroyed", "update": "up to date"}.get(run.action, "provisioned")
        output.say((f"✓ {title(resource)} is {ending}.", "bold green"), approval)
        if resource.outputs:
            output.heading("Outputs")
            show_outputs(resource.outputs, indent="  ")


def show_runs(runs: Iterable[RunView], titles: Mapping[str, str], empty: str) -> None:
    output.table(
        ["id", "resource", "action", "status", "plan", "requester", "time"],
        (
            [
                run.id,
                titles[run.resource],
                run.action,
                ("held by a freeze", "yellow") if run.is_held else coloured(run.status),
                str(run.plan.summary) if run.plan else "",
                run.requester,
                output.moment(run.time or run.created_at),
            ]
            for run in runs
        ),
        empty=empty,
    )


def show_log(log: Log, follow: bool) -> None:
    parts = log.follow() if follow else log
    if streams.json_stream():
        output.result({"text": "".join(parts)})
        return
    rest = ""
    for part in parts:
        lines, end, rest = (rest + part).rpartition("\n")
        output.block(lines + end)
    output.block(rest)
