"""`groundplan apply`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from groundplan.adapters.files.manifests import FILE_BYTES, Row, read_manifest
from groundplan.adapters.files.text import read_text
from groundplan.client import Client
from groundplan.client.models import AppliedRow, RowToApply
from groundplan.domain.runs.run import ENDED
from groundplan_cli import output
from groundplan_cli.arguments import TakeDraft
from groundplan_cli.exits import ExitCode
from groundplan_cli.follow_run import Approve, Brief, Manner, Wait, follow


class Outcome(AppliedRow):
    name: str
    run_status: str | None = None

    @property
    def settled(self) -> bool:
        """Otherwise its outputs are about to change or have failed to, and nothing below it should run."""
        return self.detail is None and self.run_status in (None, "done")


def apply(
    file: Annotated[
        Path, typer.Option("--file", "-f", help="YAML that describes the resources, or - for stdin.")
    ],
    preview: Annotated[
        bool, typer.Option("--preview", help="Say what would be saved; write nothing.")
    ] = False,
    run: Annotated[bool, typer.Option(help="Also provision or update what needs it.")] = True,
    take_draft: TakeDraft = False,
    yes: Approve = False,
    wait: Wait = False,
    brief: Brief = False,
) -> None:
    """Create or update the resources that a file describes, in order. It never destroys one.

    One whose parent or source is not provisioned yet is deferred, and the next apply creates it.
    """
    rows = read_manifest(read_text(file, FILE_BYTES), file.name if file.suffix else ".yaml", os.environ)
    client = Client()
    outcomes: dict[str, Outcome] = {}
    for row in rows:
        outcome = outcomes[row.title] = _send(client, row, outcomes, preview, run, take_draft)
        if outcome.run:
            started = client.runs.get(outcome.run)
            output.note(f"{started.action.capitalize()}: ", (row.title, "bold"), (f"  {started.id}", "dim"))
            outcome.run_status = follow(client, started, Manner(yes, wait, False, brief)).status
    _end(list(outcomes.values()))


def _send(
    client: Client, row: Row, earlier: dict[str, Outcome], preview: bool, run: bool, take_draft: bool
) -> Outcome:
    needed = [earlier[name] for name in row.needs if name in earlier]
    if unsettled := [each.name for each in needed if not each.settled]:
        return Outcome(name=row.title, result="deferred", detail=f"It waits for {', '.join(unsettled)}.")
    upcoming = [each.name for each in needed if not each.resource]
    request = RowToApply(
        **row.request(earlier).model_dump(exclude_unset=True),
        preview=preview,
        upcoming=upcoming,
        passed_down=row.passed_down(earlier),
        run=run,
    )
    if take_draft:
        request.take_draft = True
    return Outcome(name=row.title, **dict(client.resources.apply(request)))


def _end(outcomes: list[Outcome]) -> None:
    if not output.result(outcomes):
        output.say()
        rows = ([o.name, o.result, o.run_status or "", o.detail or ", ".join(o.changes)] for o in outcomes)
        output.table(["resource", "result", "run", ""], rows)
    if any(each.run_status == "error" or (each.detail and each.result != "deferred") for each in outcomes):
        raise typer.Exit(ExitCode.FAILED)
    if any(each.run_status in ("rejected", "cancelled") for each in outcomes):
        raise typer.Exit(ExitCode.STOPPED)
    if any(each.result == "deferred" or (each.run and each.run_status not in ENDED) for each in outcomes):
        raise typer.Exit(ExitCode.WAITING)
