"""`groundplan referrers` and `groundplan sever`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import Severance
from groundplan_cli import output
from groundplan_cli.arguments import ResourceName, Yes, title


def referrers(resource: ResourceName) -> None:
    """List the resources that refer to a resource's outputs. Those that you may not read are counted."""
    client = Client()
    found = client.referrers.list(client.resources.find(resource).id)
    if output.result(found):
        return
    rows = (((each.path, "bold"), each.template, ", ".join(each.outputs)) for each in found.items)
    output.table(
        ["path", "template", "outputs"], rows, empty="" if found.unnamed else "Nothing refers to it."
    )
    if found.unnamed:
        output.say(f"{found.unnamed} that you may not read refer to it.")


def sever(
    source: ResourceName,
    referrers: Annotated[list[str] | None, typer.Argument(metavar="REFERRER")] = None,
    unnamed: Annotated[bool, typer.Option("--unnamed", help="Sever those that you may not read.")] = False,
    yes: Yes = False,
) -> None:
    """End other resources' references to a resource that you own.

    They keep what they have applied, and cannot be planned until they are given another value.
    """
    client = Client()
    found = client.resources.find(source)
    wanted = Severance(
        referrers=[client.resources.find(each).id for each in referrers or []], unnamed=unnamed
    )
    output.confirm(f"Sever these references to {title(found)}?", yes)
    severed = client.referrers.sever(found.id, wanted)
    output.done(severed, f"Referrers severed: {severed.count}")
