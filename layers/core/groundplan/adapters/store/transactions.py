"""Writing records: all or nothing, and only if nothing that was read has changed."""

import logging
import random
import secrets
import time
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial, wraps
from types import TracebackType
from typing import TYPE_CHECKING, Any, NamedTuple, ParamSpec, Self, TypeVar, cast

from botocore.exceptions import ClientError

from groundplan.adapters.artifacts import Artifacts
from groundplan.adapters.aws import client, error_code
from groundplan.adapters.store import items
from groundplan.adapters.store.items import FORMAT, Item
from groundplan.domain.base.errors import Conflict, TooLarge, Unavailable
from groundplan.domain.base.records import Record, Stored

if TYPE_CHECKING:
    from mypy_boto3_dynamodb.type_defs import TransactWriteItemTypeDef

P = ParamSpec("P")
T = TypeVar("T")

_MAX_ACTIONS = 100
_BATCH_WRITES = 25
_MOST_STALLS = 6
_RETRY_SECONDS = 15
_PASSING = (
    "ConditionalCheckFailed",
    "TransactionConflict",
    "ThrottlingError",
    "ProvisionedThroughputExceeded",
)

_log = logging.getLogger("groundplan")

# Counts the transactions that this request has sent and not seen refused.
writes_sent: ContextVar[int] = ContextVar("writes_sent", default=0)


# An item of TransactWriteItems, and the refusal to raise if its condition fails.
_Action = tuple[Item, Conflict | None]


class _ListEntry(NamedTuple):
    record: Record
    key: tuple[str, str]
    # The version of the record that has the entry.
    lock: int

    @property
    def kind_of_list(self) -> str:
        return self.key[0].split("#")[1].partition(":")[0]


class Contention(Exception):
    """Someone else wrote first. The use case must read again and decide again."""


def retried(use_case: Callable[P, T]) -> Callable[P, T]:
    """Runs a use case again from its first read until its transaction goes through."""

    @wraps(use_case)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        give_up, pause = time.monotonic() + _RETRY_SECONDS, 0.02
        while True:
            try:
                return use_case(*args, **kwargs)
            except Contention:
                if time.monotonic() > give_up:
                    raise Unavailable("Too many changes at once. Try again.", code="busy") from None
                time.sleep(random.uniform(0, pause))
                pause = min(pause * 2, 1)

    return run


class Transaction:
    """Commits when its `with` block ends. Records are written as they stand at that moment."""

    def __init__(self, table: str, artifacts: Artifacts) -> None:
        self._table, self._artifacts = table, artifacts
        self._records: dict[tuple[str, str], tuple[str, Record]] = {}
        self._exclusive: set[tuple[str, str]] = set()
        self._afterwards: list[Callable[[], object]] = []

    def put(self, *records: Record) -> None:
        for record in records:
            self._records[record.KIND, record.id] = ("put", record)

    def delete(self, record: Record) -> None:
        """Fails if anyone has come to rely on the record since it was read."""
        self._records[record.KIND, record.id] = ("delete", record)
        self.exclude_reliers(record)

    def rely_on(self, *records: Record) -> None:
        """Fails if a record has changed, and leaves a mark on it for `exclude_reliers`.

        Together they guard "not while it is in use": one side reads the record, then finds the list of
        users empty, then writes; a user who arrived in between has left a mark.
        """
        for record in records:
            self._records.setdefault((record.KIND, record.id), ("rely", record))

    def exclude_reliers(self, record: Record) -> None:
        self._exclusive.add((record.KIND, record.id))

    def afterwards(self, action: Callable[[], object]) -> None:
        """Something to try once the change is stored. It may be lost, so the sweep must cover for it."""
        self._afterwards.append(action)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is not None:
            return
        if self._records:
            self._commit()
        for action in self._afterwards:
            try:
                action()
            except Exception:
                _log.exception("A step after a commit failed")

    def _commit(self) -> None:
        """Records and claims always share one DynamoDB transaction, and so do list entries while they fit.

        Other new entries, and those of loose lists, are written before it, and other old ones are removed
        after it. That is safe since a reader checks each entry against its record: a surplus entry is
        ignored, and none is ever missing.
        """
        actions: list[_Action] = []
        additions: list[_ListEntry] = []
        loose: list[_ListEntry] = []
        removals: list[_ListEntry] = []
        written: list[tuple[Record, Stored | None]] = []
        for name, (verb, record) in self._records.items():
            old = record._stored or Stored(lock=0)
            new = Stored(lock=0)
            guard = self._unchanged(record, name in self._exclusive)
            if verb == "rely":
                actions.append((self._touch(record, guard), None))
                continue
            if verb == "put":
                item, new = items.encode(record, self._artifacts)
                actions.append(({"Put": {"Item": item, **guard}}, None))
            else:
                actions.append(({"Delete": {"Key": items.record_key(*name), **guard}}, None))
            written.append((record, new if verb == "put" else None))
            actions += self._claims(record, old, new)
            if added := new.entries - old.entries:
                in_loose_lists = {
                    items.entry_key(each, record.id) for each in record.entries() if each.listing.loose
                }
                additions += [_ListEntry(record, key, new.lock) for key in sorted(added - in_loose_lists)]
                loose += [_ListEntry(record, key, new.lock) for key in sorted(added & in_loose_lists)]
            removals += [_ListEntry(record, key, old.lock) for key in sorted(old.entries - new.entries)]
        if len(actions) > _MAX_ACTIONS:
            raise TooLarge("This change touches too much at once. Make it in two smaller steps.")

        additions, early = _split(additions, _MAX_ACTIONS - len(actions))
        actions += map(self._add, additions)
        removals, late = _split(removals, _MAX_ACTIONS - len(actions))
        actions += map(self._remove, removals)
        self._add_early(early + loose)
        self._send(actions)
        for record, stored in written:
            record._stored = stored
        for entry in late:
            self.afterwards(partial(self._remove_late, entry))

    def _add_early(self, entries: list[_ListEntry]) -> None:
        waiting: list[Any] = [{"PutRequest": {"Item": _item_of(entry)}} for entry in entries]
        stalls = 0
        while waiting:
            reply = client("dynamodb").batch_write_item(RequestItems={self._table: waiting[:_BATCH_WRITES]})
            left = reply.get("UnprocessedItems", {}).get(self._table, [])
            waiting = [*left, *waiting[_BATCH_WRITES:]]
            if left:
                if (stalls := stalls + 1) > _MOST_STALLS:
                    raise Contention
                time.sleep(random.uniform(0, 0.02 * 2**stalls))

    def _send(self, actions: list[_Action]) -> None:
        writes_sent.set(writes_sent.get() + 1)
        try:
            client("dynamodb").transact_write_items(
                TransactItems=[cast("TransactWriteItemTypeDef", action) for action, _ in actions]
            )
        except ClientError as error:
            if error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500) < 500:
                writes_sent.set(writes_sent.get() - 1)
            if error_code(error) != "TransactionCanceledException":
                raise
            reasons = [reason.get("Code") for reason in error.response.get("CancellationReasons", [])]
            failed = [
                (code, refusal)
                for code, (_, refusal) in zip(reasons, actions, strict=True)
                if code not in (None, "None")
            ]
            if any(code not in _PASSING for code, _ in failed):
                raise
            lost = [refusal for code, refusal in failed if refusal and code == "ConditionalCheckFailed"]
            if lost and len(lost) == len(failed):
                fields = [field for refusal in lost for field in refusal.errors]
                detail = " ".join(dict.fromkeys(refusal.detail for refusal in lost))
                raise Conflict(detail, code=lost[0].code, errors=fields) from None
            raise Contention from None

    def _unchanged(self, record: Record, exclusive: bool) -> Item:
        stored = record._stored
        if stored is None:
            return {"TableName": self._table, "ConditionExpression": "attribute_not_exists(pk)"}
        condition, values = "#lock = :lock", {":lock": {"N": str(stored.lock)}}
        if exclusive and stored.touch:
            condition += " AND relied_on = :seen"
            values[":seen"] = {"S": stored.touch}
        elif exclusive:
            condition += " AND attribute_not_exists(relied_on)"
        return {
            "TableName": self._table,
            "ConditionExpression": condition,
            "ExpressionAttributeNames": {"#lock": "lock"},
            "ExpressionAttributeValues": values,
        }

    def _touch(self, record: Record, guard: Item) -> Item:
        guard["ExpressionAttributeValues"][":touch"] = {"S": secrets.token_hex(8)}
        key = items.record_key(record.KIND, record.id)
        return {"Update": {"Key": key, "UpdateExpression": "SET relied_on = :touch", **guard}}

    def _claims(self, record: Record, old: Stored, new: Stored) -> list[_Action]:
        actions: list[_Action] = [
            ({"Delete": {"TableName": self._table, "Key": items.key(key)}}, None)
            for key in sorted(old.claims - new.claims)
        ]
        if taken := new.claims - old.claims:
            refusals = {items.claim_key(claim.name): claim.refusal for claim in record.claims()}
            free = {"TableName": self._table, "ConditionExpression": "attribute_not_exists(pk)"}
            actions += [
                ({"Put": {"Item": _pointer(record, items.key(key)), **free}}, refusal)
                for key, refusal in refusals.items()
                if key in taken
            ]
        return actions

    def _add(self, entry: _ListEntry) -> _Action:
        return {"Put": {"TableName": self._table, "Item": _item_of(entry)}}, None

    def _remove(self, entry: _ListEntry) -> _Action:
        return {"Delete": {"TableName": self._table, "Key": items.key(*entry.key)}}, None

    def _remove_late(self, entry: _ListEntry) -> None:
        """Leaves the entry alone if a later write of its record has added it again."""
        try:
            client("dynamodb").delete_item(
                TableName=self._table,
                Key=items.key(*entry.key),
                ConditionExpression="attribute_not_exists(added_by) OR added_by <= :lock",
                ExpressionAttributeValues={":lock": {"N": str(entry.lock)}},
            )
        except ClientError as error:
            if error_code(error) != "ConditionalCheckFailedException":
                raise


def _split(entries: list[_ListEntry], room: int) -> tuple[list[_ListEntry], list[_ListEntry]]:
    """Those that go into the transaction, and the rest.

    The rest comes from the kinds of list that have the most entries here, such as labels or grants. Queues,
    whose ids are read without their records, have few, and so stay exact.
    """
    sizes = Counter(entry.kind_of_list for entry in entries)
    ordered = sorted(entries, key=lambda entry: sizes[entry.kind_of_list])
    return ordered[:room], ordered[room:]


def _item_of(entry: _ListEntry) -> Item:
    return {
        **_pointer(entry.record, items.key(*entry.key)),
        **items.expiry(entry.record),
        "added_by": {"N": str(entry.lock)},
    }


def _pointer(record: Record, key: Item) -> Item:
    return {**key, "ref": {"S": record.id}, "format": {"N": str(FORMAT)}}
