"""Runs across the estate."""

from collections.abc import Callable

from groundplan.adapters.store import Page, Span
from groundplan.adapters.store.pages import from_cursor
from groundplan.domain.base.ids import sortable
from groundplan.domain.base.paging import Items
from groundplan.domain.base.records import Listing
from groundplan.domain.events.event import AUDIT, PREFIX, Event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.run import (
    ENDED,
    RUNS,
    RUNS_BY,
    RUNS_IN,
    RUNS_WITHIN,
    WAITING,
    WAITING_WITHIN,
    Run,
)
from groundplan.services import paths, scopes
from groundplan.services.platform import Platform
from groundplan.services.runs import queries
from groundplan.wire.runs import RunFilter, RunView

_Keep = Callable[[list[Run]], dict[str, tuple[Run, Lineage]]]


def waiting_for(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[RunView]:
    """Oldest first. One that a freeze holds up still waits for them."""

    def keep(runs: list[Run]) -> dict[str, RunView]:
        # The view counts the votes anew, which the actions then go by.
        found = [
            (queries.view(platform, run, each, caller), run, each)
            for run, each in queries.readable(platform, caller, runs)
        ]
        return {
            run.id: shown for shown, run, each in found if "approve" in queries.actions_on(run, each, caller)
        }

    tops = scopes.of_approvals(platform, caller)
    listings = [WAITING] if tops is None else list(map(WAITING_WITHIN.of, tops))
    budget = scopes.scan_budget(tops is not None)
    return platform.store.select(Run, listings, limit, cursor, keep, budget=budget).show(lambda run: run)


def page(
    platform: Platform, caller: Caller, wanted: RunFilter, limit: int, cursor: str | None
) -> Items[RunView]:
    wanted = paths.with_ids(platform, caller, wanted, "ancestor")
    since, until = (sortable(moment) if moment else "" for moment in (wanted.since, wanted.until))
    requester = (wanted.requester or "").strip().lower()[:200]

    def matches(run: Run) -> bool:
        time = sortable(run.time)
        return (
            wanted.status in ("any", run.status, None if run.ended else "open")
            and wanted.read_only in (None, run.read_only)
            and requester in ("", run.requester, *run.requesters)
            and since <= time <= (until or time)
        )

    def keep(runs: list[Run]) -> dict[str, tuple[Run, Lineage]]:
        found = queries.readable(platform, caller, list(filter(matches, runs)))
        return {run.id: (run, each) for run, each in found if wanted.ancestor in (None, *each.within)}

    span = Span(since, until, descending=wanted.order == "desc")
    # Paging that began among the events, before the backfill had ended, goes on there.
    if scopes.are_lists_complete(caller) and " evt_" not in from_cursor(cursor):
        tops = scopes.of_history(platform, caller, wanted.ancestor)
        if wanted.status == "approval_pending":
            # These are ordered by id, which is by the time at which they began.
            listings = [WAITING] if tops is None else list(map(WAITING_WITHIN.of, tops))
            span = Span(descending=span.descending)
        else:
            listings = _by_time(caller, wanted, requester, tops)
        found = platform.store.select(
            Run, listings, limit, cursor, keep, span, scopes.scan_budget(tops is not None)
        )
    else:
        found = _through_events(platform, keep, span, limit, cursor)
    return found.show(lambda pair: queries.view(platform, *pair, caller))


def _by_time(caller: Caller, wanted: RunFilter, requester: str, tops: list[str] | None) -> list[Listing]:
    if requester and (tops is None or (requester == caller.name and not wanted.ancestor)):
        return [RUNS_BY.of(requester)]
    if tops is not None:
        return list(map(RUNS_WITHIN.of, tops))
    if wanted.status == "any":
        return [RUNS]
    return [RUNS_IN.of(wanted.status if wanted.status in ENDED else "open")]


def _through_events(
    platform: Platform, keep: _Keep, span: Span, limit: int, cursor: str | None
) -> Page[tuple[Run, Lineage]]:
    """Until the backfill has listed the older runs. Each is found by the event of its end or its start."""

    def keep_events(events: list[Event]) -> dict[str, tuple[Run, Lineage]]:
        moves = [each for each in events if each.type == f"{PREFIX}run.status_changed" and each.facts.run]
        runs = platform.store.many(Run, (each.facts.run or "" for each in moves))
        by_event = {
            each.id: runs[each.facts.run or ""] for each in moves if _marks(each, runs[each.facts.run or ""])
        }
        kept = keep(list(by_event.values()))
        return {id: kept[run.id] for id, run in by_event.items() if run.id in kept}

    return platform.store.select(Event, [AUDIT], limit, cursor, keep_events, span)


def _marks(event: Event, run: Run) -> bool:
    change = event.changes.get("status")
    return change is not None and (change.after == run.status if run.ended else change.before is None)
