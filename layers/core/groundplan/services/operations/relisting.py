"""Puts stored records into the lists in which they now belong: all after an upgrade, and a subtree's
history after its move. A walk keeps its place in a record, so the sweep takes it up after a kill.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import repeat

from groundplan.adapters.store import Contention, retried
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Unreadable
from groundplan.domain.base.ids import new_id, now
from groundplan.domain.base.queued_tasks import Relist
from groundplan.domain.base.records import LISTS_FORMAT, Record
from groundplan.domain.batches.batch import BATCHES, UNDECIDED_WITHIN, Batch
from groundplan.domain.events.dead_letters import DeadLetter
from groundplan.domain.events.event import AUDIT, AUDIT_WITHIN, Event
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.relisting import BACKFILL, RELISTINGS, Relisting, Stage
from groundplan.domain.resources.listings import RESOURCES
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.templates.template import TEMPLATES, VERSIONS, Template, Version
from groundplan.services import access, unreadable
from groundplan.services.graph import applied_objects, cloud_id_index
from groundplan.services.platform import Platform

_log = logging.getLogger("groundplan")
_PAGE = 25
# In one transaction.
_AT_ONCE = 5
# No further page begins after this. A queued task has 120 s.
_SECONDS = 20
_NEXT: dict[Stage, Stage] = {"templates": "resources", "resources": "batches", "batches": "history"}


@retried
def begin_backfill(platform: Platform) -> None:
    walk = platform.store.get(Relisting, BACKFILL) or Relisting(id=BACKFILL)
    walk.lists_format, walk.stage, walk.cursor, walk.has_gaps = LISTS_FORMAT, "templates", None, False
    platform.store.save(walk)


def resume(platform: Platform, deadline: Deadline) -> None:
    """Where a walk is still alive, one of the two gives up after a page."""
    store = platform.store
    if access.organization(platform).lists_format < LISTS_FORMAT:
        walk = store.get(Relisting, BACKFILL)
        if walk is None or walk.lists_format != LISTS_FORMAT:
            begin_backfill(platform)
    for id in deadline.limit(store.ids(RELISTINGS, _PAGE)):
        platform.task_queue.send(Relist(id=id))


def on_move(platform: Platform, event: Event) -> None:
    resume(platform, Deadline(_SECONDS))


def go_on(platform: Platform, id: str) -> None:
    walk = platform.store.get(Relisting, id)
    if walk is None or not _may_begin(platform, walk):
        return
    for _ in Deadline(_SECONDS).limit(repeat(None)):
        try:
            cursor = _relist_page(platform, walk)
            if cursor is None and walk.stage not in _NEXT:
                _finish(platform, walk)
                return
            walk.stage, walk.cursor = walk.stage if cursor else _NEXT[walk.stage], cursor
            platform.store.save(walk)
        except Contention:
            # Another worker has taken this page.
            return
    platform.task_queue.send(Relist(id=id))


def _may_begin(platform: Platform, walk: Relisting) -> bool:
    """Walks take turns, the backfill first, so that none saves ancestors which a later one has corrected."""
    if walk.moved is None:
        return True
    moved = platform.store.must(Resource, walk.moved)
    return (
        access.organization(platform).lists_format >= LISTS_FORMAT
        and platform.store.ids(RELISTINGS, 1) == [walk.id]
        and (moved.deleted or not moved.moving)
    )


def _finish(platform: Platform, walk: Relisting) -> None:
    store = platform.store
    for batch in unreadable.skipped(platform).each(Batch, UNDECIDED_WITHIN.of(walk.moved or "")):
        assert batch.forecast
        batch.forecast.within = [ORGANIZATION]
        store.save(batch)
    with store.transaction() as transaction:
        transaction.delete(walk)
        if walk.has_gaps:
            transaction.put(_dead_letter())
        if walk.moved is None:
            organization = access.organization(platform)
            organization.lists_format = walk.lists_format
            transaction.put(organization)
    for id in store.ids(RELISTINGS, 1):
        platform.task_queue.send(Relist(id=id))


def _set_aside(platform: Platform, walk: Relisting, failure: Unreadable) -> None:
    walk.has_gaps = True
    unreadable.set_aside(platform, failure)


def _dead_letter() -> DeadLetter:
    again = Relist(id=BACKFILL, anew=True)
    return DeadLetter(
        id=new_id("dlt"),
        kind="chore",
        about="Damaged records were left out of some lists. Mend them, and send this again.",
        failed_at=now(),
        chore=again.NAME,
        arguments=again.model_dump(),
    )


@contextmanager
def _past_damage(platform: Platform, walk: Relisting, resource: Resource) -> Iterator[None]:
    """One damaged record or artifact must not keep all others out of their lists."""
    try:
        yield
    except Unreadable as failure:
        _set_aside(platform, walk, failure)
    except (LookupError, ValueError):
        walk.has_gaps = True
        _log.exception("What belongs to %s cannot be read, so it is not listed anew", resource.id)


@retried
def _relist_page(platform: Platform, walk: Relisting) -> str | None:
    """Gives the cursor of the next page."""
    store = platform.store.skipping(partial(_set_aside, platform, walk))
    if walk.stage == "templates":
        templates = store.page(Template, TEMPLATES, _PAGE, walk.cursor)
        for template in templates.items:
            _save_unlisted(platform, store.each(Version, VERSIONS.of(template.id)))
        return templates.next
    if walk.stage == "resources":
        resources = store.page(Resource, RESOURCES, _PAGE, walk.cursor)
        for resource in (each for each in resources.items if each.objects_task):
            with _past_damage(platform, walk, resource):
                held = applied_objects.held(platform, resource.objects_task)
                resource.note_object_types(one.type for one in held)
                cloud_id_index.reindex(platform, resource.id)
        _save_unlisted(platform, resources.items)
        return resources.next
    if walk.stage == "batches":
        batches = store.page(Batch, BATCHES, _PAGE, walk.cursor)
        _save_unlisted(platform, batches.items)
        return batches.next
    events = store.page(Event, AUDIT_WITHIN.of(walk.moved) if walk.moved else AUDIT, _PAGE, walk.cursor)
    _relist_history(platform, walk, [each for each in events.items if each.resource])
    return events.next


def _relist_history(platform: Platform, walk: Relisting, events: list[Event]) -> None:
    """The events also lead to every run, and to the deleted resources, which are in no list."""
    store = platform.store.skipping(partial(_set_aside, platform, walk))
    resources = store.many(Resource, (each.resource or "" for each in events))
    # This corrects their ancestors, as a tombstone's are not rewritten after a move.
    for resource in resources.values():
        with _past_damage(platform, walk, resource):
            access.lineages(platform, [resource], versions=False)
    runs = store.many(Run, (each.facts.run for each in events if each.facts.run))
    for event in (each for each in events if each.resource in resources):
        above = list(resources[event.resource or ""].ancestors)
        event.later_ancestors = None if set(above) == set(event.ancestors) else above
    for run in (each for each in runs.values() if each.resource in resources):
        run.ancestors = list(resources[run.resource].ancestors)
    _save_unlisted(
        platform, [*events, *runs.values(), *(each for each in resources.values() if each.deleted)]
    )


def _save_unlisted(platform: Platform, records: Iterable[Record]) -> None:
    unlisted = [each for each in records if not platform.store.is_listed(each)]
    for start in range(0, len(unlisted), _AT_ONCE):
        platform.store.save(*unlisted[start : start + _AT_ONCE])
