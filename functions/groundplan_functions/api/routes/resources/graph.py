from groundplan.services.graph import queries
from groundplan.services.platform import platform
from groundplan.wire.graph import Graph, TextFormat
from groundplan_functions.api.graphs import NODES, PLAIN_TEXT, Nodes
from groundplan_functions.api.routing import Cursor, Routes, caller

routes = Routes()


@routes.get("/v1/resources/<id>/graph")
def read_graph(id: str, subtree: bool = False, limit: Nodes = NODES, cursor: Cursor = None) -> Graph:
    """Read a resource's objects and their dependencies

    `subtree` adds the resource itself and all below it, with their parents and references.
    """
    return queries.of_resource(platform(), caller(), id, subtree, limit, cursor)


@routes.get("/v1/resources/<id>/graph/<format>", PLAIN_TEXT)
def read_graph_as_text(id: str, format: TextFormat, subtree: bool = False) -> str:
    """Read a resource's graph as Mermaid or DOT"""
    return queries.resource_as_text(platform(), caller(), id, subtree, format)
