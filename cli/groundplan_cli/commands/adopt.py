"""`groundplan adopt`."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from groundplan.adapters.files.manifests import FILE_BYTES, Row, read_manifest
from groundplan.adapters.files.text import read_text
from groundplan.client import Client, GroundplanError
from groundplan.client.models import Adoption
from groundplan.client.polls import polls
from groundplan_cli import output
from groundplan_cli.exits import ExitCode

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
    """Adopt existing state files with their hierarchy. Run it again to resume.

    A plan that changes nothing completes the adoption. Any other waits for approval.
    """
    rows = read_manifest(read_text(manifest, FILE_BYTES), manifest.name, os.environ)
    client = Client()
    results = _preview(client, rows) if preview else _adopt(client, rows, parallel, approve_tags)
    rows.sort(key=lambda row: row.line)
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
            "Decide on the plans that `groundplan runs` lists, or mend the manifest. Then run this again."
        )
        raise typer.Exit(ExitCode.WAITING)


def _cells(row: Row, result: Adoption) -> list[output.Part]:
    found = str(result.summary) if result.summary else f"{result.objects} objects" if result.objects else ""
    status = result.status.replace("_", " "), _STYLES.get(result.status, "green")
    verdict = (result.verdict or "").replace("_", " ")
    detail = " ".join((result.detail or "").split())
    return [str(row.line), row.title, status, verdict, detail or ("" if found == verdict else found)]


def _preview(client: Client, rows: list[Row]) -> dict[str, Adoption]:
    results: dict[str, Adoption] = {}
    with output.busy("Checking") as detail:
        for row in rows:
            detail(row.title)
            results[row.title] = client.adoptions.start(row.preview(results))
    return results


def _adopt(client: Client, rows: list[Row], parallel: int, approve_tags: bool) -> dict[str, Adoption]:
    results: dict[str, Adoption] = {}
    planning: dict[str, Adoption] = {}
    described, waiting = {row.title for row in rows}, list(rows)

    def note(title: str, result: Adoption) -> None:
        if approve_tags and (result.status, result.verdict) == ("approval_pending", "only_tags"):
            result = _approved(client, result)
        planning.pop(title, None)
        (planning if result.status == "planning" else results)[title] = result
        if result.status != "planning":
            output.note(
                (f"{len(results)} of {len(rows)}  ", "dim"), f"{title}: {result.status.replace('_', ' ')}"
            )

    while waiting or planning:
        for row in list(waiting):
            needed = [name for name in row.needs if name in described]
            if len(planning) < parallel and all(name in results for name in needed):
                waiting.remove(row)
                note(row.title, _begin(client, row, results))
        ended = len(results)
        for _ in polls("The adoption"):
            for title, result in list(planning.items()):
                note(title, client.adoptions.get(result.resource or ""))
            if len(results) > ended or not planning:
                break
    return results


def _begin(client: Client, row: Row, earlier: dict[str, Adoption]) -> Adoption:
    needed = (name for name in row.needs if name in earlier)
    if unadopted := [name for name in needed if earlier[name].status != "adopted"]:
        detail = f"It waits for {', '.join(unadopted)}."
        return Adoption(
            name=row.resource.name, template=row.resource.template, status="deferred", detail=detail
        )
    return client.adoptions.start(row.request(earlier))


def _approved(client: Client, result: Adoption) -> Adoption:
    run = client.runs.get(result.run or "")
    try:
        client.runs.approve(run.id, run.plan.digest if run.plan else "", "It changes only tags.")
    except GroundplanError as error:
        if error.status not in (403, 409):
            raise
        return result.model_copy(update={"detail": error.detail})
    return client.adoptions.get(run.resource)
