"""Issuing, listing and revoking tokens."""

from datetime import timedelta

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Forbidden, NotFound
from groundplan.domain.base.ids import now
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import differences, event
from groundplan.domain.identity.principals import TOKENS, Caller, Token
from groundplan.domain.identity.roles import ORGANIZATION, ROLES, includes
from groundplan.domain.identity.token_limit import HIGHEST, TokenLimit
from groundplan.services import access, paths
from groundplan.services.identity import principals
from groundplan.services.platform import Platform
from groundplan.wire.identity import (
    IssuedToken,
    NewToken,
    TokenView,
)


def view(token: Token) -> TokenView:
    return TokenView(**token.model_dump(), **(token.limit.model_dump() if token.limit else {}))


@retried
def issue(platform: Platform, caller: Caller, new: NewToken) -> IssuedToken:
    """The token's text is returned once, and only its hash is stored."""
    if caller.token and caller.token.kind == "ci":
        raise Forbidden("A CI job's token cannot issue others.")
    if new.principal != caller.name:
        caller.require("owner", "issue a token for someone else")
    principal = principals.named_in(platform, "principal", new.principal)
    if principal.disabled:
        raise Conflict(f"{principal.id} is disabled. Enable it first.", code="principal_disabled")
    ends = [now() + timedelta(days=new.expires_in_days)] if new.expires_in_days else []
    # Otherwise a token that is about to expire could renew itself for ever.
    used = caller.token
    if new.principal == caller.name and used and used.kind != "session" and used.expires_at:
        ends.append(used.expires_at)
    token, text = access.mint_token(
        principal, caller.name, min(ends, default=None), limit=_limit(platform, caller, new)
    )
    token.description = new.description
    narrowed = differences({}, token.limit.model_dump() if token.limit else {})
    platform.store.save(
        token, event("token.issued", caller.name, f"tokens/{token.id}", narrowed, name=principal.id)
    )
    return IssuedToken(**dict(view(token)), token=text)


def _limit(platform: Platform, caller: Caller, new: NewToken) -> TokenLimit | None:
    """What the request leaves out is as in the caller's own token."""
    if new.role is None and new.scope is None:
        return caller.limit
    own = caller.limit or TokenLimit()
    role = min(new.role or own.role, HIGHEST, key=ROLES.index)
    scope = paths.id_of(platform, caller, "scope", new.scope or own.scope)
    if not includes(own.role, role) or (caller.subtree and scope == ORGANIZATION):
        raise Forbidden("A narrow token cannot issue a wider one.")
    if scope != ORGANIZATION:
        access.lineage(platform, caller, scope)
    return TokenLimit(role=role, scope=scope)


def _is_within_reach(platform: Platform, caller: Caller, token: Token) -> bool:
    """Of a principal's own tokens, a narrow one reaches those that it could have issued."""
    if caller.covers(token.limit):
        return True
    own, other = caller.limit, token.limit
    return bool(
        own and other and includes(own.role, other.role) and access.readable(platform, caller, [other.scope])
    )


def page(
    platform: Platform, caller: Caller, name: str | None, limit: int, cursor: str | None
) -> Items[TokenView]:
    if name not in (None, caller.name):
        caller.require("owner", "list someone else's tokens")
    principal = principals.find(platform, name or caller.name)
    found = platform.store.select(
        Token,
        [TOKENS.of(principal.id)],
        limit,
        cursor,
        lambda tokens: {
            token.id: token
            for token in tokens
            if token.lives_for(principal) and _is_within_reach(platform, caller, token)
        },
    )
    return found.show(view)


@retried
def revoke(platform: Platform, caller: Caller, id: str) -> None:
    absent = NotFound(f"There is no token {id[:100]} that you may revoke.")
    if (token := platform.store.get(Token, id)) is None:
        raise absent
    if (token.principal != caller.name or not _is_within_reach(platform, caller, token)) and not caller.has(
        "owner"
    ):
        raise absent.denying(ORGANIZATION)
    with platform.store.transaction() as transaction:
        transaction.delete(token)
        transaction.put(event("token.revoked", caller.name, f"tokens/{id}", name=token.principal))
