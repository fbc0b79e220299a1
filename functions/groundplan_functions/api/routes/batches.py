from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.paging import Items
from groundplan.domain.costs.cost import ObjectCost
from groundplan.domain.runs.plans import Change
from groundplan.services import uploads
from groundplan.services.batches import cancel_resume, members, queries, start
from groundplan.services.batches.forecasts import decisions
from groundplan.services.platform import platform
from groundplan.wire.batches import BatchView, MemberView, NewBatch, Prospect, Resumption
from groundplan.wire.common import LogPage
from groundplan.wire.forecasts import ForecastApproval, ForecastRejection
from groundplan_functions.api import bodies
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


def _whole(body: NewBatch) -> NewBatch:
    """The body itself, or the one that was uploaded in its place."""
    if body.upload is None:
        return body
    text = bodies.decoded(uploads.read_body(platform(), caller(), body.upload))
    bodies.check_json(text, NewBatch, limits.UPLOADED_BODY_FIELDS)
    uploaded = NewBatch.model_validate_json(text)
    if uploaded.action != body.action or body.model_fields_set != {"action", "upload"}:
        raise Invalid.field(
            "upload", "Send only its id and its `action`. Every other field is in the upload."
        )
    return uploaded


@routes.post("/v1/batches", 202)
def start_batch(body: NewBatch) -> BatchView:
    """Start a cascade, an upgrade, a check over a selection, a file, a blueprint's instance or a promotion"""
    try:
        return start.start(platform(), caller(), _whole(body))
    finally:
        # It may hold secrets in clear.
        if body.upload:
            uploads.erase(platform(), caller(), body.upload)


@routes.post("/v1/batches/preview")
def preview_batch(body: NewBatch, limit: Limit = 50, cursor: Cursor = None) -> Items[Prospect]:
    """List what a batch would do with each resource, and change nothing"""
    page = start.preview(platform(), caller(), _whole(body), limit, cursor)
    if body.upload and page.next is None:
        uploads.erase(platform(), caller(), body.upload)
    return page


@routes.get("/v1/batches")
def list_batches(waiting: bool = False, limit: Limit = 50, cursor: Cursor = None) -> Items[BatchView]:
    """List batches, newest first

    `waiting` lists those whose forecast you can approve now, oldest first.
    """
    if waiting:
        return queries.waiting_for(platform(), caller(), limit, cursor)
    return queries.page(platform(), caller(), limit, cursor)


@routes.get("/v1/batches/<id>")
def read_batch(id: str) -> BatchView:
    """Read a batch"""
    return queries.read(platform(), caller(), id)


@routes.get("/v1/batches/<id>/members")
def list_members(
    id: str, under_way: bool = False, limit: Limit = 50, cursor: Cursor = None
) -> Items[MemberView]:
    """List a batch's resources in the order of their turns

    `under_way` keeps those whose run has not ended.
    """
    return members.page(platform(), caller(), id, under_way, limit, cursor)


@routes.get("/v1/batches/<id>/members/<key>")
def read_member(id: str, key: str) -> MemberView:
    """Read one of a batch's members"""
    return members.read(platform(), caller(), id, key)


@routes.get("/v1/batches/<id>/members/<key>/forecast")
def read_member_forecast(id: str, key: str, limit: Limit = 50, cursor: Cursor = None) -> Items[Change]:
    """List the changes that are forecast for a member, destruction first"""
    return members.forecast_changes(platform(), caller(), id, key, limit, cursor)


@routes.get("/v1/batches/<id>/members/<key>/logs")
def read_member_forecast_logs(id: str, key: str, cursor: Cursor = None) -> LogPage:
    """Read the log of a member's forecast"""
    return members.forecast_logs(platform(), caller(), id, key, cursor)


@routes.post("/v1/batches/<id>/approve")
def approve_batch(id: str, body: ForecastApproval) -> BatchView:
    """Approve a forecast, for each member whose run you could approve"""
    return decisions.decide(
        platform(), caller(), id, "approve", body.forecast_digest, body.comment, override=body.override
    )


@routes.post("/v1/batches/<id>/reject")
def reject_batch(id: str, body: ForecastRejection | None = None) -> BatchView:
    """Reject a forecast, for each member that you own and that has not started"""
    body = body or ForecastRejection()
    return decisions.decide(platform(), caller(), id, "reject", body.forecast_digest, body.comment)


@routes.post("/v1/batches/<id>/cancel")
def cancel_batch(id: str) -> BatchView:
    """Start no more runs, and cancel those that have not ended"""
    return cancel_resume.cancel(platform(), caller(), id)


@routes.post("/v1/batches/<id>/resume")
def resume_batch(id: str, body: Resumption | None = None) -> BatchView:
    """Try again whatever has stopped, and go on"""
    return cancel_resume.resume(platform(), caller(), id, body or Resumption())


@routes.get("/v1/batches/<id>/members/<key>/cost")
def read_member_cost(id: str, key: str, limit: Limit = 50, cursor: Cursor = None) -> Items[ObjectCost]:
    """Read the estimated cost of a member's forecast by object, the largest change first"""
    return members.forecast_costs(platform(), caller(), id, key, limit, cursor)
