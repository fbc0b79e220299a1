"""Principals, their tokens and their grants."""

from collections.abc import Iterator

from groundplan.client.transport import Transport, route
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.wire.identity import (
    GrantView,
    IssuedToken,
    NewGrant,
    NewPrincipal,
    NewToken,
    Ownerless,
    PrincipalChange,
    PrincipalView,
    TokenExchange,
    TokenView,
)


class Principals:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, principal: NewPrincipal) -> PrincipalView:
        return self._api.call("POST", route("principals"), PrincipalView, principal)

    def get(self, name: str) -> PrincipalView:
        return self._api.call("GET", route("principals", name), PrincipalView)

    def list(self) -> Iterator[PrincipalView]:
        return self._api.pages(route("principals"), PrincipalView)

    def edit(self, name: str, change: PrincipalChange) -> PrincipalView:
        return self._api.call("PATCH", route("principals", name), PrincipalView, change)

    def ownerless(self, name: str) -> Iterator[Ownerless]:
        """The resources that have no other owner or admin, short of the organization's."""
        return self._api.pages(route("principals", name, "ownerless"), Ownerless)


class Tokens:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, token: NewToken) -> IssuedToken:
        """The only time that the token is shown."""
        return self._api.call("POST", route("tokens"), IssuedToken, token)

    def exchange(self, principal: str) -> IssuedToken:
        """For a client whose token is a CI system's identity token."""
        return self._api.call(
            "POST", route("token-exchange"), IssuedToken, TokenExchange(principal=principal)
        )

    def list(self, principal: str | None = None) -> Iterator[TokenView]:
        return self._api.pages(route("tokens"), TokenView, {"principal": principal})

    def revoke(self, token_id: str) -> None:
        self._api.send("DELETE", route("tokens", token_id))


class Grants:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, grant: NewGrant) -> GrantView:
        return self._api.call("POST", route("grants"), GrantView, grant)

    def list(self, scope: str = ORGANIZATION) -> Iterator[GrantView]:
        return self._api.pages(route("grants"), GrantView, {"scope": scope})

    def revoke(self, grant_id: str) -> None:
        self._api.send("DELETE", route("grants", grant_id))
