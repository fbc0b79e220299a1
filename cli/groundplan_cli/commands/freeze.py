"""`groundplan freeze`."""

import re
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from groundplan.client import Client
from groundplan.client.models import FreezeView, NewFreeze, Weekly
from groundplan.domain.base.errors import Invalid
from groundplan_cli import output
from groundplan_cli.arguments import AnyResource, RunName, Subtree, find_run, given, point_in_time
from groundplan_cli.views.scopes import Scopes

app = typer.Typer()
Reason = Annotated[str, typer.Argument(metavar="REASON")]


@app.command()
def create(
    reason: Reason,
    until: Annotated[
        str, typer.Option(metavar="WHEN", help='A span like 12h, or a time. With --weekly, like "Mon 08:00".')
    ],
    start: Annotated[
        str | None, typer.Option("--from", metavar="WHEN", help="In the same form. Default: now.")
    ] = None,
    on: Subtree = None,
    weekly: Annotated[bool, typer.Option("--weekly", help="Repeat it every week.")] = False,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of a weekly one, like Europe/Berlin. Default: UTC.")
    ] = None,
) -> None:
    """Keep every apply from beginning for a time. One that has begun goes on."""
    if weekly and not start:
        raise Invalid('A weekly freeze needs --from, such as "Fri 16:00".')
    if not weekly and re.match(r"[a-z]{3,} +\d", until, re.IGNORECASE):
        raise Invalid("A day of the week goes with --weekly. For once, give a time like 2030-01-31T18:00Z.")
    if time_zone and not weekly:
        raise Invalid("--time-zone goes with --weekly. Give other times their offset, as in 18:00+01:00.")
    if weekly:
        times = given(
            weekly=Weekly.model_validate({"from": start, "to": until, **given(time_zone=time_zone)})
        )
    else:
        times = given(
            starts_at=point_in_time("--from", None if start == "now" else start, ahead=True),
            ends_at=point_in_time("--until", until, ahead=True),
        )
    client = Client()
    scope = client.resources.find(on).id if on else "organization"
    made = client.freezes.create(NewFreeze(scope=scope, reason=reason, **times))
    output.done(
        made,
        "Set ",
        (made.id, "bold"),
        f" on {on or 'the organization'}: {_period(made)}",
        ", and every week" if weekly else "",
    )


def _period(freeze: FreezeView) -> str:
    zone = ZoneInfo(freeze.weekly.time_zone) if freeze.weekly else None
    start, end = (f"{each.astimezone(zone):%a %Y-%m-%d %H:%M %Z}" for each in freeze.period)
    return f"in force until {end}" if freeze.in_force else f"from {start} to {end}"


@app.command("list")
def list_freezes(resource: AnyResource = None) -> None:
    """List the freezes that are not over, or those that cover a resource."""
    client = Client()
    found = list(client.freezes.list(client.resources.find(resource).id if resource else None))
    scopes = Scopes(client)
    if not output.result(found):
        rows = (
            [each.id, scopes[each.scope], _period(each), str(each.weekly or ""), each.reason]
            for each in found
        )
        output.table(["id", "scope", "period", "repeats", "reason"], rows, empty="There is no freeze.")


@app.command()
def delete(freeze: Annotated[str, typer.Argument(metavar="FREEZE", help="Its id.")]) -> None:
    """End a freeze. The runs that it holds go on."""
    Client().freezes.delete(freeze)
    output.done({"deleted": freeze}, f"Ended {freeze}")


@app.command()
def override(run: RunName, reason: Reason) -> None:
    """Let one run pass the freezes in force, as an owner of the organization. It is no approval."""
    client = Client()
    passed = client.runs.override_freeze(find_run(client, run).id, reason)
    output.done(passed, f"Run {passed.id} may pass the freeze. The other owners are told.")
