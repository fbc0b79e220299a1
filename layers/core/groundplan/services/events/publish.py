"""From stored events to the bus and the audit archive."""

from groundplan.adapters import audit_archive, bus, dead_letter_queue
from groundplan.adapters.store import Span
from groundplan.adapters.store.items import Item
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Unavailable, Unreadable
from groundplan.domain.base.queued_tasks import Republish
from groundplan.domain.events.event import AUDIT, Event
from groundplan.services import unreadable
from groundplan.services.platform import Platform
from groundplan.wire.events import CloudEvent


def from_stream(platform: Platform, item: Item) -> Event | None:
    """None for an item that cannot be read. It becomes a dead letter, since a retry would block the stream.

    The publisher may not write to the table, so this goes through the queue, which also raises the alarm.
    """
    try:
        return platform.store.decode(Event, item)
    except Unreadable as failure:
        unreadable.log(failure)
        dead_letter_queue.send_unreadable(platform.deployment.dead_letters_url, failure)
        return None


def publish(platform: Platform, events: list[Event]) -> set[str]:
    """Returns the ids of the events that the bus did not take."""
    published = [CloudEvent.of(event) for event in events]
    failed = {event.id for event in bus.publish(platform.deployment.bus, published)}
    if bucket := platform.deployment.audit_bucket:
        audit_archive.write(bucket, [event for event in published if event.id not in failed])
    return failed


def publish_one(platform: Platform, event_id: str) -> None:
    """For an event that was set aside. If it still cannot be read, this task becomes a dead letter."""
    if publish(platform, [platform.store.must(Event, event_id)]):
        raise Unavailable("The bus did not take the event.")


def republish(platform: Platform, since: str, until: str, cursor: str | None = None) -> None:
    """Publishes a span of the log again, one page in each queued task."""
    page = unreadable.skipped(platform).page(Event, AUDIT, limits.PAGE, cursor, Span(since, until))
    if failed := publish(platform, page.items):
        raise Unavailable(f"The bus did not take {len(failed)} events.")
    if page.next:
        platform.task_queue.send(Republish(since=since, until=until, cursor=page.next))
