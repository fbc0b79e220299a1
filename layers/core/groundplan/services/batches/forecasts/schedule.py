"""Makes a batch's forecast: each member's once those that it follows have theirs."""

from datetime import timedelta
from itertools import islice
from typing import Literal

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Refusal, Unavailable
from groundplan.domain.base.ids import digest
from groundplan.domain.batches.batch import Batch, Forecasting
from groundplan.domain.batches.member import MEMBERS, QUEUED, Member, member_id
from groundplan.domain.forecasts.ballot import Ballot
from groundplan.domain.forecasts.forecast import FORECASTS, UNFINISHED, Forecast, expiry, total, total_cost
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION, SYSTEM
from groundplan.domain.jobs import Job
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import HOLDING
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.batches import ending, start_member
from groundplan.services.batches.files import save
from groundplan.services.batches.forecasts import projections, votes
from groundplan.services.jobs import queue, spare_runners, task_artifacts
from groundplan.services.platform import Platform

_AT_ONCE = 10
_LOOKED_AT = 30
_MOST_LISTED_UNDER = 40


def advance(platform: Platform, batch: Batch, progress: Forecasting) -> Literal["again", "wait"]:
    if batch.size > limits.FORECAST_MEMBERS:
        batch.error = (
            f"It has {batch.size:,} members, and a forecast holds at most {limits.FORECAST_MEMBERS}."
        )
        ending.end(platform, batch, "stopped")
        return "again"
    if progress.stage == "saving":
        _open_forecasts(platform, batch, progress)
        return "again"
    planning = platform.store.ids(UNFINISHED.of(batch.id, "planning"), batch.concurrency)
    if len(planning) == batch.concurrency:
        return "wait"
    waiting = UNFINISHED.of(batch.id, "waiting")
    candidates = islice(platform.store.each(Forecast, waiting, batch=2), _LOOKED_AT)
    ready = next(filter(None, (_first_ready(platform, each) for each in candidates)), None)
    if ready is None and planning:
        return "wait"
    # With nothing under way, one that is not ready waits in a cycle, and is forecast as things stand.
    if ready := ready or next(iter(platform.store.first(Forecast, waiting)), None):
        _begin(platform, batch, ready)
    else:
        _finish(platform, batch, progress)
    return "again"


def _open_forecasts(platform: Platform, batch: Batch, progress: Forecasting) -> None:
    """For the next few members. A file's entries are saved now, so that its resources hold their names."""
    page = platform.store.page(Member, MEMBERS.of(batch.id), _AT_ONCE, progress.cursor)
    needed = (member_id(batch.id, key) for member in page.items if member.pending for key in member.follows)
    known = platform.store.many(Member, needed) | {member.id: member for member in page.items}
    forecasts = []
    for member in page.items:
        if member.pending:
            save.save(platform, batch, member, known)
        # A destroy is planned from what was applied, whatever happens before it.
        follows = [] if member.is_gone else member.follows
        forecast = Forecast(id=member.id, batch=batch.id, key=member.key, rank=member.rank, follows=follows)
        if member.ended:
            forecast.end(member.reason)
        forecasts.append(forecast)
    progress.cursor = page.next
    if page.next is None:
        progress.stage = "planning"
    platform.store.save(batch, *page.items, *forecasts)


def _needed(platform: Platform, forecast: Forecast) -> list[Forecast]:
    return list(
        platform.store.many(Forecast, (member_id(forecast.batch, key) for key in forecast.follows)).values()
    )


def _first_ready(platform: Platform, forecast: Forecast) -> Forecast | None:
    """This one if it can be made now, or else one that it waits for."""
    seen = set()
    while forecast.status == "waiting" and forecast.id not in seen:
        seen.add(forecast.id)
        unfinished = [each for each in _needed(platform, forecast) if each.status != "ended"]
        if not unfinished:
            return forecast
        forecast = next((each for each in unfinished if each.status == "waiting"), unfinished[0])
    return None


def _begin(platform: Platform, batch: Batch, forecast: Forecast) -> None:
    member = platform.store.must(Member, forecast.id)
    caller = access.acting_as(platform, batch.requester, batch.limit)
    resource = projections.saved(platform, forecast) if batch.dry_run else None
    resource = resource or platform.store.must(Resource, member.resource)
    forecast.settings = resource.proposed.fingerprint
    # A run that is under way now will have ended by its turn, or else is found in the way then.
    resource.run = None
    needed = {each.key: each for each in _needed(platform, forecast)}
    forecast.follows = list(needed)
    rehearsed, lineage = projections.at_its_turn(platform, forecast, resource)
    with platform.store.transaction() as transaction:
        transaction.put(batch, forecast)
        if start_member.needless(batch, lineage, caller, member):
            forecast.end()
            projections.keep_applied(platform, forecast, resource)
            return
        try:
            run = _foreseen_run(rehearsed, caller, batch, member, lineage)
        except Unavailable:
            raise
        except Refusal as refusal:
            forecast.end(
                refusal.shared_detail if lineage.role(caller) else f"{caller.name} has no role on it."
            )
            as_it_is = access.load(rehearsed, resource.id)
            projections.keep_applied(platform, forecast, projections.applied(platform, as_it_is, [], None))
            return
        _describe(forecast, run, needed)
        forecast.within = lineage.within
        projections.keep_foreseen(
            platform, forecast, projections.Foreseen(run=run, resource=lineage.resource)
        )
        forecast.status = "planning"
        pool = spare_runners.pool_of(run, lineage.resource)
        forecast.job = queue.enqueue(platform, transaction, "forecast", forecast.id, pool).id


def _foreseen_run(platform: Platform, caller: Caller, batch: Batch, member: Member, lineage: Lineage) -> Run:
    if member.is_gone:
        _require_nothing_else_below(platform, batch, lineage.resource)
    run = start_member.begin(
        platform, platform.store.transaction(), caller, batch, lineage, member, preview=True
    )
    run.is_foreseen = True
    run.move_to("planning")
    return run


def _require_nothing_else_below(platform: Platform, batch: Batch, resource: Resource) -> None:
    below = platform.store.ids(HOLDING.of(resource.id), limits.FORECAST_MEMBERS)
    members = platform.store.many(Member, (member_id(batch.id, id) for id in below)).values()
    if sum(each.is_gone for each in members) < len(below):
        raise Conflict(
            f"Cannot destroy {resource.title}: resources below it that the blueprint did not make hold "
            "infrastructure. Destroy or move them first."
        )


def _describe(forecast: Forecast, run: Run, needed: dict[str, Forecast]) -> None:
    forecast.note_run(run)
    sources = {item.source.resource for item in run.snapshot.inputs.values() if item.source.output}
    forecast.reads = [key for key in needed if key in sources]
    forecast.reads_deferred = any(
        needed[key].deferred or needed[key].reads_deferred for key in forecast.reads
    )


def _finish(platform: Platform, batch: Batch, progress: Forecasting) -> None:
    if batch.dry_run and (members := platform.store.first(Member, QUEUED.of(batch.id), _LOOKED_AT)):
        for member in members:
            batch.move(member, "skipped", "This is a dry run.")
        platform.store.save(batch, *members)
        return
    platform.artifacts.erase(task_artifacts.bundles_prefix(batch.id))
    forecasts = list(platform.store.each(Forecast, FORECASTS.of(batch.id)))
    made = [[each.key, each.plan and each.plan.digest, each.deferred] for each in forecasts]
    progress.digest = f"sha256:{digest([batch.id, made])}"
    progress.summary = total(forecasts)
    progress.cost = total_cost(forecasts)
    resources = platform.store.many(
        Resource, (each.resource for each in platform.store.each(Member, MEMBERS.of(batch.id)))
    )
    within = {id for each in resources.values() for id in (each.id, *each.ancestors)}
    progress.within = sorted(within) if len(within) <= _MOST_LISTED_UNDER else [ORGANIZATION]
    progress.deferred = sum(each.deferred is not None for each in forecasts)
    progress.denied = sum(each.is_denied for each in forecasts)
    ready = batch.event("forecast.ready", SYSTEM, summary=progress.summary)
    if batch.dry_run:
        progress.stage = "closed"
        ending.end(platform, batch, "done", ready)
        return
    ballot = Ballot(id=batch.id, digest=progress.digest)
    tallies = votes.tallies(platform, batch, ballot=ballot).values()
    # Whoever asks for a forecast wants to see it first. A merge gets one unasked, and waits only for votes.
    if batch.repository:
        waits = any(each.is_waiting for each in tallies)
    else:
        waits = any(each.may_change for each in forecasts)
    if batch.count("waiting") and waits:
        rules = [each.rules for each in tallies]
        rules = rules or [access.organization(platform).approval]
        progress.stage = "waiting"
        progress.expires_at = max(expiry(ballot.ready_at, each) for each in rules)
        progress.remind_at = ballot.ready_at + timedelta(hours=min(each.remind_after_hours for each in rules))
        batch.move_to("approval_pending")
    else:
        progress.stage = "released"
    platform.store.save(batch, ballot, ready)


def abandon(platform: Platform, batch: Batch) -> bool:
    """Ends the job of one forecast that is being planned. False if there is none."""
    for forecast in platform.store.first(Forecast, UNFINISHED.of(batch.id, "planning")):
        with platform.store.transaction() as transaction:
            queue.end(platform, transaction, platform.store.must(Job, forecast.job or ""))
            forecast.end("Its batch was cancelled.")
            transaction.put(forecast)
        return True
    return False
