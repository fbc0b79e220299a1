"""What the state machine and the sweep drive, told apart by the prefix of the id."""

import logging
from collections.abc import Callable
from datetime import timedelta
from importlib import import_module
from typing import NamedTuple

from groundplan.adapters.store import Span
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.records import DUE
from groundplan.services.platform import Platform

# A turn adds about 15 events to an execution's history, which may hold 25,000.
_TURNS = 1000
_MOST_SWEPT = 2000
# Whatever is younger is still in the hands of the request that made it.
_HEAD_START = timedelta(seconds=2)

_GAVE_UP = "A step failed again and again, so Groundplan gave up. The cause is in the platform's log."

_log = logging.getLogger("groundplan")


class Driver(NamedTuple):
    kind: str
    # Has `step(platform, id)`, which is idempotent and names what to wait for, or "end".
    # May have `give_up(platform, id, cause)`, for when that keeps failing.
    module: str


DRIVERS = {
    "run": Driver("run", "groundplan.services.runs.driving"),
    "batch": Driver("batch", "groundplan.services.batches.driving"),
    "job": Driver("job", "groundplan.services.jobs"),
}


class Turn(NamedTuple):
    id: str
    turn: int
    # How often the bell had rung before this turn looked.
    mark: int
    next: str


def take_turn(platform: Platform, id: str, turn: int, execution: str) -> Turn:
    if turn >= _TURNS:
        platform.workflow.continue_as_new(id, execution)
        return Turn(id, turn, 0, "end")
    look, driver = platform.workflow.look(id), import_module(DRIVERS[id.partition("_")[0]].module)
    step: Callable[[Platform, str], str] = driver.step
    # Every other time, in case it is the giving up that fails.
    excess = look.failures - platform.deployment.step_attempts
    if excess >= 0 and excess % 2 == 0 and hasattr(driver, "give_up"):
        _log.error("Giving up on %s after %d failed steps", id, look.failures)
        driver.give_up(platform, id, _GAVE_UP)
    return Turn(id, turn + 1, look.rings, step(platform, id))


def sweep(platform: Platform) -> None:
    """Has everything that is unfinished and due looked at again, by a new execution if need be."""
    due = Span(high=sortable(now() - _HEAD_START))
    for driver in DRIVERS.values():
        for id in platform.store.ids(DUE.of(driver.kind), _MOST_SWEPT, due):
            try:
                platform.workflow.revive(id)
            except Exception:
                _log.exception("The sweep could not revive %s", id)
