"""From stored events to the bus and the audit archive."""

from groundplan.adapters import audit_archive, bus
from groundplan.adapters.store import Span
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.base.queued_tasks import Republish
from groundplan.domain.events.event import AUDIT, Event
from groundplan.services.platform import Platform
from groundplan.wire.events import CloudEvent


def publish(platform: Platform, events: list[Event]) -> set[str]:
    """Returns the ids of the events that the bus did not take."""
    published = [CloudEvent.of(event) for event in events]
    failed = {event.id for event in bus.publish(platform.deployment.bus, published)}
    if bucket := platform.deployment.audit_bucket:
        audit_archive.write(bucket, [event for event in published if event.id not in failed])
    return failed


def republish(platform: Platform, since: str, until: str, cursor: str | None = None) -> None:
    """Publishes a span of the log again, one page in each queued task."""
    page = platform.store.page(Event, AUDIT, limits.PAGE, cursor, Span(since, until))
    if failed := publish(platform, page.items):
        raise Unavailable(f"The bus did not take {len(failed)} events.")
    if page.next:
        platform.task_queue.send(Republish(since=since, until=until, cursor=page.next))
