from groundplan.domain.base.paging import Items
from groundplan.services.batches import cancel_resume, queries, start
from groundplan.services.platform import platform
from groundplan.wire.batches import BatchView, MemberView, NewBatch, Prospect, Resumption
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.post("/v1/batches", 202)
def start_batch(body: NewBatch) -> BatchView:
    """Start a cascade, an upgrade, or a dry run or drift check over a selection"""
    return start.start(platform(), caller(), body)


@routes.post("/v1/batches/preview")
def preview_batch(body: NewBatch, limit: Limit = 50, cursor: Cursor = None) -> Items[Prospect]:
    """List what a batch would do with each resource, and change nothing"""
    return start.preview(platform(), caller(), body, limit, cursor)


@routes.get("/v1/batches")
def list_batches(limit: Limit = 50, cursor: Cursor = None) -> Items[BatchView]:
    """List batches, newest first"""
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
    return queries.members(platform(), caller(), id, under_way, limit, cursor)


@routes.post("/v1/batches/<id>/cancel")
def cancel_batch(id: str) -> BatchView:
    """Start no more runs, and cancel those that have not ended"""
    return cancel_resume.cancel(platform(), caller(), id)


@routes.post("/v1/batches/<id>/resume")
def resume_batch(id: str, body: Resumption | None = None) -> BatchView:
    """Try again whatever has stopped, and go on"""
    return cancel_resume.resume(platform(), caller(), id, body or Resumption())
