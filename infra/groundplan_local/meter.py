"""Counts what AWS would bill."""

import json
import math
import threading
from collections import Counter
from collections.abc import Iterator

from groundplan_local.protocol import Call, Json, Reply
from groundplan_local.services.functions import Functions

_READ_UNIT_BYTES, _WRITE_UNIT_BYTES = 4096, 1024
# An update or a delete is billed by the size of the whole item, which its request does not show.
_UNSEEN_ITEM_UNITS = 2


class Meter:
    def __init__(self, functions: Functions) -> None:
        self._functions, self._lock = functions, threading.Lock()
        self._used: Counter[str] = Counter()
        self._partitions: Counter[str] = Counter()

    def add(self, call: Call, reply: Reply) -> None:
        with self._lock:
            if call.service == "s3":
                is_read = call.method in ("GET", "HEAD") and call.url.partition("?")[0].count("/") > 3
                self._used["s3 reads" if is_read else "s3 writes and lists"] += call.method != "DELETE"
            elif call.operation == "PutEvents":
                self._used["events"] += len(call.params["Entries"])
            elif call.service != "dynamodb":
                self._used[f"{call.service} {call.operation}".strip()] += 1
            elif call.operation in ("GetItem", "BatchGetItem", "Query", "Scan"):
                self._used["read units"] += _read_units(json.loads(reply.body), reply.items_read)
            else:
                for partition, units in _writes(call):
                    self._used["write units"] += units
                    self._partitions[partition] += units

    def reading(self) -> Json:
        invocations = {each.handler: each.invocations for each in self._functions.all.values()}
        with self._lock:
            return {"used": {**self._used}, "partitions": {**self._partitions}, "invocations": invocations}


def _size(item: Json) -> int:
    return sum(len(name) + len(str(*value.values()).encode()) for name, value in item.items())


def _read_units(reply: Json, asked_for: int) -> int:
    """A query is rounded up once, a get for each key, whether or not it is there."""
    if "Items" in reply:
        return max(1, math.ceil(sum(map(_size, reply["Items"])) / _READ_UNIT_BYTES))
    batch = [item for items in reply.get("Responses", {}).values() for item in items]
    found = [reply["Item"]] if "Item" in reply else batch
    return max(asked_for, len(found)) + sum(_size(item) // _READ_UNIT_BYTES for item in found)


def _writes(call: Call) -> Iterator[tuple[str, int]]:
    actions = [action for entry in call.params.get("TransactItems", []) for action in entry.values()]
    batches = call.params.get("RequestItems", {}).values() if call.operation == "BatchWriteItem" else ()
    batched = [action for requests in batches for entry in requests for action in entry.values()]
    for action in actions or batched or [call.params]:
        if key := action.get("Item") or action.get("Key"):
            is_small = "Item" in action or key["pk"]["S"].startswith(("list#", "claim#"))
            units = math.ceil(_size(key) / _WRITE_UNIT_BYTES) if is_small else _UNSEEN_ITEM_UNITS
            yield key["pk"]["S"], units * (2 if actions else 1)
