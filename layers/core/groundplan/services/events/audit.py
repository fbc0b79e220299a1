"""The audit log."""

from fnmatch import fnmatchcase

from groundplan.adapters.store import Page, Span
from groundplan.domain.base.ids import sortable
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import AUDIT, AUDIT_BY, AUDIT_OF, AUDIT_WITHIN, PREFIX, Event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import Version, version_id
from groundplan.services import access, known_secrets, paths, scopes, unreadable
from groundplan.services.platform import Platform
from groundplan.wire.identity import AuditFilter, AuditItem


def view(event: Event) -> AuditItem:
    return AuditItem(**dict(event), details=event.facts)


def visible(platform: Platform, caller: Caller, events: list[Event]) -> list[Event]:
    """Events about no resource are for those with a role on the organization, and for their actor."""
    resources = access.readable(platform, caller, {event.resource for event in events if event.resource})
    return [
        event
        for event in events
        if (
            event.resource in resources
            if event.resource
            else caller.role or (event.actor == caller.name and not caller.subtree)
        )
    ]


def _without_secrets(platform: Platform, events: list[Event]) -> dict[str, Event]:
    """By id. An event is never rewritten, so a value that became a secret later is hidden as it is read."""
    quoting = [event for event in events if _may_quote_a_value(event)]
    store = platform.store.skipping(unreadable.log)
    resources = store.many(Resource, (event.resource for event in quoting if event.resource))
    in_use = {
        version_id(resource.template, settings.version)
        for resource in resources.values()
        for settings in (resource.settings, resource.proposed)
        if settings.version
    }
    versions = store.many(Version, in_use)
    known = {
        id: known_secrets.in_history(platform, Lineage(resource, versions=versions))
        for id, resource in resources.items()
    }
    shown = {event.id: event for event in events}
    return shown | {each.id: known[each.resource].hide(each) for each in quoting if each.resource in known}


def _may_quote_a_value(event: Event) -> bool:
    facts = event.facts
    texts = (facts.reason, facts.comment, facts.error, facts.repairs, facts.policies)
    return any(texts) or not event.changes.keys() <= {"name", "state", "status", "stale"}


def page(
    platform: Platform, caller: Caller, wanted: AuditFilter, limit: int, cursor: str | None
) -> Items[AuditItem]:
    return select(platform, caller, wanted, limit, cursor).show(view)


def select(
    platform: Platform, caller: Caller, wanted: AuditFilter, limit: int, cursor: str | None
) -> Page[Event]:
    since, until = (sortable(moment) if moment else "" for moment in (wanted.since, wanted.until))
    type = PREFIX + (wanted.type or "*").removeprefix(PREFIX)[:200]

    def matches(event: Event) -> bool:
        time = sortable(event.time)
        return (
            fnmatchcase(event.type, type)
            and wanted.actor in (None, event.actor)
            and wanted.outcome in (None, event.outcome)
            and since <= time <= (until or time)
        )

    def keep(events: list[Event]) -> dict[str, Event]:
        shown = visible(platform, caller, list(filter(matches, events)))
        return _without_secrets(
            platform, _within(platform, shown, wanted.ancestor) if wanted.ancestor else shown
        )

    span = Span(since, until, descending=wanted.order == "desc")
    wanted, tops = paths.with_ids(platform, caller, wanted, "resource", "ancestor"), None
    if wanted.resource:
        access.lineage(platform, caller, wanted.resource, history=True)
        listings = [AUDIT_OF.of(wanted.resource)]
        span = Span(descending=span.descending)
    elif (tops := scopes.of_history(platform, caller, wanted.ancestor)) is not None:
        # Their own events include those about no resource.
        own = [] if wanted.ancestor or caller.subtree else [AUDIT_BY.of(caller.name)]
        listings = [*map(AUDIT_WITHIN.of, tops), *own]
    else:
        listings = [AUDIT_BY.of(wanted.actor[:200]) if wanted.actor and wanted.actor != SYSTEM else AUDIT]
    # The publisher has reported such an event already.
    store = platform.store.skipping(unreadable.log)
    return store.select(Event, listings, limit, cursor, keep, span, scopes.scan_budget(tops is not None))


def _within(platform: Platform, events: list[Event], ancestor: str) -> list[Event]:
    resources = platform.store.many(Resource, (each.resource for each in events if each.resource))
    found = access.lineages(platform, resources.values(), versions=False)
    return [each for each in events if each.resource and ancestor in found[each.resource].within]
