from groundplan.domain.base.paging import Items
from groundplan.services.identity import principals
from groundplan.services.platform import platform
from groundplan.wire.identity import IssuedToken, NewToken, TokenView
from groundplan_functions.api.routing import Cursor, Limit, Routes, Text, caller

routes = Routes()


@routes.post("/v1/tokens", 201, secret=True)
def issue_token(body: NewToken) -> IssuedToken:
    """Issue a token, which is shown this once"""
    return principals.issue_token(platform(), caller(), body)


@routes.get("/v1/tokens")
def list_tokens(principal: Text = None, limit: Limit = 50, cursor: Cursor = None) -> Items[TokenView]:
    """List your own live tokens, or a principal's"""
    return principals.tokens(platform(), caller(), principal, limit, cursor)


@routes.delete("/v1/tokens/<id>")
def revoke_token(id: str) -> None:
    """Revoke a token"""
    principals.revoke_token(platform(), caller(), id)
