"""Grants. They live on the record of their scope, so reading a resource's ancestors reads its grants too."""

import base64
from collections.abc import Callable

from groundplan.adapters.store import Page, retried
from groundplan.domain.base.errors import Conflict, Invalid, NotFound, StaleRevision
from groundplan.domain.base.ids import digest
from groundplan.domain.base.paging import Items
from groundplan.domain.base.preconditions import require_unchanged
from groundplan.domain.events.event import FieldChange, event, resource_event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller, Organization
from groundplan.domain.identity.roles import ORGANIZATION, Role, group_subject, includes, principal_subject
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import Template
from groundplan.services import access, paths
from groundplan.services.identity import principals
from groundplan.services.platform import Platform
from groundplan.services.templates import templates
from groundplan.wire.identity import GrantView, NewGrant

_TEMPLATE = "template:"
_MOST_ON_ORGANIZATION = 5000
# A resource's first child adds a list entry for each of its grants.
_MOST_ELSEWHERE = 30

Scope = Organization | Template | Resource


def _view(scope: str, subject: str, role: Role) -> GrantView:
    kind, _, name = subject.partition(":")
    id = "grt_" + base64.urlsafe_b64encode(f"{scope} {subject}".encode()).decode().rstrip("=")
    if kind == "principal":
        return GrantView(id=id, principal=name, group=None, role=role, scope=scope)
    return GrantView(id=id, principal=None, group=name, role=role, scope=scope)


def _scope_to_read(platform: Platform, caller: Caller, scope: str) -> Scope:
    if scope == ORGANIZATION:
        caller.require("read", "see its grants")
        return access.organization(platform)
    if scope.startswith(_TEMPLATE):
        caller.require("read", "see who publishes")
        return templates.find(platform, scope.removeprefix(_TEMPLATE))
    return access.lineage(platform, caller, scope).resource


def _scope_to_change(platform: Platform, caller: Caller, scope: str) -> Scope:
    if scope == ORGANIZATION:
        caller.require("owner", "change its grants")
        return access.organization(platform)
    if scope.startswith(_TEMPLATE):
        caller.require("admin", "choose who publishes")
        return templates.find(platform, scope.removeprefix(_TEMPLATE))
    return access.lineage(platform, caller, scope, "owner", "change its grants").resource


@retried
def _change(
    platform: Platform, caller: Caller, scope: str, subject: str, decide: Callable[[Scope], Role | None]
) -> None:
    """Gives the subject the role that `decide` returns, or none. The organization always keeps an owner."""
    record = _scope_to_change(platform, caller, scope)
    before = record.grants.get(subject)
    after = decide(record)
    if before == after:
        return
    record.grants = {name: role for name, role in record.grants.items() if name != subject}
    if after:
        record.grants[subject] = after
    if isinstance(record, Organization) and not _keeps_an_owner(platform, caller, record):
        raise Conflict(
            "The organization would have no owner left. Make another one first.", code="last_owner"
        )
    type: EventType = "grant.created" if after else "grant.deleted"
    changes = {subject: FieldChange(before=before, after=after)}
    if isinstance(record, Resource):
        platform.store.save(record, resource_event(record, type, caller.name, changes))
    else:
        about = f"templates/{record.id}" if isinstance(record, Template) else ORGANIZATION
        platform.store.save(record, event(type, caller.name, about, changes))


def _keeps_an_owner(platform: Platform, caller: Caller, organization: Organization) -> bool:
    owners = (subject.partition(":") for subject, role in organization.grants.items() if role == "owner")
    return Caller(caller.principal, organization).has("owner") or any(
        kind == "principal" and not principals.find(platform, name).disabled for kind, _, name in owners
    )


def tag(platform: Platform, caller: Caller, scope: str) -> str:
    """Changes with each grant or revocation in the scope."""
    return digest(_scope_to_read(platform, caller, scope).grants)


def _subject(new: NewGrant) -> str:
    return principal_subject(new.principal) if new.principal else group_subject(new.group or "")


def role_lowered_by(platform: Platform, caller: Caller, new: NewGrant) -> Role | None:
    """The stronger role in the same scope that this grant would replace."""
    scope = paths.id_of(platform, caller, "scope", new.scope)
    held = _scope_to_change(platform, caller, scope).grants.get(_subject(new))
    return held if held and not includes(new.role, held) else None


def grant(platform: Platform, caller: Caller, new: NewGrant, tag: str | None = None) -> GrantView:
    """A grant replaces an earlier role, so with the scope's `tag` it is refused if a role has changed."""
    if (new.principal is None) == (new.group is None):
        raise Invalid.field("principal", "Give either a principal or a group.")
    new = paths.with_ids(platform, caller, new, "scope")
    subject = _subject(new)

    def decide(record: Scope) -> Role:
        if tag not in (None, digest(record.grants)):
            raise StaleRevision("The grants have changed since you read them. Read them again.")
        if new.principal:
            principals.named_in(platform, "principal", new.principal)
        most = _MOST_ON_ORGANIZATION if isinstance(record, Organization) else _MOST_ELSEWHERE
        if subject not in record.grants and len(record.grants) >= most:
            raise Invalid.field(
                "scope", f"It has {most} grants, which is the most. Grant to a group instead."
            )
        return new.role

    _change(platform, caller, new.scope, subject, decide)
    return _view(new.scope, subject, new.role)


def revoke(platform: Platform, caller: Caller, id: str, tag: str | None = None) -> None:
    """`tag` is that of the grant as it was read."""
    absent = NotFound("There is no such grant.")
    try:
        scope, subject = base64.urlsafe_b64decode(id.removeprefix("grt_") + "===").decode().split(" ", 1)
    except ValueError:
        raise absent from None

    def decide(record: Scope) -> None:
        if subject not in record.grants:
            raise absent
        require_unchanged(_view(scope, subject, record.grants[subject]), tag)

    _change(platform, caller, scope, subject, decide)


def page(platform: Platform, caller: Caller, scope: str, limit: int, cursor: str | None) -> Items[GrantView]:
    scope = paths.id_of(platform, caller, "scope", scope)
    record = _scope_to_read(platform, caller, scope)
    views = {subject: _view(scope, subject, role) for subject, role in record.grants.items()}
    return Page.of(views, limit, cursor).show(lambda view: view)
