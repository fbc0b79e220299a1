from groundplan.domain.base.paging import Items
from groundplan.services.platform import platform
from groundplan.services.resources import edit, revisions
from groundplan.wire.resources import Comparison, DraftView, ResourceView, RevisionView
from groundplan_functions.api.revisions import expected_revision, tagged
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.get("/v1/resources/<id>/draft")
def read_draft(id: str) -> DraftView:
    """Compare the draft with the current settings"""
    return revisions.read_draft(platform(), caller(), id)


@routes.delete("/v1/resources/<id>/draft")
def discard_draft(id: str) -> None:
    """Discard the draft

    With If-Match, only while the resource is at that revision.
    """
    edit.discard_draft(platform(), caller(), id, expected_revision())


@routes.get("/v1/resources/<id>/revisions")
def list_revisions(id: str, limit: Limit = 50, cursor: Cursor = None) -> Items[RevisionView]:
    """List revisions, newest first"""
    return revisions.page(platform(), caller(), id, limit, cursor)


@routes.get("/v1/resources/<id>/revisions/<number>")
def read_revision(id: str, number: int) -> RevisionView:
    """Read a revision"""
    return revisions.read(platform(), caller(), id, number)


@routes.get("/v1/resources/<id>/revisions/<number>/compare")
def compare_revisions(id: str, number: int, to: int | None = None) -> Comparison:
    """Compare a revision with another, by default the latest"""
    return revisions.compare(platform(), caller(), id, number, to)


@routes.post("/v1/resources/<id>/revisions/<number>/restore")
def restore_revision(id: str, number: int) -> ResourceView:
    """Restore a revision's settings, as a draft if the resource is provisioned"""
    return tagged(edit.restore(platform(), caller(), id, number))
