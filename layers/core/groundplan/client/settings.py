"""The settings of the organization, and of the subtree below a resource."""

from groundplan.client.transport import Transport, route
from groundplan.wire.identity import PlatformSettings, SettingsUpdate, SubtreeSettings, SubtreeUpdate


class Settings:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def get(self) -> PlatformSettings:
        return self._api.call("GET", route("settings"), PlatformSettings)

    def edit(self, change: SettingsUpdate) -> PlatformSettings:
        return self._api.call("PATCH", route("settings"), PlatformSettings, change)


class Subtrees:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def get(self, resource: str) -> SubtreeSettings:
        return self._api.call("GET", route("resources", resource, "settings"), SubtreeSettings)

    def edit(self, resource: str, change: SubtreeUpdate) -> SubtreeSettings:
        return self._api.call("PATCH", route("resources", resource, "settings"), SubtreeSettings, change)

    def reset(self, resource: str) -> None:
        """The resource inherits its settings again."""
        self._api.send("DELETE", route("resources", resource, "settings"))
