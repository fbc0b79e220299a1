"""A principal's standing wish to have events sent somewhere."""

from collections.abc import Iterator
from datetime import datetime
from fnmatch import fnmatchcase

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Model
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.base.values import Sealed
from groundplan.domain.events.event import Event
from groundplan.domain.identity.token_limit import TokenLimit
from groundplan.domain.notifications.deliveries import Delivery, Medium

SUBSCRIPTIONS = Listing("subscriptions")
SUBSCRIBED_BY = Listing("subscriptions-by")
# Those that have not ended, ordered by scope.
LISTENING = Listing("subscriptions-listening")

MOST_OF_A_PRINCIPAL = 100


class Failing(Model):
    since: datetime = Field(description="The first attempt that failed after the last one that succeeded.")
    cause: str = Field(description="The result of the latest attempt.")


class Subscription(Record):
    KIND = "subscription"

    principal: str
    epoch: int
    # Of the token that made it.
    limit: TokenLimit | None = None
    channel: Medium
    target: str
    scope: str
    # Whole types, in which `*` stands for anything. None at all means every type.
    types: list[str] = []
    secret: Sealed | None = None
    # Why nothing more is sent.
    ended: str | None = None
    failing: Failing | None = None
    created_at: datetime = Field(default_factory=now)

    def wants(self, event: Event, as_type: str | None = None) -> bool:
        listed = not self.types or any(fnmatchcase(as_type or event.type, pattern) for pattern in self.types)
        return listed and event.time >= self.created_at

    def note_attempt(self, delivery: Delivery) -> bool:
        """Whether the delivery's last attempt changed how the subscription stands."""
        before, attempt = self.failing, delivery.attempts[-1]
        if delivery.status == "delivered":
            self.failing = None
        elif delivery.status != "skipped":
            self.failing = Failing(since=before.since if before else attempt.at, cause=attempt.result)
        return self.failing != before

    def entries(self) -> Iterator[Entry]:
        yield Entry(SUBSCRIPTIONS)
        yield Entry(SUBSCRIBED_BY.of(self.principal))
        if not self.ended:
            yield Entry(LISTENING, self.scope)
