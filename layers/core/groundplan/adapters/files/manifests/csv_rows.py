"""A manifest in CSV, as spreadsheets save it."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from groundplan.domain.base.errors import Faults, Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.resources.settings import Reference, SecretReference

_TEXTS = ("name", "template", "version", "description", "storage", "storage_path", "workspace")
_LISTS = ("parents", "labels", "integrations")
_COLUMNS = (*_TEXTS, *_LISTS, "tags", "configs", "references", "secret_references", "variables")
_VARIABLE = "var."
_DELIMITERS = ",;\t|"
# A title or notes may stand above the header.
_HEADER_WITHIN = 30


def csv_rows(text: str, faults: Faults) -> Iterator[tuple[int, dict[str, Json], dict[str, str]]]:
    lines = io.StringIO(text, newline=None).readlines()
    at, delimiter, header = _header(lines)
    _check_header(at + 1, header)
    reader = csv.reader(lines[at + 1 :], delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
    while True:
        line = at + 2 + reader.line_num
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            raise Invalid.field(f"line {line}", f"It is not CSV: {error}. Check its quotes.") from None
        if not any(cells) or list(map(_column, cells)) == header:
            continue
        if cells[0].startswith("#"):
            if header[0] not in ("name", "template") and any(cells[1:]):
                message = 'It starts with "#", and may be a comment or a row. Put the column name first.'
                faults.add(f"line {line}", message)
            continue
        if any(cell for index, cell in enumerate(cells) if index >= len(header) or not header[index]):
            faults.add(
                f"line {line}", f"It has a value under no heading. Quote a cell that holds {delimiter!r}."
            )
            continue
        given = {column: cell for column, cell in zip(header, cells, strict=False) if cell}
        variables = {c.removeprefix(_VARIABLE): cell for c, cell in given.items() if c.startswith(_VARIABLE)}
        yield line, _fields(line, given, faults), variables


def has_header(text: str) -> bool:
    try:
        _header(list(islice(io.StringIO(text, newline=None), _HEADER_WITHIN)))
    except Invalid:
        return False
    return True


def _column(heading: str) -> str:
    heading = heading.strip().lower()
    return heading if heading.startswith(_VARIABLE) else re.sub(r"[\s-]+", "_", heading)


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    for at, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in _DELIMITERS:
            split = csv.reader(
                [line[:100_000].replace("\0", "")], delimiter=delimiter, skipinitialspace=delimiter != "\t"
            )
            header = list(map(_column, next(split, [])))
            if {"name", "template"} <= set(header):
                return at, delimiter, header
    raise Invalid("There is no header row with the columns name and template.")


def _check_header(line: int, header: list[str]) -> None:
    faults = Faults()
    for column, count in Counter(filter(None, header)).items():
        if count > 1:
            faults.add(f"line {line}", f'The column "{column}" is there twice.')
        elif column not in _COLUMNS and not column.startswith(_VARIABLE):
            hint = faults.hint(column, _COLUMNS) or f' For a variable, write "{_VARIABLE}{column}".'
            faults.add(f"line {line}", f'There is no column "{column}".{hint}')
    faults.raise_any()


def _fields(line: int, given: dict[str, str], faults: Faults) -> dict[str, Json]:
    def items(column: str) -> list[str]:
        return [item.strip() for item in re.split(r"[|\n]", given.get(column, "")) if item.strip()]

    def pairs(column: str) -> list[tuple[str, str]]:
        split = [item.partition("=") for item in items(column)]
        if not all(equals for _, equals, _ in split):
            faults.add(f"line {line}, {column}", "Write NAME=VALUE, with | between several.")
        return [(name.strip(), value.strip()) for name, _, value in split]

    fields: dict[str, Json] = {column: given[column] for column in _TEXTS if column in given}
    fields |= {column: items(column) for column in _LISTS if column in given}
    for column in given.keys() & {"tags", "configs"}:
        passed = (
            {"name": name, "value": value, "inherited_by_children": True} for name, value in pairs(column)
        )
        fields[f"dependency_{column}"] = list(passed)
    if "references" in given:
        fields["references"] = {name: _reference(text) for name, text in pairs("references")}
    if "secret_references" in given:
        fields["secret_references"] = {
            name: SecretReference.parse(text).model_dump() for name, text in pairs("secret_references")
        }
    if "variables" in given:
        try:
            fields["variables"] = json.loads(given["variables"])
        except (ValueError, RecursionError):
            faults.add(f"line {line}, variables", 'Write a JSON object, like {"size": 2}.')
    return fields


def _reference(text: str) -> Json:
    """A file cannot try each reading, so a part starts with a bracket: `db.subnets[0]`, `db.info["id"]`."""
    readings = (each for each in Reference.readings(text) if not each.resource.endswith("]"))
    resource, _, output = text.rpartition(".")
    return next(readings, Reference(resource=resource, output=output)).model_dump()
