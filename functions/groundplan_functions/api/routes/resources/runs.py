from groundplan.domain.base.paging import Items
from groundplan.services.platform import platform
from groundplan.services.runs import queries, start
from groundplan.wire.runs import NewRun, RunView
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.post("/v1/resources/<id>/runs", 202)
def start_run(id: str, body: NewRun) -> RunView:
    """Start a run"""
    return start.start(platform(), caller(), id, body)


@routes.get("/v1/resources/<id>/runs")
def list_runs(id: str, limit: Limit = 50, cursor: Cursor = None) -> Items[RunView]:
    """List a resource's runs, newest first"""
    return queries.of_resource(platform(), caller(), id, limit, cursor)
