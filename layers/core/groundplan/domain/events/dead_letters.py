"""Work that was given up on, and records that cannot be read. Each is kept until somebody deals with it."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from groundplan.domain.base.ids import digest, sortable
from groundplan.domain.base.model import Json
from groundplan.domain.base.queued_tasks import PublishEvent
from groundplan.domain.base.records import Entry, Listing, Record

DEAD_LETTERS = Listing("dead-letters")
DeadLetterKind = Literal["stream", "event", "chore", "unknown"]

# An event is dated before it is stored, by at most the time that a function may run.
_BEFORE = timedelta(minutes=3)
_AFTER = timedelta(minutes=1)


class DeadLetter(Record):
    KIND = "dead-letter"

    kind: DeadLetterKind
    about: str
    failed_at: datetime
    # The name and arguments of the queued task that does the work again.
    chore: str | None = None
    arguments: dict[str, Json] = {}

    def entries(self) -> Iterator[Entry]:
        yield Entry(DEAD_LETTERS, sortable(self.failed_at))


def of_unreadable(kind: str, id: str, detail: str, failed_at: datetime) -> DeadLetter:
    """A record has one dead letter, however often it is met. Only an event has work to be done again."""
    dead_letter = DeadLetter(
        id=f"dlt_{digest([kind, id])[:32]}", kind="unknown", about=detail[:500], failed_at=failed_at
    )
    if kind == "event":
        dead_letter.kind = "stream"
        dead_letter.chore = PublishEvent.NAME
        dead_letter.arguments = PublishEvent(event_id=id).model_dump()
    return dead_letter


def from_message(id: str, body: str, failed_at: datetime) -> DeadLetter:
    try:
        message = json.loads(body)
        if record := message.get("unreadable"):
            return of_unreadable(record["kind"], record["id"], record["detail"], failed_at)
        kind, about, task, arguments = _contents(message)
        return DeadLetter(id=id, kind=kind, about=about, failed_at=failed_at, chore=task, arguments=arguments)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        return DeadLetter(id=id, kind="unknown", about=ascii(body[:500]), failed_at=failed_at)


def _contents(message: Json) -> tuple[DeadLetterKind, str, str, dict[str, Json]]:
    if batch := message.get("DDBStreamBatchInfo"):
        # Its shard positions lapse with the stream after a day. The table has the events for good.
        first = datetime.fromisoformat(batch["approximateArrivalOfFirstRecord"])
        last = datetime.fromisoformat(batch["approximateArrivalOfLastRecord"])
        span = {"since": sortable(first - _BEFORE), "until": sortable(last + _AFTER)}
        return "stream", f"Events stored from {first.isoformat()} to {last.isoformat()}", "republish", span
    if "chore" in message:
        return (
            "chore",
            f"{message['chore']} {json.dumps(message['arguments'])[:300]}",
            message["chore"],
            message["arguments"],
        )
    # Lambda wraps an event that the function failed on. EventBridge leaves bare one it could not hand over.
    event = message.get("requestPayload", message)
    type = event["detail-type"]
    id = event["detail"]["id"]
    return "event", f"{type} {id}"[:300], "react", {"type": type, "event_id": id}
