"""`groundplan dump` and `groundplan schema`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from groundplan.adapters.files.configuration.schema import json_schema
from groundplan.adapters.files.configuration.writing import as_yaml
from groundplan.client import Client
from groundplan_cli import output

_FILE = "groundplan.yaml"


def dump(
    resource: Annotated[str | None, typer.Argument(metavar="[RESOURCE]", help="Only its subtree.")] = None,
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help=f"Write DIR/{_FILE}, with uploaded sources beside it.")
    ] = None,
) -> None:
    """Print the platform's configuration and resources as a file for `apply -f`, without secrets."""
    client = Client()
    entries = list(
        client.configuration.dump(None if resource is None else client.resources.find(resource).id)
    )
    for secret in sorted(each for entry in entries for each in entry.left_out):
        output.note(("Left out: ", "yellow"), secret)
    if to is None:
        if not output.result(entries):
            sys.stdout.write(as_yaml(entries))
        return
    to.mkdir(parents=True, exist_ok=True)
    for version in (each.fields for each in entries if each.section == "versions"):
        if folder := version["source"].get("folder"):
            client.versions.download(version["template"], version["version"], to / folder)
    (to / _FILE).write_text(as_yaml(entries), encoding="utf-8", newline="\n")
    output.done({"file": str(to / _FILE)}, f"Wrote {to / _FILE}")


def schema() -> None:
    """Print the JSON Schema of a file for `apply -f`, which gives editors completion."""
    if not output.result(json_schema()):
        sys.stdout.write(json.dumps(json_schema(), indent=2) + "\n")
