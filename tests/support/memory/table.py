"""DynamoDB, as far as the adapters use it. An expression that it does not know is an error."""

import re
from collections import defaultdict, deque

from support.memory.errors import aws_error

_MOST_ACTIONS = 100
_ITEM_BYTES = 400 * 1024


class Table:
    def __init__(self):
        self._partitions = defaultdict(dict)
        # New items, as the table's stream would give them.
        self.inserted = deque()
        # Each key that was asked for, and each item that a query gave. An empty query counts as one.
        self.items_read = 0

    def items(self):
        return [item for partition in self._partitions.values() for item in partition.values()]

    def get_item(self, TableName, Key, ConsistentRead=False):
        self.items_read += 1
        item = self._find(Key)
        return {"Item": item} if item else {}

    def batch_get_item(self, RequestItems):
        ((name, request),) = RequestItems.items()
        self.items_read += len(request["Keys"])
        return {"Responses": {name: [item for key in request["Keys"] if (item := self._find(key))]}}

    def query(self, KeyConditionExpression, ExpressionAttributeValues, ScanIndexForward, Limit, **more):
        assert KeyConditionExpression == "pk = :pk AND sk BETWEEN :low AND :high"
        pk, low, high = (ExpressionAttributeValues[name]["S"] for name in (":pk", ":low", ":high"))
        partition = self._partitions.get(pk, {})
        keys = sorted((sk for sk in partition if low <= sk <= high), reverse=not ScanIndexForward)
        if start := more.get("ExclusiveStartKey"):
            last = start["sk"]["S"]
            keys = [sk for sk in keys if (sk > last if ScanIndexForward else sk < last)]
        reply = {"Items": [partition[sk] for sk in keys[:Limit]]}
        self.items_read += max(1, len(reply["Items"]))
        if len(keys) >= Limit:
            reply["LastEvaluatedKey"] = {"pk": {"S": pk}, "sk": {"S": keys[Limit - 1]}}
        return reply

    def put_item(self, **request):
        return self._write_one("Put", request)

    def update_item(self, **request):
        return self._write_one("Update", request)

    def delete_item(self, **request):
        return self._write_one("Delete", request)

    def batch_write_item(self, RequestItems):
        [requests] = RequestItems.values()
        if (
            len({_address(each["PutRequest"]["Item"]) for each in requests}) < len(requests)
            or len(requests) > 25
        ):
            raise aws_error("ValidationException")
        for each in requests:
            self._write("Put", each["PutRequest"])
        return {}

    def transact_write_items(self, TransactItems):
        actions = [pair for action in TransactItems for pair in action.items()]
        keys = {_address(_key_of(request)) for _, request in actions}
        if len(keys) < len(actions) or len(actions) > _MOST_ACTIONS:
            raise aws_error("ValidationException")
        holds = [self._holds(request) for _, request in actions]
        if not all(holds):
            reasons = [{"Code": "None" if held else "ConditionalCheckFailed"} for held in holds]
            raise aws_error("TransactionCanceledException", CancellationReasons=reasons)
        for verb, request in actions:
            self._write(verb, request)

    def _find(self, key):
        pk, sk = _address(key)
        return self._partitions.get(pk, {}).get(sk)

    def _write_one(self, verb, request):
        if not self._holds(request):
            raise aws_error("ConditionalCheckFailedException")
        self._write(verb, request)
        return {"Attributes": self._find(request["Key"])} if request.get("ReturnValues") == "ALL_NEW" else {}

    def _write(self, verb, request):
        key = _key_of(request)
        pk, sk = _address(key)
        if verb == "Delete":
            self._partitions[pk].pop(sk, None)
        elif verb == "Update":
            self._partitions[pk][sk] = _updated(self._find(key) or key, request)
        elif verb == "Put":
            assert len(request["Item"].get("body", {}).get("S", "")) < _ITEM_BYTES
            if self._find(key) is None:
                self.inserted.append(request["Item"])
            self._partitions[pk][sk] = request["Item"]

    def _holds(self, request):
        if not (condition := request.get("ConditionExpression")):
            return True
        item = self._find(_key_of(request)) or {}
        return any(
            all(_term_holds(term, item, request) for term in alternative.split(" AND "))
            for alternative in condition.split(" OR ")
        )


def _key_of(request):
    return request.get("Key") or request["Item"]


def _address(key):
    return key["pk"]["S"], key["sk"]["S"]


def _attribute(name, request):
    return request["ExpressionAttributeNames"][name] if name.startswith("#") else name


def _term_holds(term, item, request):
    if found := re.fullmatch(r"attribute_(not_)?exists\((#?\w+)\)", term):
        return (_attribute(found[2], request) in item) != bool(found[1])
    if " <= " in term:
        name, value = term.split(" <= ")
        return name in item and int(item[name]["N"]) <= int(request["ExpressionAttributeValues"][value]["N"])
    name, value = term.split(" = ")
    return item.get(_attribute(name, request)) == request["ExpressionAttributeValues"][value]


def _updated(item, request):
    item = dict(item)
    _, *clauses = re.split(r"\b(SET|ADD|REMOVE) ", request["UpdateExpression"])
    for verb, parts in zip(clauses[::2], clauses[1::2], strict=True):
        for part in parts.split(","):
            name, *operand = part.replace("=", " ").split()
            name = _attribute(name, request)
            if verb == "REMOVE":
                item.pop(name, None)
                continue
            (value,) = (request["ExpressionAttributeValues"][each] for each in operand)
            if verb == "ADD":
                value = {"N": str(int(item.get(name, {"N": 0})["N"]) + int(value["N"]))}
            item[name] = value
    return item
