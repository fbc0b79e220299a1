"""An attribute's change as the lines of a diff."""

import json
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from groundplan.domain.base.model import Json
from groundplan.domain.runs.plans import AttributeChange, ChangeAction
from groundplan_functions.portal.wording import counted, literal

_CONTEXT = 3
# Matching is quadratic.
_MATCHED_LINES = 1000


class Line(NamedTuple):
    kind: Literal["removed", "added", "kept", "remark"]
    text: str


def lines(action: ChangeAction, attribute: AttributeChange) -> list[Line]:
    if attribute.sensitive:
        return [Line("remark", "(sensitive)")]
    before, after = _both_sides(attribute.before, attribute.after)
    if attribute.unknown:
        return [*(Line("removed", text) for text in before), Line("remark", "(known after apply)")]
    if action == "forget" or before == after:
        return [Line("kept", text) for text in before or after or ["null"]]
    return list(_compared(before, after))


def _both_sides(before: Json, after: Json) -> tuple[list[str], list[str]]:
    """Laid out for reading, unless that would hide the only difference."""
    readable = _readable(before), _readable(after)
    if readable[0] != readable[1] or literal(before) == literal(after):
        return readable
    return [literal(before)], [literal(after)]


def _readable(value: Json) -> list[str]:
    if isinstance(value, str) and value[:1] in ("{", "[") and len(value) > 60:
        # A policy document is JSON inside a string.
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(value), indent=2, ensure_ascii=False).split("\n")
    if value is None:
        return []
    return (value if isinstance(value, str) and "\n" in value else literal(value)).split("\n")


def _compared(before: list[str], after: list[str]) -> Iterator[Line]:
    if max(len(before), len(after)) > _MATCHED_LINES:
        yield from (*(Line("removed", text) for text in before), *(Line("added", text) for text in after))
        return
    for kind, old, old_end, new, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            yield from (Line("removed", text) for text in before[old:old_end])
            yield from (Line("added", text) for text in after[new:new_end])
            continue
        kept = [Line("kept", text) for text in before[old:old_end]]
        if (hidden := len(kept) - 2 * _CONTEXT) > 1:
            kept[_CONTEXT:-_CONTEXT] = [Line("remark", f"… {counted(hidden, 'unchanged line')}")]
        yield from kept
