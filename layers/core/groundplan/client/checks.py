"""Checks."""

from collections.abc import Iterator

from groundplan.client.transport import Transport, route
from groundplan.wire.checks import CheckChange, CheckView, NewCheck


class Checks:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, new: NewCheck) -> CheckView:
        return self._api.call("POST", route("checks"), CheckView, new)

    def get(self, name: str) -> CheckView:
        return self._api.call("GET", route("checks", name), CheckView)

    def list(self) -> Iterator[CheckView]:
        return self._api.pages(route("checks"), CheckView)

    def edit(self, name: str, change: CheckChange, *, if_match: CheckView | None = None) -> CheckView:
        return self._api.call("PATCH", route("checks", name), CheckView, change, if_match=if_match)

    def delete(self, name: str) -> None:
        self._api.send("DELETE", route("checks", name))
