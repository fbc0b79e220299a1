"""Working through one receiver's queue."""

import logging
import math
import time
from datetime import timedelta

from groundplan.adapters.store import Contention, Span, retried
from groundplan.adapters.task_queue import MAX_DELAY_SECONDS
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.notifications.deliveries import QUEUED, Delivery, Gone, ReceiverLease, Undelivered
from groundplan.services import unreadable
from groundplan.services.notifications import channels, subscriptions
from groundplan.services.notifications.deliveries import wake
from groundplan.services.platform import Platform

# A worker starts no attempt after this long, so its last one ends well within the lease.
_WORK_SECONDS = 20
# Longer than the function may run, so that no two workers ever send to one receiver.
_LEASE = timedelta(seconds=125)

_log = logging.getLogger("groundplan")


def deliver(platform: Platform, receiver: str) -> None:
    """Sends the receiver's due deliveries in order, while holding its lease.

    Whatever is left when the time is up, or when the receiver asks for a pause, gets a new queued task.
    """
    if not _next_due(platform, receiver):
        return
    lease = _acquire(platform, receiver)
    if lease is None:
        return
    deadline = time.monotonic() + _WORK_SECONDS
    pause = 0.0
    try:
        while not pause and time.monotonic() < deadline and (delivery := _next_due(platform, receiver)):
            pause = _attempt(platform, receiver, delivery)
    finally:
        _release(platform, lease, pause)
    # Another worker may have found the lease taken and given up. A look after the release finds its work.
    if pause or _next_due(platform, receiver):
        wake(platform, receiver, math.ceil(pause))


def _next_due(platform: Platform, receiver: str) -> Delivery | None:
    # The clock of the function that queued the delivery may be a little ahead.
    due = Span(high=sortable(now() + timedelta(milliseconds=200)))
    return next(unreadable.skipped(platform).each(Delivery, QUEUED.of(receiver), due, batch=1), None)


@retried
def _acquire(platform: Platform, receiver: str) -> ReceiverLease | None:
    lease = platform.store.get(ReceiverLease, receiver) or ReceiverLease(id=receiver, taken_until=now())
    if lease.taken_until > now():
        return None
    lease.taken_until = now() + _LEASE
    platform.store.save(lease)
    return lease


@retried
def _release(platform: Platform, held: ReceiverLease, pause: float) -> None:
    lease = platform.store.must(ReceiverLease, held.id)
    if lease.taken_until == held.taken_until:
        # The lease ends just before the pause does, so that the task queued for that moment can take it.
        lease.taken_until = now() + timedelta(seconds=pause - 0.2)
        platform.store.save(lease)


def _attempt(platform: Platform, receiver: str, delivery: Delivery) -> float:
    """Returns the seconds for which the receiver asked to be left alone."""
    pause = 0.0
    try:
        delivery.end("delivered", channels.send(platform, delivery))
    except channels.Needless as why:
        delivery.end("skipped", str(why))
    except Undelivered as failure:
        delivery.fail(failure)
        pause = failure.wait or 0
        if isinstance(failure, Gone) and delivery.subscription:
            subscriptions.end(platform, delivery.subscription, "The receiver answered 410 Gone.")
    except Exception:
        _log.exception("Delivery %s failed", delivery.id)
        delivery.fail(Undelivered("Groundplan failed. The cause is in its log."))
    _record(platform, delivery)
    if delivery.status == "failed":
        _log.warning("Delivery %s was given up: %s", delivery.id, delivery.attempts[-1].result)
    delay = (delivery.due_at - now()).total_seconds()
    if delivery.status == "pending" and 0 < delay <= MAX_DELAY_SECONDS:
        wake(platform, receiver, math.ceil(delay))
    if delivery.subscription:
        subscriptions.note_attempt(platform, delivery.subscription, delivery)
    return pause


@retried
def _record(platform: Platform, delivery: Delivery) -> None:
    """Retries only the write of the result. Retrying the whole attempt would send the message twice."""
    try:
        platform.store.save(delivery)
    except Contention:
        if platform.store.must(Delivery, delivery.id).attempts[-1:] != delivery.attempts[-1:]:
            raise
