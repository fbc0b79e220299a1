"""`${name}` and `${var.X}` in a blueprint's entries.

They are replaced in values that have been parsed already, in one pass. So what is put in is never read as
YAML, or as another substitution.
"""

import re
from collections.abc import Iterator, Mapping

from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import write_literal

NAME = "name"
VARIABLE = "var."

_MARK = re.compile(r"\$\$\{|\$\{(?P<expression>[^}]*)(?P<closed>\}?)")


def expressions(value: Json) -> Iterator[str]:
    """What stands between the braces, anywhere in the value. One that is not closed keeps its `${`."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from expressions(item)
    elif isinstance(value, str):
        for mark in _MARK.finditer(value):
            if mark["expression"] is not None:
                yield mark["expression"].strip() if mark["closed"] else mark[0]


def whole(value: Json) -> str | None:
    """The expression, if the value is one substitution and nothing else."""
    mark = _MARK.fullmatch(value) if isinstance(value, str) else None
    return mark["expression"].strip() if mark and mark["closed"] else None


def substitute(value: Json, known: Mapping[str, Json]) -> Json:
    """`known` has every expression that occurs. One that is a whole value keeps its type."""
    if isinstance(value, dict):
        return {key: substitute(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [substitute(item, known) for item in value]
    if (expression := whole(value)) is not None:
        return known[expression]
    return _MARK.sub(lambda mark: _text(mark, known), value) if isinstance(value, str) else value


def _text(mark: re.Match[str], known: Mapping[str, Json]) -> str:
    if mark["expression"] is None:
        return "${"
    value = known[mark["expression"].strip()]
    if value is None or isinstance(value, dict | list):
        what = "has no value" if value is None else "is a collection"
        raise Invalid(f"{mark[0]} {what}, so it cannot be part of a text.")
    return value if isinstance(value, str) else write_literal(value)
