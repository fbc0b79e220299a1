"""The queue of work that is done after a request has been answered."""

import json

from groundplan.adapters.aws import client
from groundplan.domain.base.model import Json

MAX_DELAY_SECONDS = 900


class Chores:
    def __init__(self, queue_url: str) -> None:
        self._queue_url = queue_url

    def send(self, chore: str, delay: float = 0, **arguments: Json) -> None:
        """Has the chore of that name done at least once. Arguments are ids and cursors, never secrets."""
        client("sqs").send_message(
            QueueUrl=self._queue_url,
            MessageBody=json.dumps({"chore": chore, "arguments": arguments}),
            DelaySeconds=min(int(delay), MAX_DELAY_SECONDS),
        )
