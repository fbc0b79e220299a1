"""`groundplan events`."""

from collections.abc import Iterable
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import AuditFilter, CloudEvent
from groundplan.client.resources import is_id
from groundplan.domain.events.event import PREFIX
from groundplan_cli import output, streams
from groundplan_cli.arguments import AnyResource, EventType, first, given, known_type, point_in_time

_LATEST = 20


def events(
    resource: AnyResource = None,
    event_type: EventType = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="A span back from now like 12h, or a time.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Print new events until stopped.")] = False,
) -> None:
    """Show the latest events, or all since a time. With --follow, --json prints one CloudEvent a line."""
    client = Client()
    where = given(
        resource=resource if resource is None or is_id(resource) else client.resources.find(resource).id,
        type=known_type(event_type),
        since=point_in_time("--since", since, ahead=False),
    )
    if follow:
        found = client.events.follow(AuditFilter(**where))
        output.note(("Following. Stop with Ctrl+C.", "dim"))
        _print(found)
        return
    latest = first(client.events.list(AuditFilter(order="desc", **where)), None if since else _LATEST)[::-1]
    if not output.result(latest):
        _print(latest)


def _print(events: Iterable[CloudEvent]) -> None:
    for event in events:
        if stream := streams.json_stream():
            print(event.text(), file=stream, flush=True)
            continue
        data, change = event.data, event.data.changes.get("status")
        output.say(
            (f"{output.moment(event.time)}  ", "dim"),
            (f"{event.type.removeprefix(PREFIX):<26}  ", "" if data.outcome == "success" else "red"),
            (f"{data.template}/{data.name}" if data.template and data.name else event.subject, "bold"),
            f"  {change.after}" if change else "",
            (f"  by {data.actor}", "dim"),
        )
