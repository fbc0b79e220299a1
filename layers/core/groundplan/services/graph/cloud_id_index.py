"""Keeps the index of cloud ids. It only names candidates: a reader checks each against the resource."""

from datetime import timedelta

from groundplan.adapters.store import Span, retried
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.queued_tasks import IndexApply, UnindexResource
from groundplan.domain.events.event import Event
from groundplan.domain.graph.applied_objects import UNINDEXED, Apply, Holders, cloud_keys
from groundplan.domain.resources.resource import Resource
from groundplan.services import unreadable
from groundplan.services.graph.applied_objects import held
from groundplan.services.platform import Platform

_PER_TRANSACTION = 100
_PER_TASK = 1000
_OVERDUE = timedelta(minutes=2)


def index_apply(platform: Platform, task: str) -> None:
    if not _index_page(platform, task):
        platform.task_queue.send(IndexApply(task=task))


@retried
def _index_page(platform: Platform, task: str) -> bool:
    apply = platform.store.must(Apply, task)
    if (start := apply.indexed) is None:
        return True
    changed = sorted(cloud_keys(held(platform, apply.previous)) ^ cloud_keys(held(platform, task)))
    _settle_page(platform, apply.resource, changed[start:])
    apply.indexed = start + _PER_TASK if start + _PER_TASK < len(changed) else None
    platform.store.save(apply)
    return apply.indexed is None


def on_release(platform: Platform, event: Event) -> None:
    if event.resource:
        reindex(platform, event.resource)


def reindex(platform: Platform, resource: str, start: int = 0) -> None:
    """Enters all ids of its objects, or removes them if it has been released."""
    keys = sorted(cloud_keys(held(platform, platform.store.must(Resource, resource).objects_task)))
    _settle_page(platform, resource, keys[start:])
    if start + _PER_TASK < len(keys):
        platform.task_queue.send(UnindexResource(resource=resource, start=start + _PER_TASK))


def resume(platform: Platform, deadline: Deadline) -> None:
    """Queues the indexing again for each apply whose queued task was lost."""
    overdue = Span(high=sortable(now() - _OVERDUE))
    for apply in deadline.limit(unreadable.skipped(platform).first(Apply, UNINDEXED, 20, overdue)):
        platform.task_queue.send(IndexApply(task=apply.id))


def _settle_page(platform: Platform, resource_id: str, keys: list[str]) -> None:
    for start in range(0, min(len(keys), _PER_TASK), _PER_TRANSACTION):
        _settle(platform, resource_id, keys[start : start + _PER_TRANSACTION])


@retried
def _settle(platform: Platform, resource_id: str, keys: list[str]) -> None:
    """Writes what is true now, whichever apply asked, so that queued tasks may come in any order.

    The entries are read before the resource, and written even when unchanged: a task that read an older
    resource then conflicts with one that read a newer, and is retried.
    """
    entries = platform.store.many(Holders, keys)
    resource = platform.store.must(Resource, resource_id)
    holds = set() if resource.deleted else cloud_keys(held(platform, resource.objects_task))
    with platform.store.transaction() as transaction:
        for key in keys:
            entry = entries.get(key) or Holders(id=key)
            entry.resources = [id for id in entry.resources if id != resource_id]
            if key in holds:
                entry.resources.append(resource_id)
            if entry.resources:
                transaction.put(entry)
            elif key in entries:
                transaction.delete(entry)
