"""Reading records, always consistently: by id, by claim, or along a list."""

import heapq
import math
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import NamedTuple, TypeVar

from groundplan.adapters.artifacts import Artifacts
from groundplan.adapters.aws import client
from groundplan.adapters.store import items
from groundplan.adapters.store.items import Item
from groundplan.adapters.store.pages import Page, from_cursor, to_cursor
from groundplan.adapters.store.transactions import Transaction
from groundplan.domain.base.errors import Unavailable, Unreadable
from groundplan.domain.base.records import Listing, Record

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_BATCH = 100
_LEAST_CHUNK = 3
_ID_BYTES = 1000
_PARTITION_BYTES = 2048
# Sorts after any text that a position can continue with.
LAST = "\U0010ffff"
# A filtered page gives up after this many entries, so that its cost does not grow with the table.
SCAN_BUDGET = 300


class Pointer(NamedTuple):
    position: str
    partition: str
    id: str


class Span(NamedTuple):
    """The part of a list to read, by order, both ends included."""

    low: str = ""
    high: str = ""
    descending: bool = False


ALL = Span()
NEWEST_FIRST = Span(descending=True)


class Found:
    """Records of several kinds that were read together."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = {(record.KIND, record.id): record for record in records}

    def get(self, cls: type[R], id: str) -> R | None:
        record = self._records.get((cls.KIND, id))
        return record if isinstance(record, cls) else None

    def all(self, cls: type[R]) -> dict[str, R]:
        return {record.id: record for record in self._records.values() if isinstance(record, cls)}


class Store:
    def __init__(
        self, table: str, artifacts: Artifacts, on_unreadable: Callable[[Unreadable], None] | None = None
    ) -> None:
        self.table = table
        self._artifacts = artifacts
        self._on_unreadable = on_unreadable

    def skipping(self, report: Callable[[Unreadable], None]) -> "Store":
        """A store whose lists leave out each record that cannot be read, and report it.

        It is for work in which each record stands alone. A list of policies or of users must fail instead.
        """
        return Store(self.table, self._artifacts, report)

    def transaction(self) -> Transaction:
        return Transaction(self.table, self._artifacts)

    def save(self, *records: Record) -> None:
        with self.transaction() as transaction:
            transaction.put(*records)

    def decode(self, cls: type[R], item: Item) -> R:
        id = item["pk"]["S"].partition("#")[2]
        try:
            return items.decode(cls, item, self._artifacts)
        except Unavailable as newer:
            if newer.code != "newer_format":
                raise
            raise Unreadable(cls.KIND, id, newer.detail, code=newer.code) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            # The error's own text is left out, since it may quote the record.
            raise Unreadable(cls.KIND, id, f"It is damaged ({type(error).__name__}).") from error

    def get(self, cls: type[R], id: str) -> R | None:
        item = self._item(items.record_key(cls.KIND, id)) if len(id.encode()) <= _ID_BYTES else None
        return self.decode(cls, item) if item else None

    def must(self, cls: type[R], id: str) -> R:
        """A record that another record names, and that therefore exists."""
        if (record := self.get(cls, id)) is None:
            raise LookupError(f"The {cls.KIND} {id} is missing from the table.")
        return record

    def many(self, cls: type[R], ids: Iterable[str]) -> dict[str, R]:
        return self.gather((cls, id) for id in ids).all(cls)

    def gather(self, wanted: Iterable[tuple[type[Record], str]]) -> Found:
        unique = [(cls, id) for cls, id in dict.fromkeys(wanted) if len(id.encode()) <= _ID_BYTES]
        classes = {cls.KIND: cls for cls, _ in unique}
        keys = [items.record_key(cls.KIND, id) for cls, id in unique]
        batches = (self._batch(keys[start : start + _BATCH]) for start in range(0, len(keys), _BATCH))
        records = []
        for item in chain.from_iterable(batches):
            try:
                records.append(self.decode(classes[item["pk"]["S"].partition("#")[0]], item))
            except Unreadable as failure:
                if self._on_unreadable is None:
                    raise
                self._on_unreadable(failure)
        return Found(records)

    def claimant(self, claim: str) -> str | None:
        """The id of the record that holds a claim."""
        item = self._item(items.key(items.claim_key(claim)))
        return item["ref"]["S"] if item else None

    def require_claims_free(self, record: Record, promised: set[str]) -> None:
        """For a preview: refuses as the commit would. `promised` collects what earlier records claim."""
        held = record._stored.claims if record._stored else frozenset()
        new = [claim for claim in record.claims() if items.claim_key(claim.name) not in held]
        for claim in new:
            if claim.refusal and (
                claim.name in promised or self.claimant(claim.name) not in (None, record.id)
            ):
                raise claim.refusal
        promised.update(claim.name for claim in new)

    def ids(self, listing: Listing, limit: int, span: Span = ALL) -> list[str]:
        """The start of a list, without reading the records."""
        return [pointer.id for pointer in islice(self._pointers([listing], span, "", limit), limit)]

    def orders(self, listing: Listing, limit: int, span: Span = ALL) -> list[str]:
        """Like `ids`, for a list whose order says all that is wanted."""
        pointers = islice(self._pointers([listing], span, "", limit), limit)
        return [each.position.removesuffix(f" {each.id}") for each in pointers]

    def is_listed(self, record: Record) -> bool:
        """Whether it is stored in just those lists that it now declares."""
        return record._stored is not None and record._stored.entries == items.entry_keys(record)

    def first(self, cls: type[R], listing: Listing, limit: int = 1, span: Span = ALL) -> list[R]:
        return list(islice(self.each(cls, listing, span, min(limit, _BATCH)), limit))

    def each(self, cls: type[R], listing: Listing, span: Span = ALL, batch: int = _BATCH) -> Iterator[R]:
        """A whole list, read as it is consumed."""
        pointers = self._pointers([listing], span, "", batch)
        while chunk := list(islice(pointers, batch)):
            yield from (record for _, record in self._follow(cls, chunk))

    def page(
        self, cls: type[R], listing: Listing, limit: int, cursor: str | None, span: Span = ALL
    ) -> Page[R]:
        return self.select(cls, [listing], limit, cursor, lambda records: {r.id: r for r in records}, span)

    def select(
        self,
        cls: type[R],
        listings: Sequence[Listing],
        limit: int,
        cursor: str | None,
        keep: Callable[[list[R]], dict[str, T]],
        span: Span = ALL,
        budget: int = SCAN_BUDGET,
        order_of: Callable[[R], str] | None = None,
    ) -> Page[T]:
        """A page of the union of some lists. `keep` gives, by id, what to return for the records it keeps.

        For a record that a list holds several times, `order_of` gives the order at which it counts.
        """
        pointers = self._pointers(listings, span, from_cursor(cursor), limit + 1)
        page: Page[T] = Page([], [], None)
        seen, size = 0, limit
        while chunk := list(islice(pointers, size)):
            records = self._follow(cls, chunk)
            if order_of:
                records = [(at, each) for at, each in records if at.position == f"{order_of(each)} {each.id}"]
            kept = keep([record for _, record in records])
            for pointer, record in records:
                if record.id in kept:
                    if len(page.items) == limit:
                        page.next = to_cursor(page.positions[-1])
                        return page
                    page.items.append(kept[record.id])
                    page.positions.append(pointer.position)
            seen += len(chunk)
            if len(page.items) == limit or seen >= budget:
                # Where it can, a cursor names a record that was shown.
                last = page.positions[-1] if len(page.items) == limit else chunk[-1].position
                page.next = to_cursor(last) if next(pointers, None) else None
                break
            # As many as should fill the page, going by the share that was kept so far.
            hoped = math.ceil((limit - len(page.items)) * (seen + 1) / (len(page.items) + 0.5))
            size = min(max(hoped, _LEAST_CHUNK), _BATCH, budget - seen)
        return page

    def _follow(self, cls: type[R], pointers: list[Pointer]) -> list[tuple[Pointer, R]]:
        records = self.many(cls, (pointer.id for pointer in pointers))
        return [
            (pointer, record)
            for pointer in pointers
            if (record := records.get(pointer.id))
            and record._stored
            and (pointer.partition, pointer.position) in record._stored.entries
        ]

    def _pointers(
        self, listings: Sequence[Listing], span: Span, after: str, wanted: int
    ) -> Iterator[Pointer]:
        partitions = [partition for listing in listings for partition in items.partitions(listing)]
        size = wanted if len(partitions) <= 1 else min(wanted, wanted // len(partitions) + 8)
        streams = [self._partition(partition, span, after, size) for partition in partitions]
        merged = heapq.merge(*streams, reverse=span.descending)
        return (next(same) for _, same in groupby(merged, lambda pointer: pointer.position))

    def _partition(self, partition: str, span: Span, after: str, size: int) -> Iterator[Pointer]:
        # DynamoDB refuses an empty or overlong key, and a range whose ends are the wrong way round.
        low, high = span.low or "\x00", span.high + LAST
        if after:
            low, high = (low, min(high, after)) if span.descending else (max(low, after), high)
        if low > high or len(partition.encode()) > _PARTITION_BYTES:
            return
        query: Item = {
            "TableName": self.table,
            "KeyConditionExpression": "pk = :pk AND sk BETWEEN :low AND :high",
            "ExpressionAttributeValues": {":pk": {"S": partition}, ":low": {"S": low}, ":high": {"S": high}},
            "ConsistentRead": True,
            "ScanIndexForward": not span.descending,
            "Limit": size + 1,
        }
        while True:
            reply = client("dynamodb").query(**query)
            found = (Pointer(item["sk"]["S"], partition, item["ref"]["S"]) for item in reply["Items"])
            yield from (pointer for pointer in found if pointer.position != after)
            if "LastEvaluatedKey" not in reply:
                return
            query["ExclusiveStartKey"] = reply["LastEvaluatedKey"]

    def _item(self, key: Item) -> Item | None:
        item: Item | None = (
            client("dynamodb").get_item(TableName=self.table, Key=key, ConsistentRead=True).get("Item")
        )
        return item

    def _batch(self, keys: list[Item]) -> list[Item]:
        found: list[Item] = []
        stalls = 0
        while stalls < 8:
            reply = client("dynamodb").batch_get_item(
                RequestItems={self.table: {"Keys": keys, "ConsistentRead": True}}
            )
            found += reply["Responses"].get(self.table, [])
            unprocessed = reply.get("UnprocessedKeys", {}).get(self.table)
            left = unprocessed["Keys"] if unprocessed else []
            if not left:
                return found
            stalls = stalls + 1 if len(left) == len(keys) else 0
            keys = left
            time.sleep(random.uniform(0, 0.02 * 2**stalls))
        raise Unavailable("The table is being throttled. Try again.", code="busy")
