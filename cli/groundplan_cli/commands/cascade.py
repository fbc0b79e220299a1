"""`--cascade`, of `update` and `destroy`."""

from dataclasses import dataclass
from typing import Annotated, NoReturn

import typer

from groundplan.client import Client
from groundplan.domain.base.errors import Invalid
from groundplan.domain.batches.batch import BatchAction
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


@dataclass(frozen=True)
class Options:
    cascade: bool
    preview: bool
    forecast: bool
    dry_run: bool

    def require_fitting(self, repairs: object, edits: object = None) -> None:
        for flag, is_given in (
            ("preview", self.preview),
            ("forecast", self.forecast),
            ("dry-run", self.dry_run),
        ):
            if is_given and not self.cascade:
                raise Invalid(f"--{flag} goes with --cascade. To see one plan, use `groundplan dry-run`.")
            if is_given and edits and flag != "forecast":
                raise Invalid(
                    f"--{flag} saves nothing, so it takes no version or variables. Use `edit` first."
                )
        if self.cascade and repairs:
            raise Invalid("A repair is for one resource, so it does not go with --cascade.")


def run(
    client: Client, action: BatchAction, root: str, reason: str | None, options: Options, manner: Manner
) -> NoReturn:
    preview = options.preview
    asked = given(reason=reason, forecast=options.forecast or None, dry_run=options.dry_run or None)
    request = NewBatch(action=action, root=root, **asked)
    if (options.forecast or options.dry_run) and not preview:
        finish(client, client.batches.start(request), manner)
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
