"""A value's change as the lines of a diff, for the portal, the CLI and comments. Values come redacted."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from groundplan.domain.base.masking import MASK
from groundplan.domain.base.model import Json
from groundplan.domain.runs.plans import AttributeChange, ChangeAction
from groundplan.wire import json_documents
from groundplan.wire.json_documents import Row

_CONTEXT = 3
# Matching is quadratic.
_MATCHED_LINES = 1000


class Line(NamedTuple):
    kind: Literal["removed", "added", "kept", "remark"]
    text: str


def literal(value: Json) -> str:
    """JSON, on one line while that is short."""
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= 72 else json.dumps(value, ensure_ascii=False, indent=2)


def are_documents(before: Json, after: Json) -> bool:
    """Whether each side that has a value is JSON inside a string, and one has something in it."""
    sides = [json_documents.rows(side) for side in (before, after) if side is not None]
    return all(sides) and any(len(rows or ()) > 1 for rows in sides)


def of_attribute(action: ChangeAction, attribute: AttributeChange) -> list[Line]:
    if attribute.sensitive:
        return [Line("remark", "(sensitive)")]
    if attribute.unknown:
        return [*_all("removed", _rows(attribute.before)), Line("remark", "(known after apply)")]
    if action == "forget":
        return _all("kept", _rows(attribute.before))
    return of_values(attribute.before, attribute.after)


def of_values(before: Json, after: Json) -> list[Line]:
    old, new = _rows(before), _rows(after)
    if _meanings(old) != _meanings(new):
        return list(_compared(old, new))
    if literal(before) == literal(after):
        return _all("kept", new) or [Line("kept", "null")]
    # Behind a mask, two documents may still differ.
    if are_documents(before, after) and MASK not in after:
        return [Line("remark", "(the same document, written differently)")]
    return [Line("removed", literal(before)), Line("added", literal(after))]


def _rows(value: Json) -> list[Row]:
    if value is None:
        return []
    if document := json_documents.rows(value):
        return document
    text = value if isinstance(value, str) and "\n" in value else literal(value)
    return [Row(line, line) for line in text.split("\n")]


def _meanings(rows: list[Row]) -> list[str]:
    return [row.meaning for row in rows]


def _all(kind: Literal["removed", "added", "kept"], rows: list[Row]) -> list[Line]:
    return [Line(kind, row.text) for row in rows]


def _compared(before: list[Row], after: list[Row]) -> Iterator[Line]:
    if max(len(before), len(after)) > _MATCHED_LINES:
        yield from _all("removed", before) + _all("added", after)
        return
    matcher = SequenceMatcher(None, _meanings(before), _meanings(after))
    for kind, old, old_end, new, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield from _all("removed", before[old:old_end]) + _all("added", after[new:new_end])
            continue
        kept = _all("kept", after[new:new_end])
        if (hidden := len(kept) - 2 * _CONTEXT) > 1:
            kept[_CONTEXT:-_CONTEXT] = [Line("remark", f"... {hidden:,} unchanged lines")]
        yield from kept
