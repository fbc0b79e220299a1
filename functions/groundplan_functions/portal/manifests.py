"""Working through a manifest in many short requests. The form carries the results so far.

Those results decide only what is shown and in which order rows are sent: the services check each row anew.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from pydantic import BaseModel, TypeAdapter

from groundplan.adapters.files.manifests import Row, read_manifest
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.ids import digest
from groundplan_functions.portal.web import Fields

R = TypeVar("R", bound=BaseModel)

_BYTES = limits.MB
_SECONDS = 5


@dataclass
class Walk(Generic[R]):
    rows: list[Row]
    # Of the text. A text that has not been previewed is previewed, whatever was asked.
    digest: str
    previewing: bool
    results: dict[str, R]
    adapter: TypeAdapter[dict[str, R]]
    busy: Callable[[R], bool]
    _stop: float = field(default_factory=lambda: time.monotonic() + _SECONDS)

    @property
    def has_time(self) -> bool:
        return time.monotonic() < self._stop

    @property
    def waiting(self) -> list[Row]:
        return [row for row in self.rows if row.title not in self.results]

    @property
    def settled(self) -> int:
        return sum(not self.busy(each) for each in self.results.values())

    @property
    def carried(self) -> str:
        return self.adapter.dump_json(self.results, exclude_none=True).decode()


def walk_of(form: Fields, adapter: TypeAdapter[dict[str, R]], busy: Callable[[R], bool]) -> Walk[R]:
    text = form["manifest"].replace("\r\n", "\n")
    if not text.strip():
        raise Invalid.field("manifest", "Choose a file, or paste its content.")
    if len(text.encode()) > _BYTES:
        raise Invalid.field("manifest", "The portal takes up to 1 MB. Use the CLI for a larger file.")
    try:
        rows = read_manifest(text)
    except Invalid as refusal:
        faults = [f"{each.field[:1].upper()}{each.field[1:]}: {each.message}" for each in refusal.errors]
        raise Invalid.field("manifest", "\n".join(faults) or refusal.detail) from None
    known = form["digest"] == digest(text)
    intent, _, going_on = form["intent"].partition(" ")
    results = adapter.validate_json(form["results"]) if known and going_on else {}
    return Walk(rows, digest(text), not (known and intent == "go"), results, adapter, busy)
