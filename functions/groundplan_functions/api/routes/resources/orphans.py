from groundplan.domain.base.paging import Items
from groundplan.domain.graph.objects import Orphan
from groundplan.services.platform import platform
from groundplan.services.resources import orphans
from groundplan.wire.orphans import Dismissal, Identification
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.get("/v1/resources/<id>/orphans")
def list_orphans(id: str, limit: Limit = 50, cursor: Cursor = None) -> Items[Orphan]:
    """List the objects that may exist outside the state"""
    return orphans.page(platform(), caller(), id, limit, cursor)


@routes.post("/v1/resources/<id>/orphans/identify")
def identify_orphan(id: str, body: Identification) -> Orphan:
    """Give an orphan the id by which the next plan imports it"""
    return orphans.identify(platform(), caller(), id, body)


@routes.post("/v1/resources/<id>/orphans/dismiss")
def dismiss_orphans(id: str, body: Dismissal) -> None:
    """Stop naming orphans. Nothing is deleted in the cloud"""
    orphans.dismiss(platform(), caller(), id, body)
