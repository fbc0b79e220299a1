"""Moving a resource to other parents."""

import shlex
import time
from typing import Annotated

import typer

from groundplan.client import Client, GroundplanError
from groundplan_cli import output
from groundplan_cli.arguments import ResourceName, Yes, resource_names, title
from groundplan_cli.views.moves import show_preview


def move(
    resource: ResourceName,
    parent: Annotated[
        list[str],
        typer.Option(
            "--parent",
            "--to",
            metavar="RESOURCE",
            autocompletion=resource_names,
            help="A new parent. Parents of other templates stay.",
        ),
    ],
    preview: Annotated[
        bool, typer.Option("--preview", "--dry-run", help="Only show what would change.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Wait until its descendants have followed.")] = True,
    yes: Yes = False,
) -> None:
    """Move a resource and all below it to other parents. Nothing is applied: what changes becomes stale."""
    client = Client()
    found = client.resources.find(resource)
    parents = _with_those_that_stay(client, found.parents, parent)
    foreseen = client.resources.preview_move(found.id, parents)
    if preview and output.result(foreseen):
        return
    show_preview(foreseen)
    if preview:
        return
    if not foreseen.obstacles:
        output.confirm(f"Move {title(found)}?", yes)
    moved = client.resources.move(found.id, parents, if_match=found)
    if wait and moved.moving:
        with output.busy("It has moved, and its descendants are following"):
            while moved.moving:
                time.sleep(1)
                moved = client.resources.get(found.id)
    output.done(moved, "Moved ", (title(moved), "bold"), f" to {moved.path}.")
    if any(each.becomes_stale for each in foreseen.affected):
        output.note((f"Apply what has changed: groundplan update {shlex.quote(moved.path)} --cascade", "dim"))


def _with_those_that_stay(client: Client, current: list[str], names: list[str]) -> list[str]:
    """Each new parent takes the place of the current one of its template."""
    given = [client.resources.find(name) for name in names]
    parents = []
    for id in current:
        try:
            template = client.resources.get(id).template
        except GroundplanError as error:
            # Whoever may not read a parent may not move its child, and the platform will say so.
            if error.status != 404:
                raise
            continue
        parents += [each.id for each in given if each.template == template] or [id]
    return list(dict.fromkeys([*parents, *(each.id for each in given)]))
