"""Reading batches, and who may steer them."""

from contextlib import suppress
from itertools import chain, islice
from typing import Literal

from groundplan.adapters.store import NEWEST_FIRST
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Forbidden, NotFound, Refusal
from groundplan.domain.base.paging import Items
from groundplan.domain.batches.batch import (
    BATCHES,
    OPEN_BATCHES_OF,
    UNDECIDED,
    UNDECIDED_WITHIN,
    Batch,
    wave_of,
)
from groundplan.domain.batches.member import MEMBERS, STOPPED, UNDER_WAY, Member
from groundplan.domain.forecasts.forecast import Forecast
from groundplan.domain.forecasts.standing import Standing
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION, Role, includes
from groundplan.domain.resources import actions
from groundplan.domain.resources.resource import Resource
from groundplan.services import access, scopes
from groundplan.services.batches.forecasts import views as forecast_views
from groundplan.services.batches.forecasts import votes
from groundplan.services.freezes import freezes
from groundplan.services.platform import Platform
from groundplan.wire.batches import BatchView
from groundplan.wire.forecasts import ForecastView

Steering = Literal["cancel", "resume"]
_STEERING: tuple[Steering, ...] = ("cancel", "resume")
_DECISIONS: tuple[actions.Action, ...] = ("approve", "reject")
_MEMBERS_SEARCHED = 1000


def _roles(platform: Platform, caller: Caller, batches: list[Batch]) -> dict[str, Role | None]:
    scopes = platform.store.many(Resource, (batch.scope for batch in batches if batch.scope))
    lineages = access.lineages(platform, scopes.values(), versions=False)
    return {each.id: lineages[each.scope].role(caller) if each.scope else caller.role for each in batches}


def role_over(platform: Platform, caller: Caller, batch: Batch) -> Role | None:
    """The caller's role on all that the batch could take in."""
    return _roles(platform, caller, [batch])[batch.id]


def _is_own(batch: Batch, caller: Caller) -> bool:
    """A selection may span subtrees, so its requester need have no role on the whole."""
    return batch.kind != "cascade" and batch.is_requested_by(caller)


def load(platform: Platform, caller: Caller, batch_id: str) -> tuple[Batch, Role | None]:
    absent = NotFound(f"There is no batch {batch_id[:100]} that you may read.")
    if (batch := platform.store.get(Batch, batch_id)) is None:
        raise absent
    role = role_over(platform, caller, batch)
    if not (role or _is_own(batch, caller) or _reads_a_member(platform, caller, batch)):
        raise absent.denying(batch.scope or ORGANIZATION)
    return batch, role


def _reads_a_member(platform: Platform, caller: Caller, batch: Batch) -> bool:
    lists = (platform.store.each(Member, listing.of(batch.id)) for listing in (UNDER_WAY, MEMBERS))
    members = islice(chain.from_iterable(lists), _MEMBERS_SEARCHED)
    while some := list(islice(members, limits.PAGE)):
        if readable(platform, caller, batch, some):
            return True
    return False


def readable(platform: Platform, caller: Caller, batch: Batch, members: list[Member]) -> list[Member]:
    """One that is yet to be created is read by whoever sent it, and by those who will be able to read it."""
    if caller.role:
        return members
    places = {each.id: [each.resource] if each.exists else each.anchors for each in members}
    seen = access.readable(platform, caller, {id for ids in places.values() for id in ids})
    return [
        each
        for each in members
        if not seen.isdisjoint(places[each.id]) or (not each.exists and batch.is_requested_by(caller))
    ]


def obstacle(batch: Batch, caller: Caller, role: Role | None, action: Steering) -> Refusal | None:
    needed: Role
    if batch.action == "apply" or batch.action == "adopt":
        # Whoever resumes a file starts its runs in their own name, and an order may destroy.
        needed = "write" if action == "cancel" else "admin"
    else:
        needed = actions.TRANSITIONS["cancel" if action == "cancel" else batch.action].role
    if not (includes(role, needed) or _is_own(batch, caller)):
        return Forbidden(f"You need the role {needed} on all that this {batch.kind} covers to {action} it.")
    if batch.status == "cancelling":
        return Conflict(f"The {batch.kind} is being cancelled. Wait for its runs to end.", code="wrong_state")
    if batch.status == "done" or (action == "cancel" and batch.ended):
        return Conflict(f"The {batch.kind} has already ended as {batch.status}.", code="batch_ended")
    if action == "resume" and not batch.may_resume:
        why = "It has a fault" if batch.file and batch.file.is_faulty else "It has not been approved"
        why = "It ended before it was checked" if batch.gathering and batch.file else why
        why = "A later order has replaced it" if batch.file and batch.file.later_order else why
        return Conflict(
            f"{why}, so this {batch.kind} cannot be resumed. Start a new one.", code="wrong_state"
        )
    if action == "resume" and not (batch.ended or batch.count(*STOPPED)):
        return Conflict(f"The {batch.kind} is under way, and no part of it has stopped.", code="wrong_state")
    return None


def view(platform: Platform, batch: Batch, caller: Caller, role: Role | None) -> BatchView:
    whole = role is not None or (_is_own(batch, caller) and caller.name == batch.starter)
    waved = batch.kind == "upgrade" and batch.size > 0
    forecast, decisions = _forecast(platform, batch, caller)
    computed = {
        "forecast": forecast,
        "with_forecast": batch.forecast is not None,
        "version": batch.version,
        "requester": batch.starter,
        "resumed_by": batch.requester if len(batch.requesters) > 1 else batch.resumed_by,
        "wave": batch.wave or None,
        "waves": wave_of(batch.size - 1, batch.wave_sizes) if waved and whole else None,
        "counts": {status: count for status, count in batch.counts.items() if count} if whole else None,
        "allowed_actions": decisions
        + [action for action in _STEERING if not obstacle(batch, caller, role, action)],
    }
    if not whole and batch.scope:
        computed |= {"title": "a part of the hierarchy", "root": None, "select": None}
    return BatchView(**{**dict(batch), **computed})


def _forecast(platform: Platform, batch: Batch, caller: Caller) -> tuple[ForecastView | None, list[str]]:
    """And which of approve and reject the caller can do."""
    if batch.forecast is None or batch.forecast.digest is None:
        return None, []
    ballot = votes.ballot_of(platform, batch)
    standing = votes.standing(platform, batch, ballot) if batch.is_undecided else Standing(batch, {})
    seen = None
    if caller.role is None:
        members = readable(platform, caller, batch, list(platform.store.each(Member, MEMBERS.of(batch.id))))
        seen = list(platform.store.many(Forecast, (each.id for each in members)).values())
    decisions: list[str] = [action for action in _DECISIONS if not standing.obstacle(caller, action)]
    shown = forecast_views.of_batch(standing, ballot, seen)
    if shown and "approve" in decisions:
        mine = standing.members_for(caller, "approve")
        if frozen := votes.blocking_freezes(platform, standing, mine, caller.organization):
            shown.freeze = frozen[0]
            decisions = freezes.actions_during(decisions, caller)
    return shown, decisions


def read(platform: Platform, caller: Caller, batch_id: str) -> BatchView:
    batch, role = load(platform, caller, batch_id)
    return view(platform, batch, caller, role)


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[BatchView]:
    """Newest first: the caller's own, and those of which the caller may read the whole."""

    def keep(batches: list[Batch]) -> dict[str, BatchView]:
        roles = _roles(platform, caller, batches)
        seen = (batch for batch in batches if roles[batch.id] or _is_own(batch, caller))
        return {batch.id: view(platform, batch, caller, roles[batch.id]) for batch in seen}

    return platform.store.select(Batch, [BATCHES], limit, cursor, keep, NEWEST_FIRST).show(lambda each: each)


def open_of(platform: Platform, caller: Caller, limit: int) -> list[BatchView]:
    """The newest of the caller's own that have not ended."""
    found = []
    for id in platform.store.ids(OPEN_BATCHES_OF.of(caller.name), limit, NEWEST_FIRST):
        with suppress(NotFound):
            found.append(read(platform, caller, id))
    return found


def waiting_for(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[BatchView]:
    """Those whose forecast the caller can approve now."""

    def keep(batches: list[Batch]) -> dict[str, BatchView]:
        roles = _roles(platform, caller, batches)
        mine = (
            each
            for each in batches
            if each.is_undecided and not votes.standing(platform, each).obstacle(caller, "approve")
        )
        return {batch.id: view(platform, batch, caller, roles[batch.id]) for batch in mine}

    # A batch's requester may also start one that needs no approval.
    tops = scopes.of_approvals(platform, caller)
    listings = (
        [UNDECIDED]
        if tops is None
        else [*map(UNDECIDED_WITHIN.of, [ORGANIZATION, *tops]), OPEN_BATCHES_OF.of(caller.name)]
    )
    return platform.store.select(Batch, listings, limit, cursor, keep).show(lambda each: each)
