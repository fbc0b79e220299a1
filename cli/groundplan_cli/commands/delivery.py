"""`groundplan delivery`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import DeliveryView
from groundplan.domain.events.event import PREFIX
from groundplan_cli import output
from groundplan_cli.arguments import Limit, find_run, first

app = typer.Typer()


@app.command("list")
def list_deliveries(
    of: Annotated[str, typer.Argument(metavar="OF", help="A subscription's id, a run's id, or a resource.")],
    limit: Limit = 50,
    status: Annotated[
        str | None, typer.Option(help="Only pending, delivered, failed or skipped ones.")
    ] = None,
) -> None:
    """List what was sent for a subscription, or to a run's approvers, newest first."""
    client = Client()
    where = {"subscription": of} if of.startswith("sub_") else {"run": find_run(client, of).id}
    found = first(client.deliveries.list(**where, status=status), limit)
    if not output.result(found):
        headings = ["id", "time", "event", "for", "status", "last attempt"]
        output.table(headings, map(_row, found), empty="Nothing was sent.")


def _row(delivery: DeliveryView) -> list[output.Part]:
    last = delivery.attempts[-1].result if delivery.attempts else ""
    if last and delivery.next_attempt_at:
        last += f" (next at {output.moment(delivery.next_attempt_at)})"
    return [
        delivery.id,
        output.moment(delivery.created_at),
        (delivery.type or "").removeprefix(PREFIX),
        f"{delivery.principal} by {delivery.channel}",
        (delivery.status, "red" if delivery.status == "failed" else ""),
        last,
    ]


@app.command()
def resend(id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Try a delivery again now, if it has failed or waits for a retry."""
    output.done(Client().deliveries.resend(id), "Queued ", (id, "bold"))
