"""`groundplan adopt`."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from groundplan.adapters.files.manifests import FILE_BYTES, Row, read_manifest
from groundplan.adapters.files.text import read_text
from groundplan.client import Client
from groundplan.client.models import Adoption
from groundplan.domain.base.errors import Refusal
from groundplan.wire.batches import MemberView, NewBatch, Prospect
from groundplan_cli import follow_batch, output
from groundplan_cli.exits import ExitCode
from groundplan_cli.follow_run import Manner

_STYLES = {"error": "red", "approval_pending": "yellow", "deferred": "yellow"}


def adopt(
    manifest: Annotated[Path, typer.Argument(help="YAML or CSV, with a row for each resource.")],
    preview: Annotated[
        bool, typer.Option("--preview", help="Check every row and state; write nothing.")
    ] = False,
    approve_tags: Annotated[
        bool, typer.Option("--approve-tags", help="Approve the plans that change only tags, if you may.")
    ] = False,
    parallel: Annotated[int, typer.Option(min=1, max=50, help="How many to plan at once.")] = 4,
) -> None:
    """Adopt existing state files with their hierarchy. It runs as a batch on the server.

    A plan that changes nothing completes the adoption. Any other waits for approval.
    """
    rows = read_manifest(read_text(manifest, FILE_BYTES), manifest.name, os.environ)
    rows.sort(key=lambda row: row.index)
    entries = [row.entry for row in rows]
    request = NewBatch(action="adopt", resources=entries, concurrency=parallel, approve_tags=approve_tags)
    results = _results(Client(), request, preview)
    if not output.result([{"line": row.line, **results[row.title].model_dump(mode="json")} for row in rows]):
        output.say()
        output.table(
            ["line", "resource", "status", "plan", ""], (_cells(row, results[row.title]) for row in rows)
        )
    counts = Counter(result.status for result in results.values())
    output.note(", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items()) + ".")
    if counts["error"]:
        raise typer.Exit(ExitCode.FAILED)
    if not preview and counts["adopted"] < len(rows):
        output.note(
            "Decide on the plans that `groundplan runs` lists, and the rest follows. Or mend the manifest."
        )
        raise typer.Exit(ExitCode.WAITING)


def _cells(row: Row, result: Adoption) -> list[output.Part]:
    found = str(result.summary) if result.summary else f"{result.objects} objects" if result.objects else ""
    status = result.status.replace("_", " "), _STYLES.get(result.status, "green")
    verdict = (result.verdict or "").replace("_", " ")
    detail = " ".join((result.detail or "").split())
    return [str(row.line), row.title, status, verdict, detail or ("" if found == verdict else found)]


def _results(client: Client, request: NewBatch, preview: bool) -> dict[str, Adoption]:
    """By the entries' titles."""
    found: Iterable[Prospect | MemberView]
    if preview:
        with output.busy("Checking"):
            found = list(client.batches.preview(request))
    else:
        batch = follow_batch.follow(client, client.batches.start(request), Manner())
        if batch.error or batch.status == "cancelled":
            raise Refusal(f"The batch {batch.id} has ended as {batch.status}. {batch.error or ''}")
        found = client.batches.members(batch.id)
    return {each.entry.title: each.adoption for each in found if each.entry and each.adoption}
