"""What the state machine and the sweep drive, told apart by the prefix of the id."""

import logging
import random
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple, Protocol

from groundplan.adapters.store import Span
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Unreadable
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.records import DUE
from groundplan.services import unreadable
from groundplan.services.platform import Platform

# A turn adds about 15 events to an execution's history, which may hold 25,000.
_TURNS = 1000
_MOST_SWEPT = 2000
# Whatever is younger is still in the hands of the request that made it.
_HEAD_START = timedelta(seconds=2)

_GAVE_UP = "A step failed again and again, so Groundplan gave up. The cause is in the platform's log."

_log = logging.getLogger("groundplan")


class Driver(Protocol):
    def step(self, platform: Platform, id: str, /) -> str:
        """Does what is needed next, and names what to wait for, or "end". It is idempotent."""

    def give_up(self, platform: Platform, id: str, cause: str, /) -> None:
        """Ends the work with an error, after `step` has failed too often."""


# By the kind of record, which is also the prefix of its id.
Drivers = Mapping[str, Driver]


class Turn(NamedTuple):
    id: str
    turn: int
    # How many signals had arrived when this turn began.
    mark: int
    next: str


def take_turn(platform: Platform, drivers: Drivers, id: str, turn: int, execution: str) -> Turn:
    """One pass of the state machine's loop. It may be delivered twice, and may fail and be retried."""
    if turn >= _TURNS:
        platform.workflow.continue_as_new(id, execution)
        return Turn(id, turn, 0, "end")
    driver = drivers[id.partition("_")[0]]
    attempt = platform.workflow.begin_attempt(id)
    excess = attempt.failures - platform.deployment.step_attempts
    # Giving up can fail too. It alternates with the ordinary step, so that neither blocks the other for good.
    try:
        if excess >= 0 and excess % 2 == 0:
            _log.error("Giving up on %s after %d failed steps", id, attempt.failures)
            driver.give_up(platform, id, _GAVE_UP)
        return Turn(id, turn + 1, attempt.signals, driver.step(platform, id))
    except Unreadable as failure:
        unreadable.set_aside(platform, failure)
        raise


def sweep(platform: Platform, deadline: Deadline, drivers: Drivers) -> None:
    """Has everything that is unfinished and due looked at again, by a new execution if need be."""
    span = Span(high=sortable(now() - _HEAD_START))
    due = [id for kind in drivers for id in platform.store.ids(DUE.of(kind), _MOST_SWEPT, span)]
    # In a fixed order, a sweep that runs out of time would miss the same ones every minute.
    random.shuffle(due)
    for id in deadline.limit(due):
        try:
            platform.workflow.revive(id)
        except Exception:
            _log.exception("The sweep could not revive %s", id)
