"""Signing in at the identity provider: the code flow with PKCE, and the session that follows."""

import base64
import hashlib
import hmac
import logging
import re
import secrets
from datetime import timedelta
from urllib.parse import quote_plus, urlencode, urljoin

from groundplan.adapters import oidc
from groundplan.adapters.aws import client
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Forbidden, Unauthenticated, Unavailable
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json, Model
from groundplan.domain.events.event import differences, event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Principal, email_claim
from groundplan.domain.identity.roles import SYSTEM, group_subject
from groundplan.domain.resources.listings import GRANTED
from groundplan.domain.templates.template import PUBLISHED_BY
from groundplan.services import access
from groundplan.services.identity.sessions import begin_session
from groundplan.services.platform import Platform
from groundplan.wire.identity import MAX_GROUPS

# Longer than a session, since a decision by mail or Slack needs the groups too.
GROUPS_LAST = timedelta(days=7)
_GROUPS_EXAMINED = 300
_AUDITED = {"email", "identity", "sign_in_groups"}

_log = logging.getLogger("groundplan")


class Provider(Model):
    url: str
    client_id: str
    client_secret_arn: str | None = None
    groups_claim: str = "groups"


class Attempt(Model):
    """All three follow from one secret, which only the browser that began the attempt holds."""

    state: str
    nonce: str
    verifier: str


def _provider(platform: Platform) -> Provider:
    if not platform.deployment.oidc:
        raise Conflict("This platform has no identity provider.", code="no_identity_provider")
    return Provider.model_validate_json(platform.deployment.oidc)


def _attempt(platform: Platform, secret: str) -> Attempt:
    return Attempt(
        **{
            name: platform.keyring.signature(f"sign-in {name}", secret, now())
            for name in Attempt.model_fields
        }
    )


def _callback(platform: Platform) -> str:
    return f"{platform.deployment.public_url}/auth/callback"


def begin(platform: Platform) -> tuple[str, str, str]:
    """The URL to send the browser to, the attempt's state, and the secret that the browser must keep."""
    provider = _provider(platform)
    secret = secrets.token_urlsafe(32)
    attempt = _attempt(platform, secret)
    found = oidc.discover(provider.url)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(attempt.verifier.encode()).digest())
    query = {
        "response_type": "code",
        "client_id": provider.client_id,
        "redirect_uri": _callback(platform),
        # Some providers give groups only when asked, and others refuse a scope that they do not know.
        "scope": "openid email profile" + (" groups" if "groups" in found.scopes_supported else ""),
        "state": attempt.state,
        "nonce": attempt.nonce,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
    }
    joint = "&" if "?" in found.authorization_endpoint else "?"
    return found.authorization_endpoint + joint + urlencode(query), attempt.state, secret


def finish(platform: Platform, secret: str, state: str, code: str) -> str:
    """Returns a session's token, if this browser began the sign-in and the provider vouches for it."""
    provider = _provider(platform)
    attempt = _attempt(platform, secret)
    if not (secret and hmac.compare_digest(attempt.state.encode(), state.encode())):
        raise Unauthenticated("This sign-in took too long, or began in another browser. Start again.")
    identity_token, access_token = _redeem(platform, provider, attempt, code)
    claims = oidc.verify(identity_token, provider.url, provider.client_id)
    if claims.get("nonce") != attempt.nonce or claims.get("azp", provider.client_id) != provider.client_id:
        raise Unauthenticated("The identity token belongs to another sign-in. Start again.")
    more = _more_claims(provider, claims, access_token)
    # An address and the flag that vouches for it must come from the same document.
    email = _verified_email(claims) or _verified_email(more)
    claims = more | claims | {"iss": oidc.discover(provider.url).issuer}
    if provider.groups_claim in claims.get("_claim_names", {}):
        _log.warning("The provider left out the groups of %s, who has too many for a token", claims["sub"])
    return _admit(platform, claims, email, _groups(platform, claims.get(provider.groups_claim)))


def _more_claims(provider: Provider, claims: dict[str, Json], access_token: str) -> dict[str, Json]:
    """Okta's identity token leaves the groups and `email_verified` to the userinfo endpoint."""
    has_email = _verified_email(claims) is not None
    if has_email and provider.groups_claim in claims:
        return {}
    try:
        return oidc.userinfo(provider.url, access_token, claims["sub"])
    except (Conflict, Unavailable) as failure:
        # Going on during an outage could make a second principal for a person, or drop their groups.
        if isinstance(failure, Unavailable) and not has_email:
            raise
        _log.warning("Signing in with the identity token alone. %s", failure.detail)
        return {}


def sign_out_url(platform: Platform) -> str | None:
    """Where the browser must go to end its session at Cognito, which would otherwise sign it in again.

    A company's own provider serves other applications too, so its session is left alone.
    """
    provider = _provider(platform)
    if provider.groups_claim != "cognito:groups":
        return None
    query = {"client_id": provider.client_id, "logout_uri": f"{platform.deployment.public_url}/"}
    return urljoin(oidc.discover(provider.url).authorization_endpoint, "/logout?" + urlencode(query))


def _redeem(platform: Platform, provider: Provider, attempt: Attempt, code: str) -> tuple[str, str]:
    """Trades the code for an identity token and an access token."""
    found = oidc.discover(provider.url)
    rest = oidc.rest(provider.url)
    credentials = None
    form = {
        "grant_type": "authorization_code",
        "code": code,
        "redirect_uri": _callback(platform),
        "client_id": provider.client_id,
        "code_verifier": attempt.verifier,
    }
    if provider.client_secret_arn:
        stored = client("secretsmanager").get_secret_value(SecretId=provider.client_secret_arn)
        secret = stored["SecretString"].strip()
        if "client_secret_basic" in found.token_endpoint_auth_methods_supported:
            credentials = (quote_plus(form.pop("client_id")), quote_plus(secret))
        else:
            form["client_secret"] = secret
    reply = rest.send("POST", found.token_endpoint, expected=(401,), data=form, auth=credentials)
    if reply.status == 401:
        raise Conflict(
            f"{rest.lead}: it does not accept the client id and secret. Check `sign_in` in the deployment's "
            "settings, and whether the secret has expired.",
            code=rest.code,
        )
    tokens = rest.parse(reply)
    if not isinstance(tokens.get("id_token"), str):
        raise rest.unexpected()
    return tokens["id_token"], str(tokens.get("access_token") or "")


def _groups(platform: Platform, claim: Json) -> list[str]:
    named = claim if isinstance(claim, list) else [claim]
    groups = sorted({g for g in named if isinstance(g, str) and 0 < len(g) <= 128 and g.isprintable()})
    if len(groups) <= MAX_GROUPS:
        return groups
    # Each group costs a list entry, and a read in many requests, so keep those that give a role.
    grants = access.organization(platform).grants

    def has_role(subject: str) -> bool:
        listings = (GRANTED.of(subject), PUBLISHED_BY.of(subject))
        return any(platform.store.ids(listing, 1) for listing in listings)

    on_organization = [group for group in groups if group_subject(group) in grants]
    elsewhere = [group for group in groups[:_GROUPS_EXAMINED] if has_role(group_subject(group))]
    return list(dict.fromkeys(on_organization + elsewhere))[:MAX_GROUPS]


@retried
def _admit(platform: Platform, claims: dict[str, Json], email: str | None, groups: list[str]) -> str:
    """Finds the principal by the provider's subject, else by a verified mail address, else creates one."""
    issuer = claims["iss"]
    identity = f"{issuer} {claims['sub']}"
    holder = platform.store.claimant(email_claim(email)) if email else None
    name = platform.store.claimant(f"identity:{identity}") or holder
    principal = platform.store.must(Principal, name) if name else Principal(id=_free_name(platform, claims))
    if principal.disabled or principal.kind != "person":
        raise Forbidden(f"{principal.id} is disabled, or is a service. Ask an owner of the organization.")
    # A provider may hand a former colleague's address to someone new, who must not get the roles with it.
    if principal.identity != identity and (principal.identity or "").startswith(f"{issuer} "):
        raise Forbidden(
            f"The address {email} belongs to {principal.id}, who signs in with another account. "
            "Ask an owner of the organization to remove it there."
        )
    before = principal.model_dump(include=_AUDITED) if name else {}
    principal.identity = identity
    if not principal.email and holder is None:
        principal.email = email
    principal.sign_in_groups = groups
    principal.sign_in_groups_until = now() + GROUPS_LAST
    with platform.store.transaction() as transaction:
        transaction.put(principal)
        if changes := differences(before, principal.model_dump(include=_AUDITED)):
            type: EventType = "principal.updated" if name else "principal.created"
            transaction.put(
                event(type, principal.id, f"principals/{principal.id}", changes, name=principal.id)
            )
        return begin_session(transaction, principal)


def _verified_email(claims: dict[str, Json]) -> str | None:
    email = claims.get("email")
    # Entra has no `email_verified`, and says with `xms_edov` that the address is in a verified domain.
    # Cognito and Entra may write the flag as text.
    flag = claims.get("email_verified", claims.get("xms_edov"))
    if str(flag).lower() not in ("true", "1") or not isinstance(email, str):
        return None
    return email if re.fullmatch(r"[A-Za-z0-9._%+'=-]{1,64}@[A-Za-z0-9.-]{1,189}", email) else None


def _free_name(platform: Platform, claims: dict[str, Json]) -> str:
    wished = str(claims.get("preferred_username") or claims.get("email") or claims["sub"]).partition("@")[0]
    stem = re.sub(r"[^a-z0-9._+-]+", "-", wished.lower()).strip("._+-")[:64] or "person"
    if stem != SYSTEM and platform.store.claimant(f"principal:{stem}") is None:
        return stem
    return f"{stem}-{secrets.token_hex(2)}"
