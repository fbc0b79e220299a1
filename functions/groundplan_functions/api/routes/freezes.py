from groundplan.domain.base.paging import Items
from groundplan.services.freezes import freezes
from groundplan.services.platform import platform
from groundplan.wire.freezes import FreezeView, NewFreeze
from groundplan_functions.api.routing import Cursor, Limit, Place, Routes, caller

routes = Routes()


@routes.post("/v1/freezes", 201)
def create_freeze(body: NewFreeze) -> FreezeView:
    """Keep applies from beginning in a subtree, once or every week"""
    return freezes.create(platform(), caller(), body)


@routes.get("/v1/freezes")
def list_freezes(resource: Place = None, limit: Limit = 50, cursor: Cursor = None) -> Items[FreezeView]:
    """List the freezes that are not over, or those that cover one resource"""
    return freezes.page(platform(), caller(), resource, limit, cursor)


@routes.get("/v1/freezes/<id>")
def read_freeze(id: str) -> FreezeView:
    """Read a freeze"""
    return freezes.view(freezes.find(platform(), caller(), id))


@routes.delete("/v1/freezes/<id>")
def delete_freeze(id: str) -> None:
    """End a freeze, which lets the runs that it holds go on"""
    freezes.delete(platform(), caller(), id)
