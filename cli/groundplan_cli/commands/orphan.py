"""`groundplan orphan`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.domain.base.errors import Invalid, did_you_mean
from groundplan_cli import output
from groundplan_cli.arguments import Limit, ResourceName, Yes, first, title
from groundplan_cli.views.resources import orphan_row

app = typer.Typer()
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Kept in the audit log.")]


@app.command("list")
def list_orphans(resource: ResourceName, limit: Limit = None) -> None:
    """List the objects that may exist outside a resource's state."""
    client = Client()
    found = first(client.orphans.list(client.resources.find(resource).id), limit)
    if not output.result(found):
        output.table(["address", "id", "notes"], map(orphan_row, found), empty="It has no orphans.")


@app.command()
def identify(
    resource: ResourceName,
    address: Annotated[str, typer.Argument(metavar="ADDRESS")],
    id: Annotated[str, typer.Argument(metavar="ID", help="The id by which its provider imports it.")],
    reason: Reason = None,
) -> None:
    """Give an orphan its id, so that the next plan imports it."""
    client = Client()
    orphan = client.orphans.identify(client.resources.find(resource).id, address, id, reason=reason)
    output.done(orphan, "The next plan will import ", (address, "bold"))


@app.command()
def dismiss(
    resource: ResourceName,
    addresses: Annotated[list[str] | None, typer.Argument(metavar="[ADDRESS]...")] = None,
    not_begun: Annotated[
        bool, typer.Option("--not-begun", help="All that are not known to have begun.")
    ] = False,
    reason: Reason = None,
    yes: Yes = False,
) -> None:
    """Stop naming orphans that do not exist, or that you have removed. Nothing is deleted."""
    if not (addresses or not_begun):
        raise Invalid("Name the addresses to dismiss, or add --not-begun.")
    client = Client()
    found = client.resources.find(resource)
    orphans = list(client.orphans.list(found.id))
    known = {each.address for each in orphans}
    for address in sorted(set(addresses or ()) - known):
        raise Invalid(f"{title(found)} names no orphan at {address}.{did_you_mean(address, known)}")
    chosen = [each for each in orphans if each.address in (addresses or ()) or (not_begun and not each.begun)]
    output.confirm(f"Dismiss {len(chosen)} of its orphans? Any that exist will stay, unmanaged.", yes)
    client.orphans.dismiss(found.id, chosen, reason=reason)
    output.done(chosen, f"Dismissed {len(chosen)} of the orphans of ", (title(found), "bold"))
