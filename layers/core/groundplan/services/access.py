"""Who is calling, and what they may reach."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Protocol, TypeVar

from groundplan.adapters.store.queries import Found
from groundplan.domain.base.errors import Forbidden, NotFound, Unauthenticated
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.records import Record
from groundplan.domain.identity.principals import Caller, Organization, Principal, Token, TokenKind
from groundplan.domain.identity.roles import ORGANIZATION, SYSTEM, Role, granted, principal_subject
from groundplan.domain.identity.token_limit import TokenLimit
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources import ancestry
from groundplan.domain.resources.lineage import Lineage, no_such_resource
from groundplan.domain.resources.listings import GRANTED
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.templates.template import PUBLISHED_BY, Template, Version, version_id
from groundplan.services.platform import Platform


def mint_token(
    principal: Principal,
    creator: str,
    expires_at: datetime | None,
    kind: TokenKind = "api",
    limit: TokenLimit | None = None,
) -> tuple[Token, str]:
    """The text names its token and principal, so that one request to the table reads both."""
    id = new_id("tok")
    name = base64.urlsafe_b64encode(principal.id.encode()).decode().rstrip("=")
    text = f"gp_{id.removeprefix('tok_')}.{name}.{secrets.token_urlsafe(32)}"
    token = Token(
        id=id,
        principal=principal.id,
        epoch=principal.epoch,
        hash=_hash(text),
        kind=kind,
        creator=creator,
        expires_at=expires_at,
        limit=limit,
    )
    return token, text


def authenticate(platform: Platform, text: str) -> Caller:
    """Reads the token, its principal and the organization afresh, so a revocation holds at once.

    Every failure gets the same message, which reveals no principal or token.
    """
    refusal = Unauthenticated("The token is not valid: it is mistyped, expired or revoked. Get a new one.")
    try:
        id, encoded, _ = text.removeprefix("gp_").split(".")
        name = base64.urlsafe_b64decode(encoded + "===").decode()
    except ValueError:
        raise refusal from None
    found = platform.store.gather([(Token, f"tok_{id}"), (Principal, name), (Organization, ORGANIZATION)])
    token = found.get(Token, f"tok_{id}")
    principal = found.get(Principal, name)
    organization = found.get(Organization, ORGANIZATION)
    if not (token and principal and organization and token.lives_for(principal)):
        raise refusal
    if not hmac.compare_digest(token.hash, _hash(text)):
        raise refusal
    return Caller(principal, organization, token, token.limit)


def _hash(text: str) -> str:
    # A fast hash is enough, since the token holds 256 random bits.
    return hashlib.sha256(text.encode()).hexdigest()


def organization(platform: Platform) -> Organization:
    return platform.store.must(Organization, ORGANIZATION)


def acting_as(platform: Platform, name: str, limit: TokenLimit | None = None) -> Caller:
    """A principal as it stands now, for work that goes on after its request. A disabled one has no role."""
    if name == SYSTEM:
        grants = {principal_subject(SYSTEM): "admin"}
        return Caller(Principal(id=SYSTEM), organization(platform).model_copy(update={"grants": grants}))
    return Caller(platform.store.must(Principal, name), organization(platform), limit=limit)


def require_member(platform: Platform, caller: Caller) -> None:
    """Catalogues are open to whoever holds a role anywhere."""
    listings = (listing.of(subject) for subject in caller.subjects for listing in (GRANTED, PUBLISHED_BY))
    role = granted(caller.organization.grants, caller.subjects)
    if role is None and not any(platform.store.ids(listing, 1) for listing in listings):
        raise Forbidden("You have no role yet. Ask an owner to grant you one.")


def lineages(
    platform: Platform, resources: Iterable[Resource], versions: bool = True, earlier: Lineage | None = None
) -> dict[str, Lineage]:
    """Reads the ancestors of any number of resources together, and with `versions` all that values need.

    What was read with `earlier` is not read again.
    """
    known = {resource.id: resource for resource in resources}
    wanted: list[tuple[type[Record], str]] = []
    for resource in known.values():
        wanted += [(Resource, id) for id in resource.ancestors if id not in known]
        if versions:
            wanted += [(Resource, id) for id in resource.referred_ids if id not in known]
            wanted.append((Template, resource.template))
            applied = resource.used.version if resource.used else None
            labels = (resource.settings.version, resource.proposed.version, applied)
            wanted += [(Version, version_id(resource.template, label)) for label in labels if label]
        wanted += [(Integration, name) for name in resource.integration_names if versions]
    shared = Found(earlier.records if earlier else [])
    found = platform.store.gather((cls, id) for cls, id in wanted if shared.get(cls, id) is None)
    integrations = shared.all(Integration) | found.all(Integration)
    everything = shared.all(Resource) | found.all(Resource) | known
    # Only below a resource that has just moved is anything missing, or corrected.
    while missing := ancestry.missing(known.values(), everything):
        more = platform.store.many(Resource, missing)
        if not more:
            raise LookupError(f"The resources {sorted(missing)} are missing from the table.")
        everything |= more
    ancestry.correct(known.values(), everything)
    loaded = shared.all(Version) | found.all(Version)
    templates = shared.all(Template) | found.all(Template)
    return {
        id: Lineage(resource, everything, loaded, integrations, templates) for id, resource in known.items()
    }


def load(platform: Platform, resource_id: str, history: bool = False) -> Lineage:
    """Checks no permission. With `history`, a deleted resource is found too."""
    resource = platform.store.get(Resource, resource_id)
    if resource is None or (resource.deleted and not history):
        raise no_such_resource(resource_id)
    return lineages(platform, [resource])[resource.id]


def lineage(
    platform: Platform,
    caller: Caller,
    resource_id: str,
    role: Role = "read",
    to: str = "do that",
    history: bool = False,
) -> Lineage:
    """The resource, if the caller has the role on it. One that they may not read is refused as absent."""
    found = load(platform, resource_id, history)
    found.require(caller, role, to)
    return found


def readable(platform: Platform, caller: Caller, resource_ids: Iterable[str]) -> set[str]:
    """Those that the caller may read, deleted ones included."""
    if caller.role:
        return set(resource_ids)
    found = lineages(platform, platform.store.many(Resource, resource_ids).values(), versions=False)
    return {id for id, each in found.items() if each.role(caller)}


class _Scoped(Protocol):
    id: str
    scope: str


_S = TypeVar("_S", bound=_Scoped)


def in_readable_scopes(platform: Platform, caller: Caller, attached: list[_S]) -> dict[str, _S]:
    """By id, the policies, checks or freezes on the organization or on a resource that the caller reads."""
    scopes = {ORGANIZATION} | readable(platform, caller, {each.scope for each in attached})
    return {each.id: each for each in attached if each.scope in scopes}


def run(platform: Platform, caller: Caller, run_id: str) -> tuple[Run, Lineage]:
    """A run that the caller may read, with its resource, which may have been deleted since."""
    absent = NotFound(f"There is no run {run_id[:100]} that you may read.")
    if (found := platform.store.get(Run, run_id)) is None:
        raise absent
    lineage = load(platform, found.resource, history=True)
    if lineage.role(caller) is None:
        raise absent.denying(found.resource)
    return found, lineage
