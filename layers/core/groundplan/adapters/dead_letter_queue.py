"""The queue where Lambda, EventBridge and SQS leave what they have given up on."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from groundplan.adapters.aws import client
from groundplan.domain.base.errors import Unreadable


class Message(NamedTuple):
    id: str
    body: str
    sent_at: datetime


def send_unreadable(queue_url: str, failure: Unreadable) -> None:
    record = {"kind": failure.kind, "id": failure.id, "detail": failure.detail}
    client("sqs").send_message(QueueUrl=queue_url, MessageBody=json.dumps({"unreadable": record}))


def drain(queue_url: str, wait_seconds: int) -> Iterator[Message]:
    """Deletes a message only when the next is asked for, so the caller has dealt with it by then."""
    sqs = client("sqs")
    while messages := sqs.receive_message(
        QueueUrl=queue_url,
        MaxNumberOfMessages=10,
        WaitTimeSeconds=wait_seconds,
        VisibilityTimeout=30,
        AttributeNames=["SentTimestamp"],
    ).get("Messages"):
        for message in messages:
            sent_at = datetime.fromtimestamp(int(message["Attributes"]["SentTimestamp"]) / 1000, UTC)
            yield Message(message["MessageId"], message["Body"], sent_at)
            sqs.delete_message(QueueUrl=queue_url, ReceiptHandle=message["ReceiptHandle"])
