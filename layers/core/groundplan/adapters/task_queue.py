"""The queue of work that is done after a request has been answered."""

import json
from typing import TYPE_CHECKING

from groundplan.adapters.aws import client
from groundplan.domain.base.model import Json

if TYPE_CHECKING:
    # Defining the tasks takes milliseconds of a cold start, and a read queues none.
    from groundplan.domain.base.queued_tasks import QueuedTask

MAX_DELAY_SECONDS = 900


class TaskQueue:
    def __init__(self, queue_url: str) -> None:
        self._queue_url = queue_url

    def send(self, task: "QueuedTask", delay: float = 0) -> None:
        self.send_stored(task.NAME, task.model_dump(exclude_unset=True), delay)

    def send_stored(self, name: str, arguments: dict[str, Json], delay: float = 0) -> None:
        """For a dead letter, which is sent again as it was."""
        client("sqs").send_message(
            QueueUrl=self._queue_url,
            MessageBody=json.dumps({"chore": name, "arguments": arguments}),
            DelaySeconds=min(int(delay), MAX_DELAY_SECONDS),
        )


def task_in(body: str) -> "QueuedTask":
    from groundplan.domain.base.queued_tasks import read_task

    message = json.loads(body)
    return read_task(message["chore"], message["arguments"])
