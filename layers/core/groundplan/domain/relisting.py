"""A walk that puts stored records into the lists in which they now belong."""

from collections.abc import Iterator
from typing import Literal

from groundplan.domain.base.records import Entry, Listing, Record

RELISTINGS = Listing("relistings")
# The id of the one after an upgrade.
BACKFILL = "backfill"

Stage = Literal["templates", "resources", "batches", "history"]


class Relisting(Record):
    """After an upgrade it takes in everything, and after a move the history of what has moved."""

    KIND = "relisting"

    moved: str | None = None
    # For a backfill: the `LISTS_FORMAT` for which it began.
    lists_format: int = 0
    stage: Stage = "history"
    cursor: str | None = None
    # It has passed over something that cannot be read.
    has_gaps: bool = False

    def entries(self) -> Iterator[Entry]:
        yield Entry(RELISTINGS)
