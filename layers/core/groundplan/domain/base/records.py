"""What every stored entity declares: the lists it appears in, and the names it holds exclusively.

The store compares both with what was last written, and changes them in the record's own transaction. So
every list is as consistent as the records, and a new entity needs no new index.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, NamedTuple

from pydantic import PrivateAttr

from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.model import Model


class Listing(NamedTuple):
    name: str
    # A wide list is spread over several partitions, because a large share of all writes may reach it.
    wide: bool = False
    # A loose list gets its entries just before their record's transaction, at half the price. It can keep
    # surplus entries, so it must be read with its records, and never by `ids`.
    loose: bool = False

    def of(self, *values: str) -> "Listing":
        return self._replace(name=":".join((self.name, *values)))


class Entry(NamedTuple):
    """A record's place in a list. Entries sort by `order`, then by the record's id."""

    listing: Listing
    order: str = ""


class Claim(NamedTuple):
    name: str
    # None when losing the claim only means that the use case should look again.
    refusal: Conflict | None = None


@dataclass
class Stored:
    """How a record stood in the table when it was read."""

    lock: int
    touch: str | None = None
    entries: frozenset[tuple[str, str]] = frozenset()
    claims: frozenset[str] = frozenset()
    blobs: dict[str, str] = field(default_factory=dict)


class Record(Model):
    KIND: ClassVar[str]
    # Whether large fields may move to S3.
    SPILLS: ClassVar[bool] = True

    id: str
    _stored: Stored | None = PrivateAttr(default=None)

    @property
    def is_stored(self) -> bool:
        return self._stored is not None

    def entries(self) -> Iterable[Entry]:
        return ()

    def claims(self) -> Iterable[Claim]:
        return ()

    def discard_after(self) -> datetime | None:
        """When the table may drop this record. It stays readable for days longer, so check the time too."""
        return None


# Runs, imports and the like that the sweep must look at, ordered by when.
DUE = Listing("due", wide=True)

# Raise it when records enter a new list, or a list's order changes. `services/relisting.py` then brings the
# stored records in line. Until it has, a reader must not rely on such a list: see `services/scopes.py`.
LISTS_FORMAT = 1
