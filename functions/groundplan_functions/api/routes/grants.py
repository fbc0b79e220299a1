from groundplan.domain.base.paging import Items
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.services.identity import grants
from groundplan.services.platform import platform
from groundplan.wire.identity import GrantView, NewGrant
from groundplan_functions.api.routing import Cursor, Limit, Place, Routes, caller

routes = Routes()


@routes.post("/v1/grants", 201)
def create_grant(body: NewGrant) -> GrantView:
    """Grant a role"""
    return grants.grant(platform(), caller(), body)


@routes.get("/v1/grants")
def list_grants(scope: Place = None, limit: Limit = 50, cursor: Cursor = None) -> Items[GrantView]:
    """List the grants of a scope, by default the organization's"""
    return grants.page(platform(), caller(), scope or ORGANIZATION, limit, cursor)


@routes.delete("/v1/grants/<id>")
def delete_grant(id: str) -> None:
    """Take a role away"""
    grants.revoke(platform(), caller(), id)
