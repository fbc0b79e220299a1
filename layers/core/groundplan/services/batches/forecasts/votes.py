"""Counting the votes on a forecast, and keeping its time."""

from collections.abc import Iterable
from itertools import islice

from groundplan.domain.base import limits
from groundplan.domain.base.ids import now
from groundplan.domain.batches.batch import UNDECIDED, Batch, Forecasting
from groundplan.domain.batches.member import HELD, MEMBERS, Member
from groundplan.domain.events.event import Event
from groundplan.domain.forecasts.ballot import Ballot, Tally
from groundplan.domain.forecasts.forecast import Forecast, expiry
from groundplan.domain.forecasts.standing import Standing
from groundplan.domain.freezes import FreezeInForce, not_overridden
from groundplan.domain.identity.principals import Organization, Principal
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.freezes import freezes
from groundplan.services.platform import Platform

_AT_ONCE = 30


def ballot_of(platform: Platform, batch: Batch) -> Ballot | None:
    has_one = batch.forecast is not None and batch.forecast.digest is not None and not batch.dry_run
    return platform.store.must(Ballot, batch.id) if has_one else None


def tallies(
    platform: Platform, batch: Batch, members: Iterable[Member] | None = None, ballot: Ballot | None = None
) -> dict[str, Tally]:
    """By key, of these members or of all. One whose resource could not be created has none."""
    if (ballot := ballot or ballot_of(platform, batch)) is None:
        return {}
    if members is None:
        members = platform.store.each(Member, MEMBERS.of(batch.id))
    existing = [each for each in members if each.exists]
    forecasts = platform.store.many(Forecast, (each.id for each in existing))
    resources = platform.store.many(Resource, (each.resource for each in existing))
    lineages = access.lineages(platform, resources.values(), versions=False)
    voters = platform.store.many(Principal, (vote.by for vote in ballot.votes))
    organization = access.organization(platform)
    return {
        each.key: Tally(
            ballot,
            forecasts[each.id],
            lineages[each.resource],
            organization,
            voters,
            # One that is tried again starts its run, which asks if the forecast's votes do not count for it.
            is_open=each.status == "waiting" and not (each.was_resumed or resources[each.resource].deleted),
        )
        for each in existing
    }


def standing(platform: Platform, batch: Batch, ballot: Ballot | None = None) -> Standing:
    return Standing(batch, tallies(platform, batch, ballot=ballot))


def blocking_freezes(
    platform: Platform, standing: Standing, keys: Iterable[str], organization: Organization
) -> list[FreezeInForce]:
    """Those over any of these members that may change something."""
    changing = [standing.tallies[key] for key in keys if standing.tallies[key].forecast.may_change]
    if not changing:
        return []
    found = freezes.in_force(platform, organization, (id for each in changing for id in each.lineage.within))
    return not_overridden(found, changing[0].ballot.freeze_overrides)


def on_settings_change(platform: Platform, event: Event) -> None:
    """A lower quorum may free a member that is held. The sweep does the same, but up to a minute later."""
    for id in platform.store.ids(UNDECIDED, limits.PAGE):
        platform.workflow.signal(id)


def keep_time(platform: Platform, batch: Batch, progress: Forecasting) -> bool:
    """Sends the reminder, or closes a forecast that nobody has approved in time. False if neither is due."""
    if progress.remind_at and progress.remind_at <= now():
        progress.remind_at = None
        is_wanted = bool(standing(platform, batch).waiting)
        platform.store.save(batch, *([batch.event("forecast.reminded", SYSTEM)] if is_wanted else []))
        return True
    if progress.stage != "waiting" or progress.expires_at is None or progress.expires_at > now():
        return False
    if waiting := standing(platform, batch).waiting:
        progress.expires_at = max(expiry(each.ballot.ready_at, each.rules) for each in waiting)
        platform.store.save(batch)
    else:
        progress.stage = "closed"
        batch.move_to("running")
        platform.store.save(batch, batch.event("forecast.expired", SYSTEM))
    return True


def release_held(platform: Platform, batch: Batch, progress: Forecasting) -> bool:
    """Queues the next few held members that no longer wait for votes. False if it changed nothing."""
    held = list(platform.store.each(Member, HELD.of(batch.id)))
    counted = tallies(platform, batch, held)
    free = list(islice((each for each in held if not counted[each.key].is_waiting), _AT_ONCE))
    if not (free or progress.recount):
        return False
    for member in free:
        member.held = False
    progress.held -= len(free)
    progress.recount = len(free) == _AT_ONCE
    if free:
        batch.move_to("running")
    expired = any(counted[each.key].lacks_votes and counted[each.key].has_expired for each in free)
    platform.store.save(batch, *free, *([batch.event("forecast.expired", SYSTEM)] if expired else []))
    return True
