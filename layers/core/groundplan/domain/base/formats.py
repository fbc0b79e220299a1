"""The formats of what is stored, and the steps that bring an older one up to date.

To change a format, append a step; its number rises by itself. docs/operations.md gives the rules.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from groundplan.domain.base.errors import Unavailable
from groundplan.domain.base.model import Json

T = TypeVar("T")


class Document(NamedTuple):
    kind: str
    fields: dict[str, Json]


@dataclass(frozen=True)
class Format(Generic[T]):
    # The first step turns format 1 into format 2, in place.
    steps: Sequence[Callable[[T], None]] = ()

    @property
    def current(self) -> int:
        return len(self.steps) + 1

    def climb(self, thing: T, found: int) -> Iterator[int]:
        """Gives each format as it is reached, for a caller that must note its progress."""
        if found > self.current:
            raise Unavailable(
                f"This data was written by a newer Groundplan (format {found}; this one reads up to "
                f"{self.current}). Use that release again.",
                code="newer_format",
            )
        for number in range(max(found, 1), self.current):
            self.steps[number - 1](thing)
            yield number + 1

    def upgrade(self, thing: T, found: int) -> None:
        list(self.climb(thing, found))


# A record's fields, whenever it is read from the table or from an export.
ITEM: Format[Document] = Format()
# A local data folder, before the platform opens anything in it. A step that was cut off is run again.
FOLDER: Format[Path] = Format()
# What an export holds around its records: the `origin`, each `record`'s envelope, and the `totals`.
EXPORT: Format[Document] = Format()
