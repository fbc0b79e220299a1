"""The objects that resources manage."""

from collections.abc import Iterator

from groundplan.client.transport import Transport, route
from groundplan.wire.graph import FoundObject, Graph, ObjectFilter


class Graphs:
    """Each graph is read to its end. `groundplan.client.models.as_text` writes one as Mermaid or DOT."""

    def __init__(self, api: Transport) -> None:
        self._api = api

    def of_resource(self, resource: str, *, subtree: bool = False) -> Graph:
        return self._whole(route("resources", resource, "graph"), subtree=subtree or None)

    def of_plan(self, run: str, plan_digest: str | None = None) -> Graph:
        return self._whole(route("runs", run, "graph"), digest=plan_digest)

    def _whole(self, path: str, **query: str | bool | None) -> Graph:
        whole = self._api.call("GET", path, Graph, query=query)
        while whole.next:
            page = self._api.call("GET", path, Graph, query={**query, "cursor": whole.next})
            whole.nodes += page.nodes
            whole.edges += page.edges
            whole.next = page.next
        return whole


class Objects:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def find(self, *, cloud_id: str | None = None, urn: str | None = None) -> Iterator[FoundObject]:
        return self._api.pages(route("objects"), FoundObject, {"cloud_id": cloud_id, "urn": urn})

    def list(self, where: ObjectFilter) -> Iterator[FoundObject]:
        return self._api.pages(route("objects"), FoundObject, where)
