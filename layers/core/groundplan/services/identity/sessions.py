"""Sessions, and the one-time codes that sign in a browser on a local platform, or the CLI."""

import hashlib
import hmac
import secrets
from datetime import datetime, timedelta
from typing import Literal

from groundplan.adapters.store import Transaction, retried
from groundplan.domain.base.errors import Conflict, Forbidden, Invalid, Unauthenticated
from groundplan.domain.base.ids import now
from groundplan.domain.base.records import Record
from groundplan.domain.events.event import event
from groundplan.domain.identity.principals import Caller, Principal
from groundplan.domain.identity.token_limit import TokenLimit
from groundplan.services import access
from groundplan.services.identity import tokens
from groundplan.services.platform import Platform
from groundplan.wire.identity import IssuedToken

SESSION = timedelta(hours=12)
CLI_TOKEN = timedelta(days=7)
_CONFIRMATION = timedelta(minutes=2)

Purpose = Literal["browser", "cli"]


class SignInCode(Record):
    """Its id is the hash of the secret that redeems it."""

    KIND = "sign-in-code"

    purpose: Purpose
    principal: str
    epoch: int
    expires_at: datetime
    # Of the token or session that asked for it.
    limit: TokenLimit | None = None

    def discard_after(self) -> datetime:
        return self.expires_at


def challenge_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def begin_session(transaction: Transaction, principal: Principal, limit: TokenLimit | None = None) -> str:
    token, text = access.mint_token(principal, principal.id, now() + SESSION, "session", limit)
    transaction.put(token, event("token.issued", principal.id, f"tokens/{token.id}", name=principal.id))
    return text


def _offer(platform: Platform, caller: Caller, id: str, purpose: Purpose, life: timedelta) -> None:
    who = caller.principal
    code = SignInCode(
        id=id, purpose=purpose, principal=who.id, epoch=who.epoch, expires_at=now() + life, limit=caller.limit
    )
    platform.store.save(code)


def _redeem(
    platform: Platform, transaction: Transaction, secret: str, purpose: Purpose
) -> tuple[Principal, TokenLimit | None] | None:
    code = platform.store.get(SignInCode, challenge_of(secret))
    if code is None or code.purpose != purpose or code.expires_at <= now():
        return None
    transaction.delete(code)
    principal = platform.store.must(Principal, code.principal)
    return (principal, code.limit) if principal.epoch == code.epoch else None


def link(platform: Platform, caller: Caller) -> str:
    """On AWS this would turn any token into a session, which can issue tokens that outlive it."""
    if not platform.deployment.local:
        raise Forbidden("Only a local platform gives sign-in links. Sign in with the identity provider.")
    if caller.principal.kind != "person":
        raise Forbidden("Only a person can sign in to the portal.")
    secret = secrets.token_urlsafe(24)
    _offer(platform, caller, challenge_of(secret), "browser", SESSION)
    return f"{platform.deployment.public_url}/auth/links/{secret}"


@retried
def follow_link(platform: Platform, secret: str) -> str:
    """Returns the session's token."""
    with platform.store.transaction() as transaction:
        if (redeemed := _redeem(platform, transaction, secret, "browser")) is None:
            raise Unauthenticated(
                "This link has been used, or has expired. `groundplan portal` gives a new one."
            )
        return begin_session(transaction, *redeemed)


def cli_code(platform: Platform, challenge: str) -> str:
    """What the terminal shows and the person types, so that a click on a stranger's link is not enough."""
    digits = f"{int(platform.keyring.signature('cli code', challenge, now()), 16) % 10**8:08d}"
    return f"{digits[:4]}-{digits[4:]}"


@retried
def confirm_cli(platform: Platform, caller: Caller, challenge: str, typed: str) -> None:
    digits = "".join(filter(str.isalnum, typed))
    if not hmac.compare_digest(digits.encode(), cli_code(platform, challenge).replace("-", "").encode()):
        raise Invalid.field("code", "That is not the code that the terminal shows.")
    if len(challenge) != 64 or platform.store.get(SignInCode, challenge):
        raise Conflict("This request has been answered. Run `groundplan login` again.", code="answered")
    _offer(platform, caller, challenge, "cli", _CONFIRMATION)


@retried
def collect_cli_token(platform: Platform, secret: str) -> IssuedToken | None:
    """None until a person has confirmed. Nothing is stored before that."""
    with platform.store.transaction() as transaction:
        if (redeemed := _redeem(platform, transaction, secret, "cli")) is None:
            return None
        principal, limit = redeemed
        token, text = access.mint_token(principal, principal.id, now() + CLI_TOKEN, limit=limit)
        token.description = "groundplan login"
        transaction.put(token, event("token.issued", principal.id, f"tokens/{token.id}", name=principal.id))
        return IssuedToken(**dict(tokens.view(token)), token=text)
