"""A CI job trades its own system's identity token for a short-lived one of a service principal."""

from datetime import timedelta

from groundplan.adapters import oidc
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Unauthenticated
from groundplan.domain.base.ids import now
from groundplan.domain.events.event import event
from groundplan.domain.identity.principals import Principal, Trust
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.wire.identity import IssuedToken, TokenExchange

_LIFE = timedelta(hours=1)


@retried
def exchange(platform: Platform, identity_token: str, request: TokenExchange) -> IssuedToken:
    """Issues a token only for a signed identity token whose issuer, audience and subject are trusted."""
    untrusted = Unauthenticated(
        f"{request.principal} trusts no identity token with this issuer, audience and subject.",
        code="invalid_identity_token",
    )
    principal = platform.store.get(Principal, request.principal)
    issuer = oidc.claimed_issuer(identity_token)
    if principal is None or principal.disabled:
        raise untrusted
    # Only an issuer that an owner named is ever asked for its keys.
    trusts = [trust for trust in principal.trusts if trust.issuer.rstrip("/") == issuer.rstrip("/")]
    if not trusts:
        raise untrusted
    subject = None
    refusal = untrusted
    for trust in trusts:
        try:
            subject = str(oidc.verify(identity_token, trust.issuer, trust.audience)["sub"])
        except Unauthenticated as invalid:
            refusal = invalid
            continue
        if _covers(trust, subject):
            token, text = access.mint_token(principal, principal.id, now() + _LIFE, "ci")
            issued = event(
                "token.issued", principal.id, f"tokens/{token.id}", name=principal.id, reason=subject[:500]
            )
            platform.store.save(token, issued)
            return IssuedToken(**token.model_dump(), token=text)
    if subject is not None:
        detail = f'{principal.id} does not trust the subject "{subject[:500]}". An owner can add it.'
        refusal = Unauthenticated(detail, code=untrusted.code)
    elif not isinstance(refusal, oidc.SignedButRefused):
        # Anyone can send a forged token, and must not be able to fill the audit log that way.
        raise refusal
    facts = {"name": principal.id, "reason": "POST /v1/token-exchange", "error": refusal.detail}
    platform.store.save(
        event("access.refused", principal.id, f"principals/{principal.id}", None, "refused", **facts)
    )
    raise refusal


def _covers(trust: Trust, subject: str) -> bool:
    if trust.subject.endswith("*"):
        return subject.startswith(trust.subject.removesuffix("*"))
    return subject == trust.subject
