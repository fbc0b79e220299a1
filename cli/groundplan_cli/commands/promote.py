"""`groundplan promote`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.domain.base.errors import Conflict
from groundplan.wire.batches import NewBatch
from groundplan.wire.promotions import Pair, Promotion, SideBySide
from groundplan_cli import follow_batch, output
from groundplan_cli.arguments import TakeDraft, resource_names
from groundplan_cli.commands.template_upgrade import ApproveAll, Detach, Reason, Wait
from groundplan_cli.follow_batch import DryRun
from groundplan_cli.follow_run import Brief, Manner
from groundplan_cli.output import Part


def promote(
    source: Annotated[
        str,
        typer.Argument(metavar="SOURCE", help="The subtree to carry from.", autocompletion=resource_names),
    ],
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="The subtree to change.", autocompletion=resource_names)
    ],
    value: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[RESOURCE.]NAME", help="Carry this variable too, for all resources or for one."
        ),
    ] = None,
    versions: Annotated[bool, typer.Option(help="Carry each resource's version.")] = True,
    preview: Annotated[
        bool, typer.Option("--preview", help="Only set the two side by side; change nothing.")
    ] = False,
    dry_run: DryRun = False,
    take_draft: TakeDraft = False,
    reason: Reason = None,
    yes: ApproveAll = False,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Set two subtrees side by side, and carry versions and chosen values over, through a forecast."""
    client, manner = Client(), Manner.of(yes, wait, detach, brief)
    source, target = (client.resources.find(each).id for each in (source, target))
    compared = client.batches.compare(source, target)
    if not (preview and output.result(compared)):
        _show(compared)
    if preview:
        return
    promotion = Promotion(source=source, target=target, versions=versions, variables=value or [])
    request = NewBatch(
        action="apply", promotion=promotion, dry_run=dry_run, take_draft=take_draft, reason=reason
    )
    try:
        batch = client.batches.start(request)
    except Conflict as refusal:
        if refusal.code != "nothing_selected":
            raise
        output.done({"changed": False}, refusal.detail)
        return
    follow_batch.finish(client, batch, manner)


def _show(compared: SideBySide) -> None:
    output.table(["", "source", "target", ""], (row for pair in compared.pairs for row in _rows(pair)))


def _rows(pair: Pair) -> Iterator[list[Part]]:
    source, target = pair.source, pair.target
    names: list[Part] = [(side.name, "bold") if side else ("(none)", "dim") for side in (source, target)]
    yield [(pair.template, "bold"), *names, "" if source and target else ("has no counterpart", "yellow")]
    if source and target and source.version != target.version:
        yield ["  version", (source.version or "", "green"), (target.version or "", "yellow"), ""]
    for each in pair.values:
        shown: list[Part] = [
            ("-", "dim") if side is None else output.value(side) for side in (each.source, each.target)
        ]
        yield [f"  {each.name}", *shown, (each.obstacle or "", "dim")]
