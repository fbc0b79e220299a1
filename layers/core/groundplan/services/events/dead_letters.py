"""Listing dead letters, and sending them again."""

import time

from groundplan.adapters import dead_letter_queue
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, NotFound
from groundplan.domain.base.paging import Items
from groundplan.domain.events.dead_letters import DEAD_LETTERS, DeadLetter, from_message
from groundplan.domain.events.event import event
from groundplan.domain.identity.principals import Caller
from groundplan.services import unreadable
from groundplan.services.platform import Platform
from groundplan.wire.notifications import DeadLetterView

_COLLECT_SECONDS = 10


def _view(dead_letter: DeadLetter) -> DeadLetterView:
    return DeadLetterView(**dict(dead_letter))


def _collect(platform: Platform) -> None:
    """A queue can be neither listed nor paged, so its messages move into the table first."""
    stop = time.monotonic() + _COLLECT_SECONDS
    # Without a wait, SQS asks only some of its servers.
    for message in dead_letter_queue.drain(
        platform.deployment.dead_letters_url, 0 if platform.deployment.local else 1
    ):
        if time.monotonic() > stop:
            return
        dead_letter = from_message(f"dlt_{message.id}", message.body, message.sent_at)
        _keep(platform, dead_letter)


@retried
def _keep(platform: Platform, dead_letter: DeadLetter) -> None:
    if platform.store.get(DeadLetter, dead_letter.id) is None:
        platform.store.save(dead_letter)


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[DeadLetterView]:
    caller.require("admin", "see its dead letters")
    _collect(platform)
    return platform.store.skipping(unreadable.log).page(DeadLetter, DEAD_LETTERS, limit, cursor).show(_view)


def _find(platform: Platform, caller: Caller, id: str) -> DeadLetter:
    caller.require("admin", "deal with its dead letters")
    if (dead_letter := platform.store.get(DeadLetter, id)) is None:
        raise NotFound(f"There is no dead letter {id[:100]}. It may have been sent again already.")
    return dead_letter


@retried
def resend(platform: Platform, caller: Caller, id: str) -> DeadLetterView:
    dead_letter = _find(platform, caller, id)
    if dead_letter.chore is None:
        raise Conflict(
            "It holds no work to do again. Mend its cause, then discard it.", code="unknown_letter"
        )
    platform.task_queue.send_stored(dead_letter.chore, dead_letter.arguments)
    with platform.store.transaction() as transaction:
        transaction.delete(dead_letter)
        transaction.put(
            event("dead_letter.resent", caller.name, f"dead-letters/{id}", name=dead_letter.about)
        )
    return _view(dead_letter)


@retried
def discard(platform: Platform, caller: Caller, id: str) -> None:
    dead_letter = _find(platform, caller, id)
    with platform.store.transaction() as transaction:
        transaction.delete(dead_letter)
        transaction.put(
            event("dead_letter.discarded", caller.name, f"dead-letters/{id}", name=dead_letter.about)
        )
