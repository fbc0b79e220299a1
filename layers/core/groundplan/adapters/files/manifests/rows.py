"""A manifest's rows, checked and in the order in which they can be made."""

import re
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from pydantic import ValidationError

from groundplan.adapters.files.manifests.csv_rows import csv_rows, has_header
from groundplan.adapters.files.manifests.links import link
from groundplan.adapters.files.manifests.row import Row
from groundplan.adapters.files.manifests.yaml_rows import SECRETS, is_list_of_entries, yaml_rows
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults, Invalid, TooLarge
from groundplan.domain.base.model import Json
from groundplan.wire.resources import NewResource

FILE_BYTES = 8 * limits.MB
_MOST_ROWS = 5000
_LOOKS_LIKE_YAML = re.compile(r"""^\s*(?:["']?resources["']?\s*:|- |-$|[\[{])""", re.M)
_LOOKS_LIKE_COLUMNS = re.compile(r"[\w .]+[,;\t|]")


def read_manifest(text: str, name: str = "", environment: Mapping[str, str] | None = None) -> list[Row]:
    """Refuses with every fault and its line. The name's suffix tells the format, or else the content."""
    suffix, text, faults = name.lower().rpartition(".")[2], text.lstrip("\ufeff"), Faults()
    is_yaml = suffix in ("yaml", "yml", "json") or (suffix not in ("csv", "tsv") and _is_yaml(text))
    found = list(yaml_rows(text, FILE_BYTES, environment, faults) if is_yaml else csv_rows(text, faults))
    if len(found) > _MOST_ROWS:
        raise TooLarge(f"The manifest has {len(found):,} resources, and may have {_MOST_ROWS:,}. Split it.")
    rows = [
        Row(line, resource, cells, f"{resource.template}/{resource.name}")
        for line, fields, cells in found
        if (resource := _resource(line, fields, faults))
    ]
    link(rows, faults)
    _check_states(rows, faults)
    faults.raise_any()
    if not rows:
        raise Invalid("The manifest describes no resource.")
    by_title = {row.title: row for row in rows}
    try:
        order = TopologicalSorter({row.title: row.needs for row in rows}).static_order()
        return [by_title[title] for title in order if title in by_title]
    except CycleError as error:
        named = ", ".join(f"{title} (line {by_title[title].line})" for title in error.args[1][1:])
        raise Invalid(f"These are their own ancestors, or refer to each other in a cycle: {named}.") from None


def _is_yaml(text: str) -> bool:
    """A CSV's title or quoted cell may look like YAML, and a line in a YAML text like a CSV's header."""
    if not _LOOKS_LIKE_YAML.search(text):
        return False
    if has_header(text) or _LOOKS_LIKE_COLUMNS.match(text.lstrip()):
        return is_list_of_entries(text, FILE_BYTES)
    return True


def _resource(line: int, fields: dict[str, Json], faults: Faults) -> NewResource | None:
    try:
        return NewResource.model_validate(fields)
    except ValidationError as error:
        for each in error.errors():
            hint = faults.hint(str(each["loc"][0]), [*NewResource.model_fields, SECRETS])
            known = {"extra_forbidden": f"There is no such field.{hint}", "missing": "It is required."}
            faults.add(
                f"line {line}, {'.'.join(map(str, each['loc']))}", known.get(each["type"], each["msg"] + ".")
            )
        return None


def _check_states(rows: list[Row], faults: Faults) -> None:
    states: dict[tuple[str, str, str], Row] = {}
    for row in rows:
        resource = row.resource
        state = resource.storage or "default", resource.storage_path or "", resource.workspace or "default"
        if resource.storage_path and states.setdefault(state, row) is not row:
            faults.add(f"line {row.line}", f"It has the same state file as line {states[state].line}.")
