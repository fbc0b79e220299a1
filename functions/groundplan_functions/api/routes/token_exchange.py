from groundplan.services.identity import token_exchange
from groundplan.services.platform import platform
from groundplan.wire.identity import IssuedToken, TokenExchange
from groundplan_functions.api.routing import Routes, exchange

routes = Routes("ci")


@routes.post("/v1/token-exchange", 201, secret=True)
def exchange_token(body: TokenExchange) -> IssuedToken:
    """Trade a CI system's identity token, sent as the bearer token, for one that lasts an hour"""
    return token_exchange.exchange(platform(), exchange.get().token, body)
