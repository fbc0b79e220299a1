"""Sets aside a record that cannot be read, so that it is reported and holds up no other."""

import logging
from functools import partial

from groundplan.adapters.store import Store, retried
from groundplan.domain.base.errors import Unreadable
from groundplan.domain.base.ids import now
from groundplan.domain.events.dead_letters import DeadLetter, of_unreadable
from groundplan.services.platform import Platform

_log = logging.getLogger("groundplan")


def skipped(platform: Platform) -> Store:
    """The store for background work: its lists leave such records out, and each becomes a dead letter."""
    return platform.store.skipping(partial(set_aside, platform))


@retried
def set_aside(platform: Platform, failure: Exception) -> None:
    """Does nothing for any other kind of failure."""
    if isinstance(failure, Unreadable):
        log(failure)
        dead_letter = of_unreadable(failure.kind, failure.id, failure.detail, now())
        if platform.store.get(DeadLetter, dead_letter.id) is None:
            platform.store.save(dead_letter)


def log(failure: Unreadable) -> None:
    _log.error("%s", failure.detail)
