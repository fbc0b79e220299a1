"""Freezes."""

from collections.abc import Iterator

from groundplan.client.transport import Transport, route
from groundplan.wire.freezes import FreezeView, NewFreeze


class Freezes:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, new: NewFreeze) -> FreezeView:
        return self._api.call("POST", route("freezes"), FreezeView, new)

    def get(self, id: str) -> FreezeView:
        return self._api.call("GET", route("freezes", id), FreezeView)

    def list(self, resource: str | None = None) -> Iterator[FreezeView]:
        """Those that are not over. With a resource, those that cover it."""
        return self._api.pages(route("freezes"), FreezeView, {"resource": resource})

    def delete(self, id: str) -> None:
        self._api.send("DELETE", route("freezes", id))
