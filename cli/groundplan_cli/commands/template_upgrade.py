"""`groundplan template upgrade` and `groundplan template usage`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.domain.batches.batch import MOST_OPEN, Selection, wave_of
from groundplan.wire.batches import DEFAULT_WAVE_SIZES, NewBatch
from groundplan_cli import output
from groundplan_cli.arguments import TemplateName, given, resource_names
from groundplan_cli.commands.cascade import Preview
from groundplan_cli.follow_batch import DryRun, Forecast, finish
from groundplan_cli.follow_run import Brief, Manner
from groundplan_cli.views.batches import counted, show_differences, show_prospects

From = Annotated[str | None, typer.Option("--from", metavar="VERSION", help="Only those on this version.")]
Labelled = Annotated[str | None, typer.Option(metavar="TEXT", help="Only those with this label.")]
Under = Annotated[
    str | None,
    typer.Option(metavar="RESOURCE", help="Only this resource's descendants.", autocompletion=resource_names),
]
Concurrency = Annotated[
    int | None, typer.Option(min=1, max=MOST_OPEN, metavar="N", help="Runs at a time. The default is 5.")
]
ApproveAll = Annotated[bool, typer.Option("--yes", "-y", help="Approve every plan unasked, if you may.")]
Wait = Annotated[bool, typer.Option("--wait", help="Keep following while others decide on the plans.")]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Return at once, and leave it to go on.")]
Reason = Annotated[str | None, typer.Option(help="Why, for the approvers and the audit log.")]


def selection(
    client: Client, template: str | None, version: str | None, label: str | None, under: str | None
) -> Selection:
    ancestor = under and client.resources.find(under).id
    return Selection(**given(template=template, version=version, label=label, under=ancestor))


def upgrade(
    template: TemplateName,
    version: Annotated[str, typer.Argument(metavar="VERSION", help="The version to move to.")],
    old: From = None,
    label: Labelled = None,
    under: Under = None,
    wave_size: Annotated[
        list[int] | None,
        typer.Option(
            min=1,
            max=MOST_OPEN,
            metavar="N",
            help="Give it once for each wave; the last size repeats. The default is 10.",
        ),
    ] = None,
    concurrency: Concurrency = None,
    reason: Reason = None,
    preview: Preview = False,
    forecast: Forecast = False,
    dry_run: DryRun = False,
    yes: ApproveAll = False,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Move a template's resources to another version, in waves."""
    client, manner = Client(), Manner.of(yes, wait, detach, brief)
    request = NewBatch(
        action="update",
        select=selection(client, template, old, label, under),
        version=version,
        **given(wave_sizes=wave_size, concurrency=concurrency, reason=reason),
        **given(forecast=forecast or None, dry_run=dry_run or None),
    )
    prospects = list(client.batches.preview(request))
    olds = dict.fromkeys(each.version for each in prospects if each.version)
    differences = {each: client.fleet.differences(template, each, version) for each in olds}
    if preview and output.result({"differences": differences, "resources": prospects}):
        return
    for each, changes in differences.items():
        show_differences(each, version, changes)
    waves = [wave_of(position, wave_size or DEFAULT_WAVE_SIZES) for position in range(len(prospects))]
    show_prospects(prospects, "upgrade", waves)
    if any(each.outlook == "refused" for each in prospects):
        output.say(("  A refused resource is left as it is, and the later waves go on.", "dim"))
    if preview:
        return
    if (ready := sum(each.outlook == "run" for each in prospects)) and not (forecast or dry_run):
        question = f"Upgrade {counted(ready, 'resource')} in {counted(waves[-1], 'wave')}?"
        output.confirm(question, yes or not output.interactive())
    finish(client, client.batches.start(request), manner)


def usage(template: TemplateName) -> None:
    """Count the resources on each version."""
    counts = Client().fleet.usage(template)
    if not output.result(counts):
        rows = ([version, str(count)] for version, count in sorted(counts.items()))
        output.table(["version", "resources"], rows, empty="No resource that you may read uses it.")
