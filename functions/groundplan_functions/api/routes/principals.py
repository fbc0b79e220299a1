from groundplan.domain.base.paging import Items
from groundplan.services.identity import principals
from groundplan.services.platform import platform
from groundplan.wire.identity import NewPrincipal, Ownerless, PrincipalChange, PrincipalView
from groundplan_functions.api.revisions import expected_tag, hashed
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.post("/v1/principals", 201)
def create_principal(body: NewPrincipal) -> PrincipalView:
    """Create a principal"""
    return principals.create(platform(), caller(), body)


@routes.get("/v1/principals")
def list_principals(limit: Limit = 50, cursor: Cursor = None) -> Items[PrincipalView]:
    """List principals"""
    return principals.page(platform(), caller(), limit, cursor)


@routes.get("/v1/principals/<name>")
def read_principal(name: str) -> PrincipalView:
    """Read a principal"""
    return hashed(principals.read(platform(), caller(), name))


@routes.patch("/v1/principals/<name>")
def change_principal(name: str, body: PrincipalChange) -> PrincipalView:
    """Change or disable a principal"""
    return hashed(principals.change(platform(), caller(), name, body, expected_tag()))


@routes.get("/v1/principals/<name>/ownerless")
def list_ownerless(name: str, limit: Limit = 50, cursor: Cursor = None) -> Items[Ownerless]:
    """List the resources that have no other owner or admin, short of the organization's"""
    return principals.ownerless(platform(), caller(), name, limit, cursor)
