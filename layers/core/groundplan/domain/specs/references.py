"""`$kusion_path.ID.ATTRIBUTE...`: a value that is taken from another resource."""

import re
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from groundplan.domain.base.model import Json

PREFIX = "$kusion_path."
_LONGEST = 2000


class Reference(NamedTuple):
    id: str
    steps: list[str]


def is_reference(value: Json) -> bool:
    return isinstance(value, str) and value.startswith(PREFIX)


def references_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references_in(item)
    elif is_reference(value):
        yield value


def parse_reference(text: str, ids: Container[str]) -> Reference | None:
    """Ids can hold dots, so the longest known one is meant. `a[0].b` and `a.0.b` are the same path."""
    id = rest = text.removeprefix(PREFIX)
    while id and len(text) <= _LONGEST:
        if id in ids:
            return Reference(id, re.sub(r"\[([0-9]+)\]", r".\1", rest[len(id) :]).split(".")[1:])
        id = id.rpartition(".")[0]
    return None


def replaced(value: Json, resolve: Callable[[str], Json]) -> Json:
    if isinstance(value, dict):
        return {name: replaced(item, resolve) for name, item in value.items()}
    if isinstance(value, list):
        return [replaced(item, resolve) for item in value]
    return resolve(value) if is_reference(value) else value
