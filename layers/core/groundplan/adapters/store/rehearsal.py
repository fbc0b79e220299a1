"""A store in which use cases can be tried out. It reads the table, and keeps its own writes in memory."""

from collections.abc import Iterable
from typing import TypeVar

from groundplan.adapters.artifacts import Artifacts
from groundplan.adapters.store import items
from groundplan.adapters.store.queries import Found, Store
from groundplan.adapters.store.transactions import Transaction
from groundplan.domain.base.records import Record, Stored
from groundplan.domain.events.event import Event

R = TypeVar("R", bound=Record)


class RehearsalStore(Store):
    """Records of the class `changing` can be written. They stay in the lists that they are in, and join none.

    Other records are read once, and writing them has no effect. Nothing is done after a commit.
    """

    def __init__(self, table: str, artifacts: Artifacts, changing: type[Record]) -> None:
        super().__init__(table, artifacts)
        self._changing = changing
        self._known: dict[tuple[str, str], Record | None] = {}
        self._claimed: set[str] = set()
        # Those that would have been stored, oldest first.
        self.events: list[Event] = []

    def imagine(self, record: Record) -> None:
        """From now on it is read as if it had been stored."""
        kept = record.model_copy(deep=True)
        kept._stored = Stored(
            lock=1,
            entries=record._stored.entries if record._stored else frozenset(),
            claims=frozenset(items.claim_key(each.name) for each in kept.claims()),
        )
        self._known[record.KIND, record.id] = kept

    def write(self, records: list[Record]) -> None:
        """Refuses as a commit would if a name is taken, in the table or by an earlier write."""
        written = [record for record in records if isinstance(record, self._changing)]
        for record in written:
            self.require_claims_free(record, self._claimed)
        for record in written:
            self.imagine(record)
        self.events += (record for record in records if isinstance(record, Event))

    def transaction(self) -> Transaction:
        return _RehearsedTransaction(self, self._artifacts)

    def get(self, cls: type[R], id: str) -> R | None:
        return self.gather([(cls, id)]).get(cls, id)

    def gather(self, wanted: Iterable[tuple[type[Record], str]]) -> Found:
        asked = list(dict.fromkeys(wanted))
        unread = [(cls, id) for cls, id in asked if (cls.KIND, id) not in self._known]
        found = super().gather(unread)
        self._known |= {(cls.KIND, id): found.get(cls, id) for cls, id in unread}
        records = filter(None, (self._known[cls.KIND, id] for cls, id in asked))
        return Found(
            each.model_copy(deep=True) if isinstance(each, self._changing) else each for each in records
        )


class _RehearsedTransaction(Transaction):
    def __init__(self, store: RehearsalStore, artifacts: Artifacts) -> None:
        super().__init__(store.table, artifacts)
        self._store = store

    def _commit(self) -> None:
        self._afterwards.clear()
        self._store.write([record for verb, record in self._records.values() if verb == "put"])
