"""An OpenID Connect issuer: its discovery document, its keys and the tokens that it signs."""

import time
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import jwt
from pydantic import ValidationError

from groundplan.adapters.clouds.rest import Rest
from groundplan.domain.base.errors import Unauthenticated, Unavailable
from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.base.model import Json, Model

# No shared-secret algorithm: with one, a public key could pass for the secret.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_KEPT_SECONDS = 3600
# A token with an unknown key makes it look again, but not so often that forged ones could flood the issuer.
_RETRY_SECONDS = 10
_CLOCK_SKEW_SECONDS = 30
_REASONS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "it has expired",
    jwt.ImmatureSignatureError: "it is not valid yet",
    jwt.InvalidAudienceError: "it is meant for another audience",
    jwt.InvalidIssuerError: "it comes from another issuer",
    jwt.MissingRequiredClaimError: "it lacks an issuer, subject, audience or expiry",
}


class SignedButRefused(Unauthenticated):
    """The issuer did sign it, but not for this time or this audience."""


class Discovery(Model):
    issuer: str
    jwks_uri: str
    # A CI system's issuer has only keys.
    authorization_endpoint: str = ""
    token_endpoint: str = ""
    userinfo_endpoint: str = ""
    scopes_supported: list[str] = []
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


def rest(issuer: str) -> Rest:
    return Rest(f"Cannot use the identity provider {issuer}", code="issuer_failed")


def is_safe(url: str) -> bool:
    """HTTPS, or plain HTTP that never leaves the machine."""
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))


def discover(issuer: str) -> Discovery:
    return _discovery(issuer, _period(_KEPT_SECONDS))


def claimed_issuer(token: str) -> str:
    """Unverified: good only for choosing among the issuers that are trusted already."""
    try:
        return str(jwt.decode(token, options={"verify_signature": False}).get("iss", ""))
    except (jwt.PyJWTError, ValueError):
        raise _refusal("it is not a JWT") from None


def verify(token: str, issuer: str, audience: str) -> dict[str, Json]:
    """The claims of a live token that this issuer signed for this audience."""
    try:
        key_id = jwt.get_unverified_header(token).get("kid")
    except (jwt.PyJWTError, ValueError):
        raise _refusal("it is not a JWT") from None
    found = discover(issuer)
    for seconds in (_KEPT_SECONDS, _RETRY_SECONDS):
        for key in _keys(issuer, found.jwks_uri, _period(seconds)):
            if key_id not in (None, key.key_id):
                continue
            try:
                return jwt.decode(
                    token,
                    key.key,
                    _ALGORITHMS,
                    audience=audience,
                    # Google writes its issuer with or without the scheme.
                    issuer=[found.issuer, found.issuer.partition("://")[2]],
                    leeway=_CLOCK_SKEW_SECONDS,
                    options={"require": ["iss", "sub", "aud", "exp"]},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError, TypeError):
                continue
            except jwt.PyJWTError as error:
                if reason := _REASONS.get(type(error)):
                    raise _refusal(reason, SignedButRefused) from None
                raise _refusal("it is malformed") from None
    raise _refusal("no key of the issuer signed it")


def _refusal(reason: str, kind: type[Unauthenticated] = Unauthenticated) -> Unauthenticated:
    return kind(f"The identity token is not valid: {reason}.", code="invalid_identity_token")


def _period(seconds: int) -> tuple[int, int]:
    return seconds, int(time.time() // seconds)


def _fetch(issuer: str, url: str) -> dict[str, Any]:
    if not is_safe(url):
        raise Unavailable(f"{rest(issuer).lead}: it must be reached over HTTPS.", code="issuer_failed")
    return rest(issuer).json("GET", url)


@lru_cache(maxsize=32)
def _discovery(issuer: str, period: tuple[int, int]) -> Discovery:
    document = _fetch(issuer, issuer.rstrip("/") + "/.well-known/openid-configuration")
    try:
        found = Discovery.model_validate(document)
    except ValidationError:
        raise rest(issuer).unexpected() from None
    endpoints = filter(None, (found.authorization_endpoint, found.token_endpoint))
    if found.issuer.rstrip("/") != issuer.rstrip("/") or not all(map(is_safe, endpoints)):
        raise Unavailable(
            f"{rest(issuer).lead}: its discovery document names another issuer, or an address without HTTPS.",
            code="issuer_failed",
        )
    return found


@lru_cache(maxsize=32)
def _keys(issuer: str, url: str, period: tuple[int, int]) -> list[jwt.PyJWK]:
    try:
        keys = jwt.PyJWKSet.from_dict(_fetch(issuer, url)).keys
    except (jwt.PyJWTError, AttributeError, TypeError):
        raise rest(issuer).unexpected() from None
    return [key for key in keys if key.public_key_use in (None, "sig") and key.key_type != "oct"]


def userinfo(issuer: str, access_token: str, subject: str) -> dict[str, Json]:
    """What the provider says of a person beyond their identity token. Nothing, if it has no such endpoint."""
    url = discover(issuer).userinfo_endpoint
    if not (url and access_token and is_safe(url)):
        return {}
    claims = rest(issuer).json("GET", url, headers={"Authorization": f"Bearer {access_token}"})
    if claims.get("sub") != subject:
        raise _refusal("the provider's user information is about somebody else")
    return claims
