"""Listing dead letters, and sending them again."""

import time

from groundplan.adapters import dead_letters as queue
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, NotFound
from groundplan.domain.base.paging import Items
from groundplan.domain.events.dead_letters import DEAD_LETTERS, DeadLetter, read_letter
from groundplan.domain.events.event import event
from groundplan.domain.identity.principals import Caller
from groundplan.services.platform import Platform
from groundplan.wire.notifications import DeadLetterView

_COLLECT_SECONDS = 10


def _view(letter: DeadLetter) -> DeadLetterView:
    return DeadLetterView(**dict(letter))


def _collect(platform: Platform) -> None:
    """A queue can be neither listed nor paged, so its messages move into the table first."""
    stop = time.monotonic() + _COLLECT_SECONDS
    # Without a wait, SQS asks only some of its servers.
    for message in queue.drain(platform.deployment.dead_letters_url, 0 if platform.deployment.local else 1):
        if time.monotonic() > stop:
            return
        letter = read_letter(f"dlt_{message.id}", message.body, message.sent_at)
        _keep(platform, letter)


@retried
def _keep(platform: Platform, letter: DeadLetter) -> None:
    if platform.store.get(DeadLetter, letter.id) is None:
        platform.store.save(letter)


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[DeadLetterView]:
    caller.require("admin", "see its dead letters")
    _collect(platform)
    return platform.store.page(DeadLetter, DEAD_LETTERS, limit, cursor).show(_view)


def _find(platform: Platform, caller: Caller, id: str) -> DeadLetter:
    caller.require("admin", "deal with its dead letters")
    if (letter := platform.store.get(DeadLetter, id)) is None:
        raise NotFound(f"There is no dead letter {id[:100]}. It may have been sent again already.")
    return letter


@retried
def resend(platform: Platform, caller: Caller, id: str) -> DeadLetterView:
    letter = _find(platform, caller, id)
    if letter.chore is None:
        raise Conflict("Groundplan did not send this message. Discard it.", code="unknown_letter")
    platform.task_queue.send_stored(letter.chore, letter.arguments)
    with platform.store.transaction() as transaction:
        transaction.delete(letter)
        transaction.put(event("dead_letter.resent", caller.name, f"dead-letters/{id}", name=letter.about))
    return _view(letter)


@retried
def discard(platform: Platform, caller: Caller, id: str) -> None:
    letter = _find(platform, caller, id)
    with platform.store.transaction() as transaction:
        transaction.delete(letter)
        transaction.put(event("dead_letter.discarded", caller.name, f"dead-letters/{id}", name=letter.about))
