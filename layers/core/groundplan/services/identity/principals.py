"""Principals and their tokens."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Invalid, NotFound
from groundplan.domain.base.paging import Items
from groundplan.domain.base.preconditions import require_unchanged
from groundplan.domain.events.event import differences, event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import PRINCIPALS, Caller, Organization, Principal
from groundplan.domain.identity.roles import SYSTEM, granted
from groundplan.services import access
from groundplan.services.identity import offboarding
from groundplan.services.platform import Platform
from groundplan.services.runs import votes
from groundplan.wire.identity import (
    NewPrincipal,
    Ownerless,
    PrincipalChange,
    PrincipalView,
)

_OWNERS_ONLY = "set a principal's groups, mail address, Slack user or git accounts"
_AUDITED = {"kind", "email", "groups", "slack_user", "git_accounts", "trusts", "disabled"}


def view(principal: Principal, organization: Organization) -> PrincipalView:
    return PrincipalView(
        **principal.model_dump(exclude={"groups"}),
        name=principal.id,
        groups=principal.current_groups,
        role=granted(organization.grants, principal.subjects),
    )


def may_see_details(caller: Caller, name: str) -> bool:
    """How to reach a principal, its groups and its trusts are for itself and the organization's readers."""
    return caller.role is not None or caller.name == name


def _view_for(caller: Caller, principal: Principal) -> PrincipalView:
    shown = view(principal, caller.organization)
    if may_see_details(caller, principal.id):
        return shown
    return shown.model_copy(
        update={"email": None, "slack_user": None, "git_accounts": [], "groups": [], "trusts": []}
    )


def find(platform: Platform, name: str) -> Principal:
    if (principal := platform.store.get(Principal, name)) is None:
        raise NotFound(f'There is no principal "{name[:128]}".')
    return principal


def named_in(platform: Platform, field: str, name: str) -> Principal:
    """A principal that a request's body names."""
    if (principal := platform.store.get(Principal, name)) is None:
        raise Invalid.field(field, f'There is no principal "{name}". Create it first.')
    return principal


@retried
def create(platform: Platform, caller: Caller, new: NewPrincipal) -> PrincipalView:
    caller.require("admin", "create a principal")
    if new.groups or new.email or new.slack_user or new.git_accounts:
        caller.require("owner", _OWNERS_ONLY)
    if new.name.lower() == SYSTEM or platform.store.get(Principal, new.name):
        raise Conflict(f'The name "{new.name}" is taken. Choose another.', code="name_taken")
    principal = Principal(id=new.name, **new.model_dump(exclude={"name"}))
    changes = differences({}, principal.model_dump(include=_AUDITED))
    platform.store.save(
        principal, event("principal.created", caller.name, f"principals/{new.name}", changes, name=new.name)
    )
    return view(principal, caller.organization)


def read(platform: Platform, caller: Caller, name: str) -> PrincipalView:
    if name != caller.name:
        access.require_member(platform, caller)
    return _view_for(caller, find(platform, name))


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[PrincipalView]:
    access.require_member(platform, caller)
    found = platform.store.page(Principal, PRINCIPALS, limit, cursor)
    return found.show(lambda principal: _view_for(caller, principal))


@retried
def change(
    platform: Platform, caller: Caller, name: str, change: PrincipalChange, tag: str | None = None
) -> PrincipalView:
    """Disabling raises the epoch, which ends the principal's tokens, sessions and links for good."""
    caller.require("owner", "change a principal")
    principal = find(platform, name)
    require_unchanged(view(principal, caller.organization), tag)
    before = principal.model_dump(include=_AUDITED)
    for field in change.model_fields_set & {"email", "slack_user"}:
        setattr(principal, field, getattr(change, field))
    if change.groups is not None:
        principal.groups = change.groups
    if change.git_accounts is not None:
        principal.git_accounts = change.git_accounts
    if change.trusts and principal.kind != "service":
        raise Invalid.field(
            "trusts", "Only a service principal can trust a CI system, since it never approves."
        )
    if change.trusts is not None:
        principal.trusts = change.trusts
    if change.disabled and not principal.disabled:
        principal.epoch += 1
    if change.disabled is not None:
        principal.disabled = change.disabled
    # Whoever makes the change stays an owner, so the organization always keeps one.
    if name == caller.name and not Caller(principal, caller.organization).has("owner"):
        raise Conflict("That would end your own ownership. Have another owner do it.", code="last_owner")
    if changes := differences(before, principal.model_dump(include=_AUDITED)):
        type: EventType = (
            "principal.disabled" if change.disabled and "disabled" in changes else "principal.updated"
        )
        platform.store.save(principal, event(type, caller.name, f"principals/{name}", changes, name=name))
    if change.disabled:
        votes.recount_those_of(platform, name, caller.name)
    return view(principal, caller.organization)


def ownerless(
    platform: Platform, caller: Caller, name: str, limit: int, cursor: str | None
) -> Items[Ownerless]:
    caller.require("admin", "see what a principal would leave without an owner")
    return offboarding.ownerless(platform, find(platform, name), limit, cursor)
