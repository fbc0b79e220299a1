"""DynamoDB with its items in SQLite.

moto validates and evaluates each write against a table that holds only the items which that write names.
What changed is then committed together with its stream records, so a write costs the same at any table
size, writes do not race, and a cancelled transaction leaves nothing behind.
"""

import json
import time
import uuid
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from typing import Any

from moto.core.utils import camelcase_to_underscores
from moto.dynamodb.exceptions import ItemSizeTooLarge
from moto.dynamodb.models import dynamodb_backends
from moto.dynamodb.models.dynamo_type import DynamoType, LimitedSizeDict
from moto.dynamodb.models.table import Table
from moto.dynamodb.models.utilities import dynamo_json_dump
from moto.dynamodb.responses import DynamoHandler
from werkzeug.exceptions import HTTPException

from groundplan_local.database import Database
from groundplan_local.faults import Faults
from groundplan_local.patches import table_reads
from groundplan_local.patches.streams import Stream
from groundplan_local.patches.table_reads import Key, StoredTable, check_placeholders, invalid
from groundplan_local.protocol import (
    ACCOUNT,
    REGION,
    AwsError,
    Call,
    Json,
    Reply,
    arn,
    ask_moto,
    unsupported,
)

ITEM_BYTES = 400 * 1024
TRANSACTION_BYTES = 4 * 1024 * 1024
BATCH_WRITES = 25

_READS = {
    "GetItem": table_reads.get_item,
    "Query": table_reads.query,
    "Scan": table_reads.scan,
    "TransactGetItems": table_reads.transact_get_items,
}
_WRITES = ("PutItem", "UpdateItem", "DeleteItem", "TransactWriteItems", "BatchWriteItem")


def apply() -> None:
    # A transaction copies the table once for each of its actions, to undo them. Here nothing needs undoing.
    Table.__deepcopy__ = lambda self, _: self  # type: ignore[attr-defined]
    # moto measures the whole item again for each attribute. It is measured once, before the commit.
    LimitedSizeDict.__setitem__ = dict.__setitem__  # type: ignore[method-assign]


class Tables:
    def __init__(self, database: Database, faults: Faults) -> None:
        self._database, self._faults = database, faults
        self._moto = dynamodb_backends[ACCOUNT][REGION]
        self._tables: dict[str, StoredTable] = {}
        self._committed: OrderedDict[str, None] = OrderedDict()
        self.streams: dict[str, list[Stream]] = defaultdict(list)

    def create(self, name: str, properties: Json) -> None:
        keys = {each["KeyType"]: each["AttributeName"] for each in properties["KeySchema"]}
        expiry = properties.get("TimeToLiveSpecification", {})
        self._moto.create_table(
            name,
            schema=properties["KeySchema"],
            throughput=None,
            attr=properties["AttributeDefinitions"],
            global_indexes=[],
            indexes=[],
            streams=None,
            billing_mode="PAY_PER_REQUEST",
            sse_specification=None,
            tags=[],
            deletion_protection_enabled=False,
            warm_throughput=None,
        )
        attribute = expiry["AttributeName"] if expiry.get("Enabled") else None
        self._tables[name] = StoredTable(self._database, name, keys["HASH"], keys["RANGE"], attribute)

    def table(self, name: str) -> StoredTable:
        try:
            return self._tables[name.removeprefix(arn("dynamodb", "table/"))]
        except KeyError:
            raise AwsError("ResourceNotFoundException", "Requested resource not found") from None

    def __call__(self, call: Call) -> Reply:
        operation = call.operation
        try:
            with self._database.lock:
                if operation in _READS:
                    return _READS[operation](self.table, call.params)
                if operation == "BatchGetItem":
                    withhold = self._faults.strikes("unprocessed_keys", call)
                    return table_reads.batch_get_item(self.table, call.params, withhold)
                if operation in _WRITES:
                    return self._write(call)
                if operation in ("DescribeTable", "ListTables"):
                    return ask_moto(DynamoHandler.dispatch, call)
        except HTTPException as error:
            return Reply(str(error.description).encode(), 400)
        raise unsupported(call)

    def expire(self) -> None:
        for table in self._tables.values():
            due = "SELECT pk, sk, body FROM items WHERE owner = ? AND expires < ? LIMIT 1000"
            with self._database.transaction():
                for pk, sk, body in self._database.rows(due, table.name, time.time()):
                    self._save(table, (pk, sk), body, None)

    def _write(self, call: Call) -> Reply:
        request, unprocessed = call.params, {}
        if request.get("ClientRequestToken") in self._committed:
            return Reply.of({})
        if call.operation == "BatchWriteItem":
            unprocessed = self._trim_batch(call)
        elif self._faults.strikes("transaction_conflict", call):
            raise _conflict(call)
        before: dict[tuple[str, Key], str | None] = {}
        try:
            for name, action in _actions(call.operation, request):
                table = self.table(name)
                check_placeholders(action)
                key = table.key(action.get("Item") or action.get("Key", {}), whole_item="Item" in action)
                if (table.name, key) in before:
                    raise invalid("Transaction request cannot include multiple operations on one item")
                body = before[table.name, key] = table.body(key)
                if body:
                    item = table.item(body)
                    self._moto.tables[table.name].items[item.hash_key][item.range_key] = item
            result = self._evaluate(call.operation, request)
            self._commit(before)
        finally:
            for loaded in self._moto.tables.values():
                loaded.items.clear()
        if token := request.get("ClientRequestToken"):
            self._committed[token] = None
            if len(self._committed) > 10_000:
                self._committed.popitem(last=False)
        if call.operation == "BatchWriteItem":
            result = {"UnprocessedItems": unprocessed}
        elif call.operation == "TransactWriteItems":
            result = {}
        return Reply(dynamo_json_dump(result).encode())

    def _trim_batch(self, call: Call) -> Json:
        batches = call.params["RequestItems"]
        if sum(map(len, batches.values())) > BATCH_WRITES:
            raise invalid(f"A BatchWriteItem call takes at most {BATCH_WRITES} requests")
        if not self._faults.strikes("unprocessed_keys", call):
            return {}
        return {name: [writes.pop()] for name, writes in batches.items() if len(writes) > 1}

    def _evaluate(self, operation: str, request: Json) -> Any:
        handler = DynamoHandler()
        handler.body, handler.region, handler.current_account = request, REGION, ACCOUNT
        handler.params = request
        return getattr(handler, camelcase_to_underscores(operation))().result

    def _commit(self, before: dict[tuple[str, Key], str | None]) -> None:
        total = 0
        with self._database.transaction():
            for (name, key), old in before.items():
                partition = self._moto.tables[name].items[DynamoType({"S": key[0]})]
                total += self._save(self._tables[name], key, old, partition.get(DynamoType({"S": key[1]})))
            if total > TRANSACTION_BYTES:
                raise invalid("Transaction request cannot be larger than 4 MB")

    def _save(self, table: StoredTable, key: Key, old: str | None, item: Any) -> int:
        new = None if item is None else dynamo_json_dump(dict(sorted(item.attrs.items())))
        if new == old:
            return 0
        size = 0
        if new is None:
            self._database.write("DELETE FROM items WHERE owner = ? AND pk = ? AND sk = ?", table.name, *key)
        else:
            if (size := item.size()) > ITEM_BYTES:
                raise ItemSizeTooLarge
            expiry = item.attrs.get(table.expiry)
            expires = float(expiry.value) if expiry and expiry.type == "N" else None
            self._database.write(
                "REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?)", table.name, *key, size, expires, new
            )
        if streams := self.streams[table.name]:
            record = _record(table.attributes(key), old, new, size)
            for stream in streams:
                stream.add(record)
        return size


def _actions(operation: str, request: Json) -> Iterator[tuple[str, Json]]:
    if operation == "TransactWriteItems":
        for entry in request["TransactItems"]:
            for action in entry.values():
                yield action["TableName"], action
    elif operation == "BatchWriteItem":
        for name, writes in request["RequestItems"].items():
            for entry in writes:
                for action in entry.values():
                    yield name, action
    else:
        yield request["TableName"], request


def _record(keys: Json, old: str | None, new: str | None, size: int) -> Json:
    images = {name: json.loads(body) for name, body in (("OldImage", old), ("NewImage", new)) if body}
    return {
        "eventID": uuid.uuid4().hex,
        "eventName": "MODIFY" if old and new else "INSERT" if new else "REMOVE",
        "eventVersion": "1.1",
        "eventSource": "aws:dynamodb",
        "awsRegion": REGION,
        "dynamodb": {"ApproximateCreationDateTime": int(time.time()), "Keys": keys, "SizeBytes": size}
        | images,
    }


def _conflict(call: Call) -> AwsError:
    message = "Transaction is ongoing for the item"
    if call.operation != "TransactWriteItems":
        return AwsError("TransactionConflictException", message)
    others = [{"Code": "None"}] * (len(call.params["TransactItems"]) - 1)
    return AwsError(
        "TransactionCanceledException",
        "Transaction cancelled, please refer cancellation reasons for specific reasons [TransactionConflict]",
        CancellationReasons=[{"Code": "TransactionConflict", "Message": message}, *others],
    )
