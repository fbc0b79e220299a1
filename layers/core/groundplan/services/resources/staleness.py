"""Passes a change on to the resources that it makes stale. `domain/resources/changes.py` decides which."""

from collections import ChainMap
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from groundplan.adapters.store import retried
from groundplan.adapters.store.transactions import Transaction
from groundplan.domain.base import limits
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.queued_tasks import MarkStaleBelow, MarkStaleReferrers, MarkStaleUsers
from groundplan.domain.base.records import Listing
from groundplan.domain.base.values import Value
from groundplan.domain.events.event import Event, FieldChange, resource_event
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.changes import between, is_stale, stale_reasons
from groundplan.domain.resources.inheritance import snapshot_of
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import BY_INTEGRATION, DESCENDANTS, REFERRERS
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.plans import Reached
from groundplan.services import access, unreadable
from groundplan.services.platform import Platform

# Keeps the request that reports a plan well within API Gateway's 30 s.
_MOST_EXAMINED = 3000


def reached(platform: Platform, resource: Resource, changed_outputs: list[str]) -> Iterator[Reached]:
    """The provisioned descendants and referrers whose values the draft or the outputs would alter."""
    old, new = resource.settings, resource.proposed
    same = (old.dependency_tags, old.dependency_configs) == (new.dependency_tags, new.dependency_configs)
    if same and not changed_outputs:
        return
    outputs = resource.outputs | {name: Value(plain=new_id("unknown")) for name in changed_outputs}
    afterwards = {resource.id: resource.model_copy(update={"settings": new, "outputs": outputs})}
    below = islice(_dependants(platform, resource), _MOST_EXAMINED)
    while batch := list(islice(below, limits.PAGE)):
        live = (each for each in batch if each.state == "provisioned" and not each.abstract)
        for today in access.lineages(platform, live).values():
            each = today.resource
            then = replace(today, resources=ChainMap(afterwards, dict(today.resources)))
            if between(then, snapshot_of(today, each.settings), snapshot_of(then, each.settings)):
                yield Reached(
                    resource=each.id,
                    name=each.name,
                    template=each.template,
                    outside=resource.id not in each.ancestors,
                )


def stale_because_of(platform: Platform, resource_id: str) -> tuple[list[Resource], bool]:
    """The descendants that have not applied this resource's values, and whether all were looked at.

    Their stored flag follows an edit only later, so this works it out, for one page of them.
    """
    page = unreadable.skipped(platform).page(Resource, DESCENDANTS.of(resource_id), limits.PAGE, None)
    live = (each for each in page.items if each.state == "provisioned" and not each.abstract)
    stale = [
        each.resource
        for each in access.lineages(platform, live).values()
        if any(reason.resource == resource_id for reason in stale_reasons(each))
    ]
    return stale, page.next is None


def _dependants(platform: Platform, resource: Resource) -> Iterator[Resource]:
    if resource.outputs:
        referrers = platform.store.each(Resource, REFERRERS.of(resource.id))
        yield from (each for each in referrers if resource.id not in each.ancestors)
    if resource.child_count:
        yield from platform.store.each(Resource, DESCENDANTS.of(resource.id))


def on_passed_down_change(platform: Platform, event: Event) -> None:
    prefixes = ("dependency_tags.", "dependency_configs.", "outputs.")
    # An event lists only the first hundred changes.
    if event.resource and (
        len(event.changes) >= 100 or any(name.startswith(prefixes) for name in event.changes)
    ):
        mark_stale_below(platform, event.resource)


def on_outputs_change(platform: Platform, event: Event) -> None:
    if event.resource:
        mark_stale_referrers(platform, event.resource)


def mark_stale_referrers(platform: Platform, source: str, cursor: str | None = None) -> None:
    if following := _mark_page(platform, REFERRERS.of(source), cursor):
        platform.task_queue.send(MarkStaleReferrers(source=source, cursor=following))


def on_status_change(platform: Platform, event: Event) -> None:
    """Covers an ancestor or an integration that changed just as this resource's apply ended.

    Only a provisioned resource can be stale, so the start of a destroy counts too.
    """
    if event.resource and (event.facts.status in ("done", "error") or "state" in event.changes):
        _mark(platform, event.resource)


def mark_stale_below(platform: Platform, resource: str, cursor: str | None = None) -> None:
    if following := _mark_page(platform, DESCENDANTS.of(resource), cursor):
        platform.task_queue.send(MarkStaleBelow(resource=resource, cursor=following))


def on_integration_change(platform: Platform, event: Event) -> None:
    if event.facts.name:
        mark_stale_users(platform, event.facts.name)


def mark_stale_users(platform: Platform, integration: str, cursor: str | None = None) -> None:
    if following := _mark_page(platform, BY_INTEGRATION.of(integration), cursor):
        platform.task_queue.send(MarkStaleUsers(integration=integration, cursor=following))


def _mark_page(platform: Platform, listing: Listing, cursor: str | None) -> str | None:
    """Brings `stale` up to date for one page of a list, and gives the cursor of the next."""
    page = unreadable.skipped(platform).page(Resource, listing, limits.PAGE, cursor)
    for id, lineage in access.lineages(platform, page.items).items():
        if is_stale(lineage) != lineage.resource.stale:
            _mark(platform, id)
    return page.next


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
