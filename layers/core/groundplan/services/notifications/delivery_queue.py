"""Working through one receiver's queue."""

import logging
import math
import time
from datetime import timedelta

from groundplan.adapters.store import Contention, Span, retried
from groundplan.adapters.task_queue import MAX_DELAY_SECONDS
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.notifications.deliveries import QUEUED, Delivery, Gone, Lane, Undelivered
from groundplan.services.notifications import channels, subscriptions
from groundplan.services.notifications.deliveries import wake
from groundplan.services.platform import Platform

# The last attempt of a turn ends well within the lease, and the lease outlasts the function.
_TURN_SECONDS = 20
_LEASE = timedelta(seconds=125)

_log = logging.getLogger("groundplan")


def deliver(platform: Platform, lane: str) -> None:
    if not _next(platform, lane) or (held := _take(platform, lane)) is None:
        return
    stop, quiet = time.monotonic() + _TURN_SECONDS, 0.0
    try:
        while not quiet and time.monotonic() < stop and (id := _next(platform, lane)):
            quiet = _attempt(platform, lane, platform.store.must(Delivery, id))
    finally:
        _release(platform, held, quiet)
    # Looking only after the release finds whatever a chore left behind when it saw the lane taken.
    if quiet or _next(platform, lane):
        wake(platform, lane, math.ceil(quiet))


def _next(platform: Platform, lane: str) -> str | None:
    # Another function's clock may be a little ahead.
    due = Span(high=sortable(now() + timedelta(milliseconds=200)))
    return next(iter(platform.store.ids(QUEUED.of(lane), 1, due)), None)


@retried
def _take(platform: Platform, id: str) -> Lane | None:
    lane = platform.store.get(Lane, id) or Lane(id=id, taken_until=now())
    if lane.taken_until > now():
        return None
    lane.taken_until = now() + _LEASE
    platform.store.save(lane)
    return lane


@retried
def _release(platform: Platform, held: Lane, quiet: float) -> None:
    lane = platform.store.must(Lane, held.id)
    if lane.taken_until == held.taken_until:
        # The chore that ends the quiet must not find the lane still taken.
        lane.taken_until = now() + timedelta(seconds=quiet - 0.2)
        platform.store.save(lane)


def _attempt(platform: Platform, lane: str, delivery: Delivery) -> float:
    """Gives the seconds of quiet that the receiver asked for."""
    quiet = 0.0
    try:
        delivery.end("delivered", channels.send(platform, delivery))
    except channels.Needless as why:
        delivery.end("skipped", str(why))
    except Undelivered as failure:
        delivery.fail(failure)
        quiet = failure.wait or 0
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
        wake(platform, lane, math.ceil(delay))
    return quiet


@retried
def _record(platform: Platform, delivery: Delivery) -> None:
    """Tries the write again by itself, since giving up here would send the message twice."""
    try:
        platform.store.save(delivery)
    except Contention:
        if platform.store.must(Delivery, delivery.id).attempts[-1:] != delivery.attempts[-1:]:
            raise
