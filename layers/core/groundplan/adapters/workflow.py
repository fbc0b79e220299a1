"""The state machine that drives runs.

The table holds the truth. An execution asks what is next, then sleeps on a task token. The token carries no
data: whoever changes a record sends a signal, and the execution reads the record again. A signal that comes
before the token is stored is noticed through a counter, and one that is lost is made up for by the sweep.
"""

import json
import time
from typing import NamedTuple

from botocore.exceptions import ClientError

from groundplan.adapters.aws import client, error_code
from groundplan.adapters.store.items import FORMAT, Item, record_key

# The stored names (`bell`, `rings`, `looks`) belong to format 1.
_KIND = "bell"
_KEPT_SECONDS = 90 * 86400
_SPENT_TOKEN = ("TaskDoesNotExist", "TaskTimedOut", "InvalidToken")


class Attempt(NamedTuple):
    # To be passed to `wait`.
    signals: int
    # The attempts since the last wait, all of which must have failed.
    failures: int


class Workflow:
    def __init__(self, machine_arn: str, table: str) -> None:
        self._machine_arn, self._table = machine_arn, table

    def start(self, id: str, generation: int = 0) -> None:
        try:
            client("stepfunctions").start_execution(
                stateMachineArn=self._machine_arn,
                name=_name(id, generation),
                input=json.dumps({"id": id, "turn": 0}),
            )
        except ClientError as error:
            if error_code(error) != "ExecutionAlreadyExists":
                raise

    def continue_as_new(self, id: str, execution: str) -> None:
        """Hands over to a new execution, whose history starts empty."""
        generation = int(execution.removeprefix(id).lstrip("-") or 0) + 1
        self.start(id, generation)
        self._update(id, "SET generation = :n", {":n": {"N": str(generation)}})

    def revive(self, id: str) -> None:
        """Makes sure that an execution drives this id, and that it looks again."""
        generation = int(self._read(id).get("generation", {}).get("N", 0))
        name = _name(id, generation)
        arn = self._machine_arn.replace(":stateMachine:", ":execution:") + ":" + name
        try:
            status = client("stepfunctions").describe_execution(executionArn=arn)["status"]
        except ClientError as error:
            if error_code(error) != "ExecutionDoesNotExist":
                raise
            self.start(id, generation)
            return
        if status == "RUNNING":
            self.signal(id)
        else:
            self.continue_as_new(id, name)

    def begin_attempt(self, id: str) -> Attempt:
        """Call this before reading the records. Counting first also counts a step that runs out of time."""
        item = self._update(id, "ADD looks :one SET", {":one": {"N": "1"}})
        return Attempt(signals=int(item.get("rings", {}).get("N", 0)), failures=int(item["looks"]["N"]) - 1)

    def wait(self, id: str, signals: int, token: str) -> None:
        values = {":token": {"S": token}, ":none": {"N": "0"}}
        item = self._update(id, "SET task_token = :token, looks = :none", values)
        if int(item.get("rings", {}).get("N", 0)) != signals:
            self._wake(token)

    def signal(self, id: str) -> None:
        # The token stays until the next wait replaces it, so that a signal cut off here can be sent again.
        item = self._update(id, "ADD rings :one SET", {":one": {"N": "1"}})
        if token := item.get("task_token"):
            self._wake(token["S"])

    def _wake(self, token: str) -> None:
        try:
            client("stepfunctions").send_task_success(taskToken=token, output="{}")
        except ClientError as error:
            if error_code(error) not in _SPENT_TOKEN:
                raise

    def _read(self, id: str) -> Item:
        reply = client("dynamodb").get_item(
            TableName=self._table, Key=record_key(_KIND, id), ConsistentRead=True
        )
        return dict(reply.get("Item", {}))

    def _update(self, id: str, expression: str, values: Item) -> Item:
        """`expression` ends in a SET clause, which may be empty."""
        joint = " " if expression.endswith("SET") else ", "
        reply = client("dynamodb").update_item(
            TableName=self._table,
            Key=record_key(_KIND, id),
            UpdateExpression=f"{expression}{joint}expires = :expires, #format = :format",
            ExpressionAttributeNames={"#format": "format"},
            ExpressionAttributeValues={
                **values,
                ":expires": {"N": str(int(time.time()) + _KEPT_SECONDS)},
                ":format": {"N": str(FORMAT)},
            },
            ReturnValues="ALL_NEW",
        )
        return dict(reply.get("Attributes", {}))


def _name(id: str, generation: int) -> str:
    return f"{id}-{generation}" if generation else id
