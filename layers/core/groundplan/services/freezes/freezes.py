"""Setting and ending freezes, and finding those in force. `runs/holds.py` makes runs wait for them."""

from collections.abc import Iterable
from datetime import UTC

from groundplan.adapters.store import Page, Span, retried
from groundplan.domain.base.errors import Faults, Forbidden, Invalid, NotFound
from groundplan.domain.base.ids import new_id, now, sortable
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import Event, differences, event
from groundplan.domain.events.types import EventType
from groundplan.domain.freezes import FREEZES, FREEZES_ON, Freeze, FreezeInForce, FreezeOverride
from groundplan.domain.identity.principals import Caller, Organization
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.services import access, known_secrets, paths
from groundplan.services.platform import Platform
from groundplan.wire.freezes import FreezeView, NewFreeze

_MOST_ON_A_SCOPE = 30
# They are listed in the organization's record, which every request reads.
_MOST_SCOPES = 200
_AUDITED = {"scope", "starts_at", "ends_at", "weekly"}


def view(freeze: Freeze) -> FreezeView:
    moment = now()
    return FreezeView(
        **dict(freeze),
        in_force=bool(freeze.in_force_at(moment)),
        period=[each.astimezone(UTC) for each in freeze.period_at(moment)],
    )


def on(platform: Platform, organization: Organization, scopes: Iterable[str]) -> list[Freeze]:
    """Those that are not over yet."""
    moment = now()
    frozen = (
        scope for scope in dict.fromkeys(scopes) if organization.frozen_scopes.get(scope, moment) > moment
    )
    span = Span(low=sortable(moment))
    return [each for scope in frozen for each in platform.store.each(Freeze, FREEZES_ON.of(scope), span)]


def in_force(platform: Platform, organization: Organization, within: Iterable[str]) -> list[FreezeInForce]:
    """`within` are the ids of resources and of all their ancestors."""
    return list(
        filter(
            None, (each.in_force_at(now()) for each in on(platform, organization, [ORGANIZATION, *within]))
        )
    )


def may_override(caller: Caller) -> bool:
    return caller.has("owner") and caller.principal.kind == "person"


def actions_during(allowed: list[str], caller: Caller) -> list[str]:
    """What is left of a caller's actions during a freeze. An owner's approval then needs its `override`."""
    return (
        [*allowed, "override_freeze"]
        if may_override(caller)
        else [each for each in allowed if each != "approve"]
    )


def override(caller: Caller, blocking: list[FreezeInForce], reason: str | None) -> FreezeOverride:
    """For a decision that meets these freezes. Without a reason, the decision is refused."""
    if reason is None:
        raise blocking[0].refusal()
    if not may_override(caller):
        raise Forbidden("Only a person who is an owner of the organization can override a change freeze.")
    return FreezeOverride(by=caller.name, reason=reason.strip(), freezes=blocking)


def find(platform: Platform, caller: Caller, id: str) -> Freeze:
    access.require_member(platform, caller)
    absent = NotFound(f"There is no freeze {id[:100]} that you may read.")
    if (freeze := platform.store.get(Freeze, id)) is None:
        raise absent
    if not access.in_readable_scopes(platform, caller, [freeze]):
        raise absent.denying(freeze.scope)
    return freeze


def page(
    platform: Platform, caller: Caller, covering: str | None, limit: int, cursor: str | None
) -> Items[FreezeView]:
    """Those that are not over. With `covering`, all those above that resource, readable or not."""
    access.require_member(platform, caller)
    if covering:
        lineage = access.lineage(platform, caller, paths.id_of(platform, caller, "resource", covering))
        found = on(platform, caller.organization, [ORGANIZATION, *lineage.within])
        return Page.of({f"{sortable(each.over_at)} {each.id}": each for each in found}, limit, cursor).show(
            view
        )
    span = Span(low=sortable(now()))
    return platform.store.select(
        Freeze, [FREEZES], limit, cursor, lambda some: access.in_readable_scopes(platform, caller, some), span
    ).show(view)


def _require_authority(platform: Platform, caller: Caller, freeze: Freeze) -> None:
    if freeze.scope == ORGANIZATION:
        caller.require("admin", "manage its freezes")
    elif not caller.has("admin"):
        access.lineage(platform, caller, freeze.scope, "owner", "manage its freezes", history=True)
    if freeze.guard:
        caller.require(freeze.guard, "end this freeze")


def _require_sound(new: NewFreeze) -> None:
    faults = Faults()
    if new.weekly and (new.starts_at or new.ends_at):
        faults.add("weekly", "Give either this, or `starts_at` and `ends_at`.")
    elif not (new.weekly or new.ends_at):
        faults.add("ends_at", "It is required, unless the freeze is `weekly`.")
    elif new.ends_at and not (now() < new.ends_at and new.ends_at.year < 3000):
        faults.add("ends_at", "It must lie in the future, and before the year 3000.")
    elif new.starts_at and new.ends_at and not (new.starts_at.year > 1970 and new.starts_at < new.ends_at):
        faults.add("starts_at", "It must lie before `ends_at`, and after 1970.")
    faults.raise_any()


def _note_scope(organization: Organization, scope: str, freezes: list[Freeze]) -> None:
    scopes = {each: end for each, end in organization.frozen_scopes.items() if end > now() and each != scope}
    organization.frozen_scopes = scopes | ({scope: max(each.over_at for each in freezes)} if freezes else {})


def _event(freeze: Freeze, type: EventType, caller: Caller) -> Event:
    changes = (
        differences({}, freeze.model_dump(mode="json", include=_AUDITED))
        if type == "freeze.created"
        else None
    )
    return event(type, caller.name, f"freezes/{freeze.id}", changes, reason=freeze.reason)


@retried
def create(platform: Platform, caller: Caller, new: NewFreeze) -> FreezeView:
    """An apply that has begun is not stopped."""
    new = paths.with_ids(platform, caller, new, "scope")
    if new.scope != ORGANIZATION:
        new.reason = known_secrets.around(platform, access.lineage(platform, caller, new.scope)).mask(
            new.reason
        )
    freeze = Freeze(**dict(new), id=new_id("frz"), creator=caller.name)
    _require_authority(platform, caller, freeze)
    _require_sound(new)
    freeze.guard = caller.role if caller.has("admin") else None
    freeze.starts_at = None if new.weekly else new.starts_at or now()
    organization = access.organization(platform)
    others = on(platform, organization, [freeze.scope])
    _note_scope(organization, freeze.scope, [*others, freeze])
    if len(others) >= _MOST_ON_A_SCOPE or (
        len(organization.frozen_scopes) > _MOST_SCOPES and freeze.scope != ORGANIZATION
    ):
        raise Invalid.field(
            "scope",
            f"A scope has at most {_MOST_ON_A_SCOPE} freezes that are not over, "
            f"and {_MOST_SCOPES} scopes may have any.",
        )
    platform.store.save(freeze, organization, _event(freeze, "freeze.created", caller))
    return view(freeze)


@retried
def delete(platform: Platform, caller: Caller, id: str) -> None:
    freeze = find(platform, caller, id)
    _require_authority(platform, caller, freeze)
    organization = access.organization(platform)
    _note_scope(
        organization,
        freeze.scope,
        [each for each in on(platform, organization, [freeze.scope]) if each.id != id],
    )
    with platform.store.transaction() as transaction:
        transaction.delete(freeze)
        transaction.put(organization, _event(freeze, "freeze.deleted", caller))
