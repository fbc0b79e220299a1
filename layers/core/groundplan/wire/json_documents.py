"""JSON inside a string, such as an IAM policy, laid out so that two can be compared line by line.

Strings and numbers are shown as they were written. Decoding an escape could spell out a secret that masking
did not recognize, and reading a number could round it.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from groundplan.domain.base.model import Json

_SCALAR = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[^\s"{}\[\],:]+')
_DEEPEST = 30


class Row(NamedTuple):
    text: str
    # Equal for rows that differ only in their escapes or in a comma at the end.
    meaning: str


def rows(value: Json) -> list[Row] | None:
    """With sorted keys. None unless the value is a string that holds a JSON object or array."""
    if not (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
        return None
    try:
        json.loads(value, object_pairs_hook=_without_repeats)
        as_written = json.loads(_SCALAR.sub(lambda scalar: json.dumps(scalar[0]), value))
        return list(_rows(as_written, 0, "", ""))
    except (ValueError, RecursionError):
        return None


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("Laying it out would hide one value of a repeated key.")
    return members


def _rows(node: Json, depth: int, key: str, comma: str) -> Iterator[Row]:
    if depth > _DEEPEST:
        raise ValueError("It is nested too deeply to read.")

    def row(name: str, text: str, end: str) -> Row:
        label = f"{name}: " if name else ""
        return Row(f"{'  ' * depth}{label}{text}{end}", f"{depth} {_decoded(name)} {_decoded(text)}")

    if isinstance(node, str) or not node:
        yield row(key, node or json.dumps(node), comma)
        return
    if isinstance(node, dict):
        opening, closing = "{", "}"
        members = sorted(node.items(), key=lambda member: _decoded(member[0]))
    else:
        opening, closing = "[", "]"
        members = [("", item) for item in node]
    yield row(key, opening, "")
    for number, (name, member) in enumerate(members, 1):
        yield from _rows(member, depth + 1, name, "," if number < len(members) else "")
    yield row("", closing, comma)


def _decoded(scalar: str) -> str:
    return json.dumps(json.loads(scalar)) if scalar.startswith('"') else scalar
