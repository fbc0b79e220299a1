"""A manifest's rows, checked and in the order in which they can be made."""

import re
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from pydantic import ValidationError

from groundplan.adapters.files.manifests.csv_rows import csv_rows, has_header
from groundplan.adapters.files.manifests.links import link
from groundplan.adapters.files.manifests.row import Row, place_in
from groundplan.adapters.files.manifests.yaml_rows import SECRETS, is_list_of_entries, yaml_rows
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults, Invalid, TooLarge
from groundplan.domain.base.model import Json
from groundplan.domain.base.validation_messages import message_of
from groundplan.wire.manifests import FileEntry
from groundplan.wire.resources import NewResource

FILE_BYTES = 8 * limits.MB
_NAMED = 20
_LOOKS_LIKE_YAML = re.compile(r"""^\s*(?:["']?resources["']?\s*:|- |-$|[\[{])""", re.M)
_LOOKS_LIKE_COLUMNS = re.compile(r"[\w .]+[,;\t|]")


def read_manifest(text: str, name: str = "", environment: Mapping[str, str] | None = None) -> list[Row]:
    """Refuses with every fault and its line. The name's suffix tells the format, or else the content."""
    suffix, text, faults = name.lower().rpartition(".")[2], text.lstrip("\ufeff"), Faults()
    is_yaml = suffix in ("yaml", "yml", "json") or (suffix not in ("csv", "tsv") and _is_yaml(text))
    found = list(yaml_rows(text, FILE_BYTES, environment, faults) if is_yaml else csv_rows(text, faults))
    if len(found) > limits.ENTRIES:
        raise TooLarge(
            f"The manifest has {len(found):,} resources, and may have {limits.ENTRIES:,}. Split it."
        )
    entries = [entry for line, fields, cells in found if (entry := entry_of(line, fields, cells, faults))]
    rows = in_order(entries, faults)
    faults.raise_any()
    if not rows:
        raise Invalid("The manifest describes no resource.")
    return rows


def in_order(entries: list[FileEntry], faults: Faults) -> list[Row]:
    """Each after those that it needs. With a cycle, which is a fault, they stay as they are."""
    rows = [Row.of(index, entry) for index, entry in enumerate(entries)]
    link(rows, faults)
    _check_states(rows, faults)
    by_title = {row.title: row for row in rows}
    try:
        order = TopologicalSorter({row.title: row.needs for row in rows}).static_order()
        return [by_title[title] for title in order if title in by_title]
    except CycleError as error:
        cycle = [by_title[title] for title in error.args[1][1:]]
        named = ", ".join(f"{row.title} ({row.place})" for row in cycle[:_NAMED])
        faults.add(
            cycle[0].place, f"These are their own ancestors, or refer to each other in a cycle: {named}."
        )
        return rows


def _is_yaml(text: str) -> bool:
    """A CSV's title or quoted cell may look like YAML, and a line in a YAML text like a CSV's header."""
    if not _LOOKS_LIKE_YAML.search(text):
        return False
    if has_header(text) or _LOOKS_LIKE_COLUMNS.match(text.lstrip()):
        return is_list_of_entries(text, FILE_BYTES)
    return True


def entry_of(
    line: int, fields: dict[str, Json], cells: dict[str, str], faults: Faults, file: str | None = None
) -> FileEntry | None:
    try:
        NewResource.model_validate(fields)
        extra = {"line": line, "cells": cells, "file": file}
        return FileEntry.model_validate(fields | {name: value for name, value in extra.items() if value})
    except ValidationError as error:
        add_faults(place_in(file, line), error, [*NewResource.model_fields, SECRETS], faults)
        return None


def add_faults(place: str, error: ValidationError, fields: list[str], faults: Faults) -> None:
    for each in error.errors():
        hint = faults.hint(str(each["loc"][0]), fields) if len(each["loc"]) == 1 else ""
        known = {
            "extra_forbidden": f"There is no such field.{hint}",
            "model_type": "It must be a mapping of fields.",
        }
        faults.add(f"{place}, {'.'.join(map(str, each['loc']))}", known.get(each["type"], message_of(each)))


def _check_states(rows: list[Row], faults: Faults) -> None:
    states: dict[tuple[str, str, str], Row] = {}
    for row in rows:
        resource = row.resource
        state = resource.storage or "default", resource.storage_path or "", resource.workspace or "default"
        if resource.storage_path and states.setdefault(state, row) is not row:
            faults.add(row.place, f"It has the same state file as {states[state].place}.")
