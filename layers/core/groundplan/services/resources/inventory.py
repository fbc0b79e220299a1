"""The objects of all resources, by type and by id."""

from collections import Counter
from dataclasses import replace
from itertools import islice

from groundplan.adapters.store import LAST, Page
from groundplan.adapters.store.pages import from_cursor, to_cursor
from groundplan.domain.base.paging import Items
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.search import has_words, words_of
from groundplan.services import access, paths, scopes
from groundplan.services.graph import search
from groundplan.services.graph.applied_objects import held
from groundplan.services.platform import Platform
from groundplan.services.resources import lists
from groundplan.wire.graph import FoundObject, ObjectFilter
from groundplan.wire.resources import ResourceFilter

_SAMPLE = 200
_TYPES_SUGGESTED = 15


def page(
    platform: Platform, caller: Caller, wanted: ObjectFilter, limit: int, cursor: str | None
) -> Items[FoundObject]:
    wanted = paths.with_ids(platform, caller, wanted, "ancestor")
    type, id = ((each or "").strip().lower() for each in (wanted.type, wanted.id))
    id = id.removeprefix("s3://").rstrip("/") if id.startswith("s3://") else id

    def matches(hit: search.Hit) -> bool:
        lineage, one = hit
        return (
            type in ("", one.type.lower())
            and id in ("", *one.known_ids)
            and wanted.ancestor in (None, *lineage.within)
            and lineage.role(caller) is not None
        )

    if id and scopes.are_lists_complete(caller):
        hits = filter(matches, search.candidates_for(platform, caller, id))
        return search.shown(platform, search.page_of(hits, limit, cursor))

    # A cursor is a resource's id, and then perhaps the place among its objects.
    begun = from_cursor(cursor).partition(" ")[0]
    holders = ResourceFilter(object_type=type or None, ancestor=wanted.ancestor)
    later = lists.select(platform, caller, holders, limit, to_cursor(begun) if begun else None)
    end = from_cursor(later.next)
    # A list of descendants lacks their ancestor.
    top = [wanted.ancestor] if wanted.ancestor and (not end or wanted.ancestor <= end) else []
    found = Page[search.Hit]([], [], None)
    for lineage in sorted([*_live(platform, {begun, *top}), *later.items], key=lambda each: each.resource.id):
        hits = filter(matches, ((lineage, one) for one in held(platform, lineage.resource.objects_task)))
        if len(found.items) == limit:
            return search.shown(platform, replace(found, next=to_cursor(found.positions[-1])))
        part = search.page_of(hits, limit - len(found.items), cursor)
        found = Page(found.items + part.items, found.positions + part.positions, part.next)
        if part.next:
            return search.shown(platform, found)
    return search.shown(platform, replace(found, next=to_cursor(f"{end} {LAST}") if end else None))


def types(platform: Platform, caller: Caller, words: str, ancestor: str | None = None) -> list[str]:
    """To suggest: the commonest among the newest resources, or those that have these words."""
    newest = lists.select(platform, caller, ResourceFilter(ancestor=ancestor, sort="-created"), _SAMPLE, None)
    counts = Counter(type for each in newest.items for type in each.resource.object_types or ())
    fitting = (type for type, _ in counts.most_common() if not words or has_words(words_of([type]), words))
    return sorted(islice(fitting, _TYPES_SUGGESTED))


def _live(platform: Platform, ids: set[str]) -> list[Lineage]:
    resources = (
        each for each in platform.store.many(Resource, filter(None, ids)).values() if not each.deleted
    )
    return list(access.lineages(platform, resources).values())
