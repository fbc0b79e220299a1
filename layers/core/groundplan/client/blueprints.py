"""Blueprints. To order an instance, start a batch with a `BlueprintOrder`."""

from collections.abc import Iterator

from groundplan.client.transport import Transport, route
from groundplan.wire.blueprints import BlueprintSummary, BlueprintView, InstanceSummary, NewBlueprint


class Blueprints:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def publish(self, blueprint: NewBlueprint) -> BlueprintView:
        return self._api.call("POST", route("blueprints"), BlueprintView, blueprint)

    def get(self, blueprint: str, version: str | None = None) -> BlueprintView:
        """Without a version, the default one."""
        path = route("blueprints", blueprint, *(("versions", version) if version else ()))
        return self._api.call("GET", path, BlueprintView)

    def list(self) -> Iterator[BlueprintSummary]:
        return self._api.pages(route("blueprints"), BlueprintSummary)

    def instances(self, blueprint: str) -> Iterator[InstanceSummary]:
        """Those that you may read, by version."""
        return self._api.pages(route("blueprints", blueprint, "instances"), InstanceSummary)

    def delete(self, blueprint: str, version: str) -> None:
        self._api.send("DELETE", route("blueprints", blueprint, "versions", version))
