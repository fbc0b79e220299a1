"""A batch's forecast: each member's changes, and the totals."""

from collections.abc import Sequence
from functools import partial

from groundplan.client import Client
from groundplan.wire.batches import BatchView, MemberView
from groundplan.wire.forecasts import MemberForecast
from groundplan.wire.plan_text import Detail, change_lines
from groundplan_cli import output
from groundplan_cli.output import Part
from groundplan_cli.views.batches import counted
from groundplan_cli.views.differences import show_differences
from groundplan_cli.views.plans import show_check, show_cost, show_policy
from groundplan_cli.views.resources import Titles


def show_forecast(client: Client, batch: BatchView, members: Sequence[MemberView], detail: Detail) -> None:
    assert batch.forecast
    titles = Titles(client)
    titles |= {each.key: each.title for each in members}
    planned = [(each, each.forecast) for each in members if each.forecast and _has_news(each.forecast)]
    for member, forecast in planned:
        show_member(client, batch.id, member, forecast, detail, titles)
    output.heading("Forecast")
    output.table(
        ["resource", "path", "run", "changes", *([] if batch.dry_run else ["approval"])],
        (
            [each.title, each.path, forecast.action or "", _changes(forecast), *_approval(forecast)]
            for each, forecast in planned
        ),
        indent="  ",
    )
    for verb, field in (("Destroys", "destroyed"), ("Replaces", "replaced")):
        for member, forecast in planned:
            if addresses := getattr(forecast, field):
                output.say((f"  {verb} in {member.title}: ", "bold red"), ", ".join(addresses))
    totals = batch.forecast
    output.say((f"In all: {totals.summary}.", "bold"))
    show_cost(totals.cost, tuple)
    if totals.freeze:
        output.say((str(totals.freeze), "yellow"))
    if totals.deferred:
        output.say((f"{counted(totals.deferred, 'resource')} could not be forecast.", "yellow"))
    if totals.denied:
        output.say(
            (f"A check or a policy denies the changes of {counted(totals.denied, 'resource')}.", "red")
        )


def _has_news(forecast: MemberForecast) -> bool:
    return forecast.action is not None or forecast.deferred is not None


def show_member(
    client: Client, batch: str, member: MemberView, forecast: MemberForecast, detail: Detail, titles: Titles
) -> None:
    output.heading(f"{member.title}  {member.path}")
    if member.status == "waiting" and member.reason:
        output.say(member.reason)
    if forecast.deferred:
        output.say(
            ("It cannot be forecast. If it can run at its turn, its plan will need an approval:", "yellow")
        )
        output.block(forecast.deferred, indent="  ")
        return
    if forecast.action == "update":
        show_differences("Settings that changed", forecast.changes, member.resource or member.key, titles)
        output.say()
    for change in client.batches.forecast(batch, member.key):
        for line in change_lines(change, detail):
            output.say(*line)
    if forecast.summary.changes_nothing:
        output.say(("  No changes.", "dim"))
    show_cost(forecast.cost, partial(client.batches.forecast_costs, batch, member.key))
    for lead, text in (
        ("Needs approval", forecast.approval_reason),
        ("Will ask again", forecast.asked_again),
    ):
        if text:
            output.say((f"{lead}: ", "yellow"), text)
    for warning in forecast.warnings:
        output.say(("Warning: ", "bold yellow"), warning)
    for check in forecast.checks:
        show_check(check)
    for policy in forecast.policies:
        show_policy(policy)


def _changes(forecast: MemberForecast) -> Part:
    if forecast.deferred:
        return "cannot be forecast", "yellow"
    return str(forecast.summary), "red" if forecast.summary.destroy or forecast.summary.replace else ""


def _approval(forecast: MemberForecast) -> list[Part]:
    if forecast.approval is None:
        return []
    if forecast.approval == "waiting":
        count = (
            f" ({len(forecast.approvers)} of {forecast.approvers_needed})"
            if forecast.approvers_needed > 1
            else ""
        )
        return [(f"waits for {'you' if forecast.may_approve else 'its owners'}{count}", "yellow")]
    return [
        {"not_needed": "not needed", "asked_again": "will ask again"}.get(
            forecast.approval, forecast.approval
        )
    ]
