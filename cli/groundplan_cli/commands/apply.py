"""`groundplan apply`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from groundplan.adapters.files.manifests import FILE_BYTES, Row, read_manifest
from groundplan.adapters.files.text import read_text
from groundplan.client import Client, GroundplanError
from groundplan.domain.base.errors import Invalid
from groundplan.domain.batches import BATCH_ENDED, FAILED
from groundplan.wire.batches import BatchView, MemberView, NewBatch, Prospect
from groundplan.wire.manifests import AppliedRow
from groundplan_cli import follow_batch, output
from groundplan_cli.arguments import TakeDraft, given
from groundplan_cli.commands.template_upgrade import ApproveAll, Concurrency, Detach, Reason, Wait
from groundplan_cli.exits import ExitCode
from groundplan_cli.follow_batch import DryRun, Forecast
from groundplan_cli.follow_run import Brief, Manner

_NOTHING_SAVED = "Another entry has a fault, so nothing was saved."


class Outcome(AppliedRow):
    name: str
    line: int | None = None
    run_status: str | None = None


def apply(
    file: Annotated[
        Path, typer.Option("--file", "-f", help="YAML that describes the resources, or - for stdin.")
    ],
    preview: Annotated[
        bool, typer.Option("--preview", help="Say what would be saved; write nothing.")
    ] = False,
    run: Annotated[bool, typer.Option(help="Also provision or update what needs it.")] = True,
    forecast: Forecast = False,
    dry_run: DryRun = False,
    take_draft: TakeDraft = False,
    concurrency: Concurrency = None,
    reason: Reason = None,
    yes: ApproveAll = False,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Create or update the resources that a file describes. It never destroys one.

    The whole file is checked first. It then runs as a batch, which goes on without this command.
    """
    manner = Manner.of(yes, wait, detach, brief)
    if preview and (forecast or dry_run):
        raise Invalid("--preview only compares settings. To see the plans too, use --dry-run alone.")
    rows = read_manifest(read_text(file, FILE_BYTES), file.name if file.suffix else ".yaml", os.environ)
    options = given(
        forecast=forecast or None, dry_run=dry_run or None, concurrency=concurrency, reason=reason
    )
    entries = [row.entry for row in sorted(rows, key=lambda row: row.index)]
    request = NewBatch(action="apply", resources=entries, run=run, take_draft=take_draft, **options)
    client = Client()
    if preview:
        _end(rows, [_foreseen(each) for each in client.batches.preview(request)])
        return
    try:
        batch = client.batches.start(request)
    except GroundplanError as error:
        if not (error.errors and all(each.field.startswith("line ") for each in error.errors)):
            raise
        _end(rows, [_unsaved(each) for each in client.batches.preview(request)])
        raise
    if dry_run:
        follow_batch.finish(client, batch, manner)
    batch = follow_batch.follow(client, batch, manner)
    members = list(client.batches.members(batch.id))
    _end(rows, [_outcome(each) for each in members], batch, members)


def _foreseen(prospect: Prospect) -> Outcome:
    assert prospect.entry
    has_obstacle = prospect.entry.result in ("refused", "deferred")
    return Outcome(
        **dict(prospect.entry),
        name=prospect.entry.title,
        resource=prospect.resource or None,
        detail=prospect.reason if has_obstacle else None,
    )


def _unsaved(prospect: Prospect) -> Outcome:
    outcome = _foreseen(prospect)
    if outcome.result != "refused":
        outcome.result, outcome.detail = "deferred", _NOTHING_SAVED
    return outcome


def _outcome(member: MemberView) -> Outcome:
    assert member.entry
    outcome = Outcome(
        **dict(member.entry), name=member.entry.title, resource=member.resource or None, run=member.run
    )
    if member.run:
        outcome.run_status = "planning" if member.status == "in_progress" else member.status
    elif member.status in ("waiting", "blocked", *FAILED):
        outcome.result, outcome.detail = "deferred", member.reason or "It waits for its turn."
    elif member.status == "refused":
        outcome.result, outcome.detail = "refused", member.reason
    elif outcome.result == "deferred":
        outcome.result = "created"
    return outcome


def _end(
    rows: list[Row],
    outcomes: list[Outcome],
    batch: BatchView | None = None,
    members: Sequence[MemberView] = (),
) -> None:
    """Returns only if all went well."""
    positions = {row.title: position for position, row in enumerate(rows)}
    outcomes.sort(key=lambda each: positions.get(each.name, 0))
    if not output.result(outcomes):
        output.say()
        output.table(
            ["line", "resource", "result", "run", ""],
            (
                [str(o.line), o.name, o.result, o.run_status or "", o.detail or ", ".join(o.changes)]
                for o in outcomes
            ),
        )
    for member in (each for each in members if each.status == "error"):
        output.note(("✗ ", "red"), f"{member.title} failed:")
        output.block(member.reason or "", indent="  ", err=True)
    if batch:
        output.block(batch.error or "", style="red", err=True)
        follow_batch.advise(batch)
    if (batch and batch.error) or any(o.run_status == "error" or o.result == "refused" for o in outcomes):
        raise typer.Exit(ExitCode.FAILED)
    if (batch and batch.status == "cancelled") or any(each.status in FAILED for each in members):
        raise typer.Exit(ExitCode.STOPPED)
    if (batch and batch.status not in BATCH_ENDED) or any(each.result == "deferred" for each in outcomes):
        raise typer.Exit(ExitCode.WAITING)
