"""Subscriptions, deliveries, the Slack app and dead letters."""

from collections.abc import Iterator

from groundplan.client.transport import Transport, route
from groundplan.wire.notifications import (
    CreatedSubscription,
    DeadLetterView,
    DeliveryView,
    NewSubscription,
    SlackCredentials,
    SlackView,
    SubscriptionView,
)


class Subscriptions:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, subscription: NewSubscription) -> CreatedSubscription:
        return self._api.call("POST", route("subscriptions"), CreatedSubscription, subscription)

    def get(self, id: str) -> SubscriptionView:
        return self._api.call("GET", route("subscriptions", id), SubscriptionView)

    def list(self) -> Iterator[SubscriptionView]:
        return self._api.pages(route("subscriptions"), SubscriptionView)

    def delete(self, id: str) -> None:
        self._api.send("DELETE", route("subscriptions", id))


class Deliveries:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def list(
        self, *, subscription: str | None = None, run: str | None = None, status: str | None = None
    ) -> Iterator[DeliveryView]:
        """Of a subscription, or to a run's approvers; the newest first."""
        wanted = {"subscription": subscription, "run": run, "status": status}
        return self._api.pages(route("deliveries"), DeliveryView, wanted)

    def resend(self, id: str) -> DeliveryView:
        return self._api.call("POST", route("deliveries", id, "resend"), DeliveryView)


class Slack:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def get(self) -> SlackView:
        return self._api.call("GET", route("slack"), SlackView)

    def connect(self, credentials: SlackCredentials) -> SlackView:
        return self._api.call("PUT", route("slack"), SlackView, credentials)

    def disconnect(self) -> None:
        self._api.send("DELETE", route("slack"))


class DeadLetters:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def list(self) -> Iterator[DeadLetterView]:
        return self._api.pages(route("dead-letters"), DeadLetterView)

    def resend(self, id: str) -> DeadLetterView:
        return self._api.call("POST", route("dead-letters", id, "resend"), DeadLetterView)

    def discard(self, id: str) -> None:
        self._api.send("DELETE", route("dead-letters", id))
