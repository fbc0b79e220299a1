from datetime import datetime
from typing import Literal

from groundplan.domain.base.paging import Items
from groundplan.domain.costs.cost import ObjectCost
from groundplan.domain.runs.plans import Change
from groundplan.domain.runs.run import RunStatus
from groundplan.services.graph import queries as graph_queries
from groundplan.services.platform import platform
from groundplan.services.runs import decisions, queries
from groundplan.wire.common import LogPage
from groundplan.wire.graph import Graph, TextFormat
from groundplan.wire.runs import Approval, OverrideReason, Remark, RunFilter, RunView
from groundplan_functions.api.graphs import NODES, PLAIN_TEXT, Nodes
from groundplan_functions.api.routing import Cursor, Limit, Place, Routes, Text, caller

routes = Routes()


@routes.get("/v1/runs")
def list_waiting_runs(
    status: RunStatus | Literal["any", "open"] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    ancestor: Place = None,
    requester: Text = None,
    read_only: bool | None = None,
    order: Literal["asc", "desc"] | None = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Items[RunView]:
    """List runs across the estate, or without a filter those that wait for your approval

    Newest first. A run's time is when it ended, or else when it began. `status=any` takes every run,
    and `open` those that have not ended. `ancestor` takes a resource and all below it. `read_only=false`
    leaves out dry runs and drift checks.
    """
    from groundplan.services.runs import lists

    filters = {
        "status": status,
        "since": since,
        "until": until,
        "ancestor": ancestor,
        "requester": requester,
        "read_only": read_only,
        "order": order,
    }
    if given := {name: value for name, value in filters.items() if value is not None}:
        return lists.page(platform(), caller(), RunFilter.model_validate(given), limit, cursor)
    return lists.waiting_for(platform(), caller(), limit, cursor)


@routes.get("/v1/runs/<id>")
def read_run(id: str) -> RunView:
    """Read a run"""
    return queries.read(platform(), caller(), id)


@routes.get("/v1/runs/<id>/plan")
def read_plan(id: str, digest: Text = None, limit: Limit = 50, cursor: Cursor = None) -> Items[Change]:
    """Read a plan's changes, destruction first

    `digest` chooses an earlier plan of a recreate.
    """
    return queries.changes(platform(), caller(), id, digest, limit, cursor)


@routes.get("/v1/runs/<id>/cost")
def read_plan_cost(
    id: str, digest: Text = None, limit: Limit = 50, cursor: Cursor = None
) -> Items[ObjectCost]:
    """Read a plan's estimated cost by object, the largest change first"""
    return queries.costs(platform(), caller(), id, digest, limit, cursor)


@routes.get("/v1/runs/<id>/graph")
def read_plan_graph(id: str, digest: Text = None, limit: Nodes = NODES, cursor: Cursor = None) -> Graph:
    """Read a plan's graph, which marks what will be added, changed and destroyed"""
    return graph_queries.of_plan(platform(), caller(), id, digest, limit, cursor)


@routes.get("/v1/runs/<id>/graph/<format>", PLAIN_TEXT)
def read_plan_graph_as_text(id: str, format: TextFormat, digest: Text = None) -> str:
    """Read a plan's graph as Mermaid or DOT"""
    return graph_queries.plan_as_text(platform(), caller(), id, digest, format)


@routes.get("/v1/runs/<id>/logs")
def read_logs(id: str, cursor: Cursor = None) -> LogPage:
    """Read or follow a run's log"""
    return queries.read_logs(platform(), caller(), id, cursor)


@routes.post("/v1/runs/<id>/approve")
def approve_run(id: str, body: Approval) -> RunView:
    """Approve the plan with this digest"""
    return decisions.approve(platform(), caller(), id, body.plan_digest, body.comment, override=body.override)


@routes.post("/v1/runs/<id>/override-freeze")
def override_freeze(id: str, body: OverrideReason) -> RunView:
    """Let a run pass the change freezes in force, without approving it"""
    return decisions.override_freeze(platform(), caller(), id, body.reason)


@routes.post("/v1/runs/<id>/reject")
def reject_run(id: str, body: Remark | None = None) -> RunView:
    """Reject the plan that waits"""
    return decisions.reject(platform(), caller(), id, None, body.comment if body else None)


@routes.post("/v1/runs/<id>/cancel")
def cancel_run(id: str, body: Remark | None = None) -> RunView:
    """Cancel a run; an apply stops gracefully and saves its state"""
    return decisions.cancel(platform(), caller(), id, body.comment if body else None)
