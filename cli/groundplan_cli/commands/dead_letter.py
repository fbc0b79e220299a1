"""`groundplan dead-letter`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.domain.base.errors import Invalid
from groundplan_cli import output

app = typer.Typer()


@app.command("list")
def list_dead_letters() -> None:
    """List the background work that was given up on."""
    found = list(Client().dead_letters.list())
    if not output.result(found):
        rows = ([each.id, output.moment(each.failed_at), each.kind, each.about] for each in found)
        output.table(["id", "time", "kind", "about"], rows, empty="There are no dead letters.")


@app.command()
def resend(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    every: Annotated[bool, typer.Option("--all", help="Send all of them again.")] = False,
) -> None:
    """Have the work done again, once its cause is put right."""
    if bool(ids) == every:
        raise Invalid("Name dead letters by their ids, or add --all.")
    client = Client()
    chosen = ids or [each.id for each in client.dead_letters.list() if each.kind != "unknown"]
    sent = [client.dead_letters.resend(id) for id in chosen]
    output.done(sent, f"Sent {len(sent)} again")


@app.command()
def discard(id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Drop a dead letter, leaving its work undone."""
    Client().dead_letters.discard(id)
    output.done({"discarded": id}, "Discarded ", (id, "bold"))
