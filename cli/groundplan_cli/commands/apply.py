"""`groundplan apply`."""

import os
import sys
from collections.abc import Container, Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from groundplan.adapters.files.configuration import reading
from groundplan.adapters.files.manifests import Row
from groundplan.client import Client, GroundplanError
from groundplan.domain.base.errors import Invalid
from groundplan.domain.batches.batch import BATCH_ENDED
from groundplan.domain.batches.member import FAILED
from groundplan.domain.configuration import Configured
from groundplan.wire.batches import BatchView, MemberView, NewBatch, Prospect
from groundplan.wire.manifests import AppliedRow
from groundplan.wire.markdown import forecast_parts, of_parts
from groundplan.wire.plan_text import value_lines
from groundplan_cli import follow_batch, output
from groundplan_cli.arguments import TakeDraft, given
from groundplan_cli.commands.template_upgrade import ApproveAll, Concurrency, Detach, Reason, Wait
from groundplan_cli.configure import Configuring
from groundplan_cli.exits import ExitCode
from groundplan_cli.follow_batch import DryRun, Forecast
from groundplan_cli.follow_run import Brief, Manner

_NOTHING_SAVED = "Another entry has a fault, so nothing was saved."


class Outcome(AppliedRow):
    name: str
    file: str | None = None
    line: int | None = None
    # Of an entry that is no resource, both in words.
    place: str | None = None
    run_status: str | None = None


def apply(
    file: Annotated[Path, typer.Option("--file", "-f", help="YAML, a folder of YAML files, or - for stdin.")],
    preview: Annotated[
        bool, typer.Option("--preview", help="Say what would be saved; write nothing.")
    ] = False,
    run: Annotated[bool, typer.Option(help="Also provision or update what needs it.")] = True,
    forecast: Forecast = False,
    dry_run: DryRun = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="With --dry-run: print it for a pull request.")
    ] = False,
    take_draft: TakeDraft = False,
    concurrency: Concurrency = None,
    reason: Reason = None,
    yes: ApproveAll = False,
    wait: Wait = False,
    detach: Detach = False,
    brief: Brief = False,
) -> None:
    """Create or update the resources, templates, people and policies that a file describes. It removes none.

    The resources are checked first. They then run as a batch, which goes on without this command.
    """
    manner = Manner.of(yes, wait, detach, brief)
    if preview and (forecast or dry_run):
        raise Invalid("--preview only compares settings. To see the plans too, use --dry-run alone.")
    if markdown and not dry_run:
        raise Invalid("--markdown goes with --dry-run.")
    described, client = reading.read(file, os.environ), Client()
    rows, configuring = described.resources, Configuring(client, described)
    configuring.begin(preview or dry_run)
    if configuring.has("refused") or not (rows or markdown):
        _end(configuring, rows, [])
        return
    options = given(
        forecast=forecast or None, dry_run=dry_run or None, concurrency=concurrency, reason=reason
    )
    entries = [row.entry for row in sorted(rows, key=lambda row: row.index)]
    request = NewBatch(action="apply", resources=entries or None, run=run, take_draft=take_draft, **options)
    if markdown:
        _print_markdown(client, configuring, rows, request)
    if preview:
        lacking = configuring.withheld
        _end(configuring, rows, [_foreseen(each, lacking) for each in client.batches.preview(request)])
        return
    if not dry_run and len(settled := list(takewhile(_is_settled, client.batches.preview(request)))) == len(
        rows
    ):
        configuring.finish(awaits_resources=False)
        _end(configuring, rows, [_foreseen(each) for each in settled])
        return
    batch = _start(client, configuring, rows, request)
    if dry_run:
        _show([_configured(each) for each in configuring.results])
        follow_batch.finish(client, batch, manner)
    batch = follow_batch.follow(client, batch, manner)
    configuring.finish(awaits_resources=batch.status != "done")
    members = list(client.batches.members(batch.id))
    _end(configuring, rows, [_outcome(each) for each in members], batch, members)


def _is_settled(prospect: Prospect) -> bool:
    is_unchanged = prospect.entry is not None and prospect.entry.result == "unchanged"
    return is_unchanged and prospect.outlook == "skipped" and not prospect.conditional


def _start(client: Client, configuring: Configuring, rows: list[Row], request: NewBatch) -> BatchView:
    try:
        return client.batches.start(request)
    except GroundplanError as error:
        if error.errors and all(each.field.startswith("line ") for each in error.errors):
            _end(configuring, rows, [_unsaved(each) for each in client.batches.preview(request)])
        raise


def _print_markdown(client: Client, configuring: Configuring, rows: list[Row], request: NewBatch) -> NoReturn:
    batch, obstacle = None, None
    try:
        batch = client.batches.wait(client.batches.start(request).id) if rows else None
    except GroundplanError as error:
        if error.code != "invalid" or not configuring.withheld:
            raise
        obstacle = (
            f"The resources can be forecast only once the configuration is applied. Without it: {error}"
        )
    summary = batch.forecast.summary if batch and batch.forecast else "no resource is planned"
    parts, link = [], []
    if batch:
        parts = forecast_parts(
            client.batches.members(batch.id),
            partial(client.batches.forecast, batch.id),
            partial(client.batches.forecast_costs, batch.id),
        )
        link = ["", f"[See it in Groundplan]({client.url}/batches/{batch.id})"]
    sections = of_parts(parts, configuring.results, filter(None, [obstacle]))
    text = "\n".join([f"### Forecast: {summary}", *sections, *link])
    if not output.result({"markdown": text}):
        sys.stdout.write(text + "\n")
    raise typer.Exit(ExitCode.FAILED if batch and batch.status != "done" else ExitCode.OK)


def _configured(result: Configured) -> Outcome:
    return Outcome(**dict(result), changes=list(result.values))


def _foreseen(prospect: Prospect, lacking: Container[str] = ()) -> Outcome:
    """`lacking` are the titles of those that need a template or an integration of the same file."""
    assert prospect.entry
    if prospect.entry.title in lacking and prospect.entry.result == "refused":
        prospect.entry.result = "deferred"
        prospect.reason = f"Without the rest of the file: {prospect.reason}"
    has_obstacle = prospect.entry.result in ("refused", "deferred")
    return Outcome(
        **dict(prospect.entry),
        name=prospect.entry.title,
        resource=prospect.resource or None,
        values=prospect.values,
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


def _show(outcomes: list[Outcome]) -> None:
    def rows(each: Outcome) -> Iterator[list[str]]:
        place = each.place or (f"line {each.line}" + (f" of {each.file}" if each.file else ""))
        lines = [] if each.detail or each.result == "created" else value_lines(each.values)
        note = each.detail or ("" if lines or each.result == "created" else ", ".join(each.changes))
        yield [
            place.removeprefix("line "),
            each.name,
            each.result,
            each.run_status or "",
            note or next(iter(lines), ""),
        ]
        yield from (["", "", "", "", line] for line in lines[1:])

    if outcomes:
        output.say()
        output.table(["line", "entry", "result", "run", ""], (row for each in outcomes for row in rows(each)))


def _end(
    configuring: Configuring,
    rows: list[Row],
    of_resources: list[Outcome],
    batch: BatchView | None = None,
    members: Sequence[MemberView] = (),
) -> None:
    """Returns only if all went well."""
    positions = {row.title: position for position, row in enumerate(rows)}
    for each in (each for each in of_resources if each.name in configuring.made_early):
        each.result = "created"
    outcomes = [
        *map(_configured, configuring.results),
        *sorted(of_resources, key=lambda each: positions.get(each.name, 0)),
    ]
    if not output.result(outcomes):
        _show(outcomes)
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
