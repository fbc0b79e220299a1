"""The EventBridge bus."""

import random
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from groundplan.adapters.aws import client
from groundplan.wire.events import SOURCE, CloudEvent

if TYPE_CHECKING:
    from mypy_boto3_events.type_defs import PutEventsRequestEntryTypeDef

_ENTRIES = 10
_CALL_BYTES = 250_000
_ATTEMPTS = 6


def publish(bus: str, events: list[CloudEvent]) -> list[CloudEvent]:
    """Gives those that could not be published. PutEvents reports such failures inside a successful reply."""
    for attempt in range(_ATTEMPTS):
        if not events:
            break
        time.sleep(random.uniform(0, 0.05 * (2**attempt - 1)))
        events = [event for batch in _batches(events) for event in _put(bus, batch)]
    return events


def _batches(events: list[CloudEvent]) -> Iterator[list[tuple[CloudEvent, str]]]:
    batch: list[tuple[CloudEvent, str]] = []
    size = 0
    for event in events:
        text = event.text()
        weight = len(text.encode()) + len(event.type) + 100
        if batch and (len(batch) == _ENTRIES or size + weight > _CALL_BYTES):
            yield batch
            batch, size = [], 0
        batch.append((event, text))
        size += weight
    yield batch


def _put(bus: str, batch: list[tuple[CloudEvent, str]]) -> list[CloudEvent]:
    entries: list[PutEventsRequestEntryTypeDef] = [
        {"EventBusName": bus, "Source": SOURCE, "DetailType": event.type, "Detail": text, "Time": event.time}
        for event, text in batch
    ]
    results = client("events").put_events(Entries=entries)["Entries"]
    return [event for (event, _), result in zip(batch, results, strict=True) if result.get("ErrorCode")]
