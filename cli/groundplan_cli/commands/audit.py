"""`groundplan audit`."""

import json
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import AuditFilter, AuditItem
from groundplan.client.resources import is_id
from groundplan.domain.events.event import Outcome
from groundplan.wire import csv_lists
from groundplan_cli import output, streams
from groundplan_cli.arguments import (
    AnyResource,
    Below,
    EventType,
    When,
    first,
    given,
    known_type,
    point_in_time,
)


def audit(
    resource: AnyResource = None,
    ancestor: Below = None,
    actor: Annotated[str | None, typer.Option(metavar="PRINCIPAL")] = None,
    event_type: EventType = None,
    outcome: Outcome | None = None,
    since: When = None,
    until: When = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="How many of the latest; 0 is all.")] = 50,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Export all that matches as JSON Lines.")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Export all that matches as CSV.")] = False,
) -> None:
    """Show who did what, oldest first. Name a deleted resource by its id."""
    client = Client()
    where = given(
        resource=resource if resource is None or is_id(resource) else client.resources.find(resource).id,
        ancestor=ancestor and client.resources.find(ancestor).id,
        actor=actor,
        type=known_type(event_type),
        outcome=outcome,
        since=point_in_time("--since", since, ahead=False),
        until=point_in_time("--until", until, ahead=False),
    )
    if csv:
        output.csv(csv_lists.AUDIT, client.audit.list(AuditFilter(**where)))
        return
    if jsonl:
        for item in client.audit.list(AuditFilter(**where)):
            print(json.dumps(item.model_dump(mode="json", warnings=False)), file=streams.json_stream())
        return
    found = first(client.audit.list(AuditFilter(order="desc", **where)), limit + 1 if limit else None)
    if limit and len(found) > limit:
        found.pop()
        output.note((f"These are the latest {limit}. --limit 0 shows all.", "dim"))
    found.reverse()
    if not output.result(found):
        output.table(
            ["time", "actor", "event", "subject", "details"], map(_row, found), empty="Nothing matches."
        )


def _row(item: AuditItem) -> list[output.Part]:
    facts = item.details
    details = [
        item.outcome if item.outcome != "success" else "",
        facts.action,
        facts.run_status or facts.status,
        ", ".join(item.changes),
        facts.comment or facts.error or facts.reason,
    ]
    return [
        output.moment(item.time),
        item.actor,
        item.type.removeprefix("groundplan."),
        f"{facts.template}/{facts.name}" if facts.template and facts.name else item.subject,
        ("; ".join(filter(None, details)), "" if item.outcome == "success" else "red"),
    ]
