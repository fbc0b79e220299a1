from groundplan.domain.base.paging import Items
from groundplan.services.identity import tokens
from groundplan.services.platform import platform
from groundplan.wire.identity import IssuedToken, NewToken, TokenView
from groundplan_functions.api.routing import Cursor, Limit, Routes, Text, caller

routes = Routes()


@routes.post("/v1/tokens", 201, secret=True)
def issue_token(body: NewToken) -> IssuedToken:
    """Issue a token, which is shown this once"""
    return tokens.issue(platform(), caller(), body)


@routes.get("/v1/tokens")
def list_tokens(principal: Text = None, limit: Limit = 50, cursor: Cursor = None) -> Items[TokenView]:
    """List your own live tokens, or a principal's"""
    return tokens.page(platform(), caller(), principal, limit, cursor)


@routes.delete("/v1/tokens/<id>")
def revoke_token(id: str) -> None:
    """Revoke a token"""
    tokens.revoke(platform(), caller(), id)
