"""`groundplan signing-key`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan_cli import output

app = typer.Typer()


@app.command()
def show() -> None:
    """Show when the key was last rotated."""
    found = Client().signing_key.get()
    if not output.result(found):
        output.say(f"Rotated at {output.moment(found.rotated_at)}" if found.rotated_at else "Never rotated.")


@app.command()
def rotate(
    revoke_links: Annotated[
        bool, typer.Option("--revoke-links", help="Also end the links in mail that was sent.")
    ] = False,
) -> None:
    """Sign with a new key from now on. Runs that are under way go on."""
    rotated = Client().signing_key.rotate(revoke_links=revoke_links)
    output.done(rotated, f"A new key signs from {output.moment(rotated.rotated_at)}")
