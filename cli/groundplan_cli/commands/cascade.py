"""`--cascade`, of `update` and `destroy`."""

from typing import Annotated, NoReturn

import typer

from groundplan.client import Client
from groundplan.domain.base.errors import Invalid
from groundplan.domain.batches import BatchAction
from groundplan.wire.batches import NewBatch, Prospect
from groundplan_cli import output
from groundplan_cli.arguments import given
from groundplan_cli.exits import ExitCode
from groundplan_cli.follow_batch import finish
from groundplan_cli.follow_run import Manner
from groundplan_cli.views.batches import counted, show_prospects

Preview = Annotated[bool, typer.Option("--preview", help="List what would be run, and change nothing.")]
UpdateBelow = Annotated[bool, typer.Option("--cascade", help="Then update its stale descendants too.")]
DestroyBelow = Annotated[bool, typer.Option("--cascade", help="Destroy its descendants first.")]


def require_fitting(cascade: bool, preview: bool, repairs: object, edits: object = None) -> None:
    if preview and not cascade:
        raise Invalid("--preview goes with --cascade. To see a plan, use `groundplan dry-run`.")
    if cascade and repairs:
        raise Invalid("A repair is for one resource, so it does not go with --cascade.")
    if preview and edits:
        raise Invalid("--preview saves nothing, so it takes no version or variables. Use `edit` first.")


def run(
    client: Client, action: BatchAction, root: str, reason: str | None, preview: bool, manner: Manner
) -> NoReturn:
    request = NewBatch(action=action, root=root, **given(reason=reason))
    prospects = list(client.batches.preview(request))
    if action == "destroy":
        prospects.reverse()
    if preview and output.result(prospects):
        raise typer.Exit(ExitCode.OK)
    show_prospects(prospects, action)
    if preview:
        raise typer.Exit(ExitCode.OK)
    if action == "destroy":
        _confirm(prospects, manner)
    finish(client, client.batches.start(request), manner)


def _confirm(prospects: list[Prospect], manner: Manner) -> None:
    """Where no approval is required, this is the only question between a slip and the loss."""
    doomed = sum(each.outlook == "run" for each in prospects)
    question = f"This destroys the infrastructure of {counted(doomed, 'resource')}. Go on?"
    output.confirm(question, manner.yes or not output.interactive())
