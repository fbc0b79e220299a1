"""Objects that an apply may have made outside a resource's state."""

from collections.abc import Iterable, Iterator

from groundplan.client.transport import Transport, route
from groundplan.domain.base import limits
from groundplan.domain.graph.objects import Orphan
from groundplan.wire.orphans import Dismissal, Identification, OrphanName


class Orphans:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def list(self, resource_id: str) -> Iterator[Orphan]:
        return self._api.pages(route("resources", resource_id, "orphans"), Orphan)

    def identify(self, resource_id: str, address: str, id: str, *, reason: str | None = None) -> Orphan:
        """The next plan imports it by that id."""
        given = Identification(address=address, id=id, reason=reason)
        return self._api.call("POST", route("resources", resource_id, "orphans", "identify"), Orphan, given)

    def dismiss(self, resource_id: str, orphans: Iterable[Orphan], *, reason: str | None = None) -> None:
        """Nothing is deleted in the cloud."""
        names = [OrphanName(address=each.address, id=each.id) for each in orphans]
        for start in range(0, len(names), limits.PAGE):
            dismissal = Dismissal(orphans=names[start : start + limits.PAGE], reason=reason)
            self._api.send("POST", route("resources", resource_id, "orphans", "dismiss"), dismissal)
