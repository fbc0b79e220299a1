"""What a change of one resource means for those below it."""

from collections import ChainMap
from collections.abc import Iterator
from itertools import islice

from groundplan.adapters.store import retried
from groundplan.adapters.store.transactions import Transaction
from groundplan.domain.base import limits
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.queued_tasks import MarkStaleBelow
from groundplan.domain.base.values import Value
from groundplan.domain.events.event import Event, FieldChange, resource_event
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.inheritance import is_stale, resolve
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import DESCENDANTS, Resource
from groundplan.domain.runs.plans import Reached
from groundplan.services import access
from groundplan.services.platform import Platform

# Keeps the request that reports a plan well within API Gateway's 30 s.
_MOST_EXAMINED = 3000


def reached(platform: Platform, resource: Resource, changed_outputs: list[str]) -> Iterator[Reached]:
    """The provisioned descendants whose values the draft and the changed outputs would alter."""
    old, new = resource.settings, resource.proposed
    same = (old.dependency_tags, old.dependency_configs) == (new.dependency_tags, new.dependency_configs)
    if not resource.child_count or (same and not changed_outputs):
        return
    outputs = resource.outputs | {name: Value(plain=new_id("unknown")) for name in changed_outputs}
    afterwards = {resource.id: resource.model_copy(update={"settings": new, "outputs": outputs})}
    below = islice(platform.store.each(Resource, DESCENDANTS.of(resource.id)), _MOST_EXAMINED)
    while batch := list(islice(below, limits.PAGE)):
        live = (each for each in batch if each.state == "provisioned" and not each.abstract)
        for today in access.lineages(platform, live).values():
            each = today.resource
            then = Lineage(each, ChainMap(afterwards, dict(today.resources)), today.versions)
            if resolve(then, each.settings).inherited != resolve(today, each.settings).inherited:
                yield Reached(resource=each.id, name=each.name, template=each.template)


def on_passed_down_change(platform: Platform, event: Event) -> None:
    prefixes = ("dependency_tags.", "dependency_configs.", "outputs.")
    # An event lists only the first hundred changes.
    if event.resource and (
        len(event.changes) >= 100 or any(name.startswith(prefixes) for name in event.changes)
    ):
        mark_stale_below(platform, event.resource)


def on_status_change(platform: Platform, event: Event) -> None:
    """Covers an ancestor that changed at the very moment when this resource's apply ended."""
    if event.resource and event.ancestors and event.facts.status in ("done", "error"):
        _mark(platform, event.resource)


def mark_stale_below(platform: Platform, resource: str, cursor: str | None = None) -> None:
    """Brings `stale` up to date for lists and events, one page in each queued task."""
    page = platform.store.page(Resource, DESCENDANTS.of(resource), limits.PAGE, cursor)
    for id, lineage in access.lineages(platform, page.items).items():
        if is_stale(lineage) != lineage.resource.stale:
            _mark(platform, id)
    if page.next:
        platform.task_queue.send(MarkStaleBelow(resource=resource, cursor=page.next))


@retried
def _mark(platform: Platform, resource_id: str) -> None:
    lineage = access.load(platform, resource_id, history=True)
    if not lineage.resource.deleted:
        with platform.store.transaction() as transaction:
            refresh(transaction, lineage)


def refresh(transaction: Transaction, lineage: Lineage) -> None:
    """Brings the stored `stale` flag, which lists and events use, in line with what a read computes."""
    resource = lineage.resource
    stale = is_stale(lineage)
    if stale != resource.stale:
        changes = {"stale": FieldChange(before=resource.stale, after=stale)}
        resource.stale = stale
        transaction.put(resource, resource_event(resource, "resource.stale_changed", SYSTEM, changes))
