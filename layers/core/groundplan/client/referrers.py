"""The resources that refer to one resource's outputs."""

from groundplan.client.transport import Transport, route
from groundplan.wire.referrers import ReferrerPage, Severance, Severed


class Referrers:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def list(self, source_id: str) -> ReferrerPage:
        """All of them, as one page."""
        path = route("resources", source_id, "referrers")
        found = self._api.call("GET", path, ReferrerPage)
        while found.next:
            page = self._api.call("GET", path, ReferrerPage, query={"cursor": found.next})
            found.items += page.items
            found.unnamed += page.unnamed
            found.next = page.next
        return found

    def sever(self, source_id: str, wanted: Severance) -> Severed:
        """Needs `owner` on the source."""
        path = route("resources", source_id, "referrers", "sever")
        severed = self._api.call("POST", path, Severed, wanted)
        while severed.has_more:
            again = self._api.call("POST", path, Severed, Severance(unnamed=True))
            severed = Severed(count=severed.count + again.count, has_more=again.has_more)
        return severed
