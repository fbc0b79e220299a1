"""One message for one receiver, and the record of the attempts to get it there."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from groundplan.domain.base.ids import digest, now, sortable
from groundplan.domain.base.model import Model
from groundplan.domain.base.records import DUE, Entry, Listing, Record

Medium = Literal["webhook", "slack", "email"]
DeliveryStatus = Literal["pending", "delivered", "failed", "skipped"]
# An event as such; a plan that waits; the change of a Slack message; the answer to a refused click.
Purpose = Literal["event", "request", "update", "answer"]

QUEUED = Listing("deliveries-queued")
LOGGED = Listing("deliveries-of")
SLACK_REQUESTS = Listing("slack-requests")

# Seconds before each retry: about a day and a half in all.
RETRIES = (2, 10, 60, 300, 1800, 7200, 18_000, 36_000, 50_400)
# Longer than a plan can wait, because a mail's link names its delivery.
KEPT = timedelta(days=35)
_LOGGED_ATTEMPTS = 20
# The part of a delivery's id that is the hash of its channel and target.
_RECEIVER = slice(4, 20)


class Undelivered(Exception):
    """The message says why, and holds nothing secret."""

    def __init__(self, why: str, *, final: bool = False, wait: float | None = None) -> None:
        super().__init__(why)
        self.final = final
        # The receiver is well, and asks for a pause of this many seconds.
        self.wait = wait


class Gone(Undelivered):
    """The receiver wants nothing more."""


class Attempt(Model):
    at: datetime = Field(default_factory=now)
    result: str


class Posted(Model):
    """Where a Slack message is, and a hash of what it shows."""

    channel: str
    ts: str
    shown: str


def delivery_id(channel: Medium, target: str, *cause: str) -> str:
    """The same cause gives the same id, so an event that arrives twice is passed on once."""
    return f"dlv_{digest([channel, target])[:16]}{digest(cause)[:24]}"


def receiver_of(delivery: str) -> str:
    return delivery[_RECEIVER]


class ReceiverLease(Record):
    """The right to send to one receiver. One worker holds it at a time, so a slow receiver ties up one."""

    KIND = "lane"

    taken_until: datetime

    def discard_after(self) -> datetime:
        return self.taken_until + KEPT


class Delivery(Record):
    KIND = "delivery"

    purpose: Purpose
    channel: Medium
    target: str
    # The approver or the subscriber, whose rights are checked again at each attempt.
    principal: str | None = None
    epoch: int = 0
    subscription: str | None = None
    event: str | None = None
    type: str | None = None
    run: str | None = None
    # Of a request to approve a forecast. `plan_digest` is then the forecast's.
    batch: str | None = None
    plan_digest: str | None = None
    # The request that an update is for.
    original: str | None = None
    # What an answer says, and in which conversation.
    text: str | None = None
    conversation: str | None = None
    link_expires_at: datetime | None = None
    posted: Posted | None = None

    status: DeliveryStatus = "pending"
    attempts: list[Attempt] = []
    failures: int = 0
    due_at: datetime = Field(default_factory=now)
    created_at: datetime = Field(default_factory=now)

    @property
    def subject(self) -> str | None:
        """The run or batch that it is about."""
        return self.run or self.batch

    def end(self, status: DeliveryStatus, result: str) -> None:
        self.status = status
        self.attempts = [*self.attempts, Attempt(result=result[:300])][-_LOGGED_ATTEMPTS:]

    def fail(self, failure: Undelivered) -> None:
        throttled = failure.wait is not None and now() - self.created_at < timedelta(days=1)
        if failure.final or (self.failures >= len(RETRIES) and not throttled):
            self.end("failed", str(failure))
            return
        self.end("pending", str(failure))
        # A throttled delivery keeps its place and its retries, since the receiver's whole queue is paused.
        if not throttled:
            self.due_at = now() + timedelta(seconds=RETRIES[self.failures] * random.uniform(0.9, 1.1))
            self.failures += 1

    @property
    def awaits_retry(self) -> bool:
        """No worker is sending it now, since a worker takes only what is due."""
        return self.status == "pending" and self.due_at > now() + timedelta(seconds=1)

    def retry_now(self) -> None:
        """A failed one starts over. For one that waits, the extra attempt uses up none of its retries."""
        self.failures = 0 if self.status == "failed" else max(self.failures - 1, 0)
        self.status = "pending"
        self.due_at = now()

    def entries(self) -> Iterator[Entry]:
        if self.status == "pending":
            yield Entry(QUEUED.of(receiver_of(self.id)), sortable(self.due_at))
            yield Entry(DUE.of(self.KIND), sortable(self.due_at))
        if log := self.subscription or self.subject:
            yield Entry(LOGGED.of(log), sortable(self.created_at))
        if self.subject and (self.purpose, self.channel) == ("request", "slack"):
            yield Entry(SLACK_REQUESTS.of(self.subject))

    def discard_after(self) -> datetime:
        return self.created_at + KEPT
