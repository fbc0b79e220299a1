"""Idempotency keys: the same request, sent again, gets its first reply and changes nothing."""

from datetime import datetime, timedelta

from pydantic import Field

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Invalid
from groundplan.domain.base.ids import digest, now
from groundplan.domain.base.records import Record
from groundplan.domain.identity.principals import Caller
from groundplan.services.platform import Platform

_KEPT = timedelta(hours=24)
_LONGEST_REQUEST = timedelta(seconds=60)
_LONGEST_KEY = 255


class Replay(Record):
    KIND = "replay"

    # An HMAC of the body. A plain hash would let a secret in the body be guessed.
    request: str
    status: int | None = None
    # None after a reply that held a secret.
    body: str | None = None
    created_at: datetime = Field(default_factory=now)

    def discard_after(self) -> datetime:
        return self.created_at + _KEPT


@retried
def begin(platform: Platform, caller: Caller, route: str, key: str, body: str) -> Replay:
    """Claims the key, so that of all requests with it at most one takes effect.

    A result with a status holds the earlier reply. If not, the caller must `complete` or `abandon` it.
    """
    if len(key) > _LONGEST_KEY:
        raise Invalid.field("Idempotency-Key", f"Use at most {_LONGEST_KEY} characters.")
    # A narrow token must not be given the reply that a wider one got.
    limit = [caller.limit.model_dump()] if caller.limit else []
    replay = Replay(
        id=digest([caller.name, route, key, *limit]), request=platform.keyring.sign("request", body)
    )
    earlier = platform.store.get(Replay, replay.id)
    if earlier is None or earlier.discard_after() < now():
        replay._stored = earlier._stored if earlier else None
        platform.store.save(replay)
        return replay
    if earlier.request != replay.request:
        raise Invalid(
            "This Idempotency-Key was used with another body. Use a new key.", code="idempotency_key_reused"
        )
    if earlier.status is None and now() - earlier.created_at < _LONGEST_REQUEST:
        raise Conflict(
            "The first request with this key has not ended. Try again.", code="request_in_progress"
        )
    if earlier.status is None:
        raise Conflict(
            "The first request with this key was cut off and may have taken effect. Check first.",
            code="outcome_unknown",
        )
    if earlier.body is None:
        raise Conflict(
            "The first request with this key succeeded. Its reply held a secret, so it was not kept.",
            code="reply_not_kept",
        )
    return earlier


@retried
def complete(platform: Platform, replay: Replay, status: int, body: str | None) -> None:
    replay.status = status
    replay.body = body
    platform.store.save(replay)


@retried
def abandon(platform: Platform, replay: Replay) -> None:
    """For a request that changed nothing, so that it can be tried again under its key."""
    with platform.store.transaction() as transaction:
        transaction.delete(replay)
