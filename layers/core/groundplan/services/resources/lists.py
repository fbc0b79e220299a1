"""Lists of resources: filtered, in order, and as far as the caller may read them."""

from collections.abc import Callable

from groundplan.adapters.store import Page, Span
from groundplan.adapters.store.pages import from_cursor
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.ids import sortable
from groundplan.domain.base.paging import Items
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import listings, search
from groundplan.domain.resources.changes import is_stale
from groundplan.domain.resources.health import HEALTH, health_of
from groundplan.domain.resources.inheritance import tags_of
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access, paths, scopes
from groundplan.services.platform import Platform
from groundplan.services.resources import list_choice, views
from groundplan.services.resources.list_choice import NO_PARENT
from groundplan.wire.resources import ResourceFilter, ResourceView

# Most orders have no list of their own, and are made from at most this many resources.
_MOST_SORTED = 1000
_SORT_KEYS: dict[str, Callable[[Lineage], str]] = {
    "name": lambda each: each.resource.name.lower(),
    # With this separator, each resource is followed by all that is below it.
    "path": lambda each: each.path.lower().replace("/", "!")[:200],
    "template": lambda each: f"{each.resource.template} {each.resource.name.lower()}",
    "status": lambda each: f"{HEALTH.index(health_of(each.resource)):02d} {each.resource.name.lower()}",
    "updated": lambda each: sortable(each.resource.updated_at),
}
_Keep = Callable[[list[Resource]], dict[str, Lineage]]


def page(
    platform: Platform, caller: Caller, wanted: ResourceFilter, limit: int, cursor: str | None
) -> Items[ResourceView]:
    return select(platform, caller, wanted, limit, cursor).show(
        lambda each: views.view(platform, caller, each)
    )


def select(
    platform: Platform, caller: Caller, wanted: ResourceFilter, limit: int, cursor: str | None
) -> Page[Lineage]:
    wanted = paths.with_ids(platform, caller, wanted, "parent", "ancestor", "references")
    wanted.tag = wanted.tag and search.tag_as_typed(wanted.tag)
    latest: Lineage | None = None

    def keep(resources: list[Resource]) -> dict[str, Lineage]:
        nonlocal latest
        matching = (resource for resource in resources if _matches(resource, wanted))
        found = access.lineages(platform, matching, earlier=latest)
        latest = next(iter(found.values()), latest)
        return {
            id: lineage
            for id, lineage in found.items()
            if lineage.role(caller) and _matches_in_its_place(lineage, wanted)
        }

    if wanted.path is not None:
        there = [each.resource for each in paths.find(platform, caller, wanted.path)]
        return Page.of(keep(there), limit, cursor)
    sort = wanted.sort or ("name" if wanted.q else None)
    by, descending = (sort or "created").removeprefix("-"), (sort or "").startswith("-")
    chosen = list_choice.narrowest(platform, caller, wanted)
    by_word = list_choice.by_word(caller, wanted) if not (chosen.is_scoped or wanted.q) else None
    # Paging that began by id, before the backfill had ended, goes on so.
    if by_word and sort is None and (not cursor or " " in from_cursor(cursor)):
        return _by_word(platform, by_word, keep, limit, cursor)
    if by == "created":
        span, budget = Span(descending=descending), scopes.scan_budget(chosen.is_scoped)
        return platform.store.select(Resource, chosen.listings, limit, cursor, keep, span, budget)
    is_whole_list = chosen.listings == [listings.RESOURCES] and not by_word
    if by != "name" or not (is_whole_list or (wanted.q and not chosen.is_scoped)):
        found = (
            _by_word(platform, by_word, keep, _MOST_SORTED, None)
            if by_word
            else platform.store.select(
                Resource, chosen.listings, _MOST_SORTED, None, keep, budget=_MOST_SORTED
            )
        )
        if found.next is None:
            by_position = {f"{_SORT_KEYS[by](each)} {each.resource.id}": each for each in found.items}
            return Page.of(by_position, limit, cursor, descending)
        if by != "name":
            raise Invalid.field(
                "sort",
                f"More than {_MOST_SORTED:,} resources can be sorted only by name or by created.",
            )
    start = (wanted.q or "").lower()[:128]
    return platform.store.select(
        Resource, [listings.BY_NAME], limit, cursor, keep, Span(start, start, descending)
    )


def _by_word(platform: Platform, start: str, keep: _Keep, limit: int, cursor: str | None) -> Page[Lineage]:
    """A resource counts at the first of its words that begin so."""

    def first_word(resource: Resource) -> str:
        return min((word for word in resource.words if word.startswith(start)), default="")[
            : search.WORD_CHARACTERS
        ]

    budget = max(limit, scopes.scan_budget(is_scoped=False))
    return platform.store.select(
        Resource, [listings.BY_WORD], limit, cursor, keep, Span(start, start), budget, first_word
    )


def _matches(resource: Resource, wanted: ResourceFilter) -> bool:
    return (
        wanted.template in (None, resource.template)
        and wanted.version in (None, resource.settings.version)
        and wanted.state in (None, resource.state)
        and wanted.status in (None, resource.status)
        and wanted.drifted in (None, resource.drifted)
        and wanted.label in (None, *resource.settings.labels)
        and wanted.parent in (None, *(resource.parents or [NO_PARENT]))
        and wanted.references in (None, *resource.referred_ids)
        and wanted.draft_by in (None, *(resource.draft.editors if resource.draft else ()))
        and resource.name.lower().startswith((wanted.q or "").lower())
        and (not wanted.search or search.has_words(resource.words, wanted.search))
        and (not wanted.object_type or _may_hold(resource, wanted.object_type.lower()))
    )


def _may_hold(resource: Resource, type: str) -> bool:
    """The types of an older resource's objects are not known until the backfill has reached it."""
    return bool(resource.objects_task) if resource.object_types is None else type in resource.object_types


def _matches_in_its_place(lineage: Lineage, wanted: ResourceFilter) -> bool:
    return (
        wanted.ancestor in (None, *lineage.resource.ancestors)
        and wanted.missing_parents in (None, bool(lineage.missing_parents))
        and (wanted.stale is None or wanted.stale == is_stale(lineage))
        and (not wanted.tag or search.has_tag(tags_of(lineage), wanted.tag))
        and (not wanted.provider or search.has_provider(_providers(lineage), wanted.provider))
    )


def _providers(lineage: Lineage) -> dict[str, str]:
    label = lineage.resource.settings.version
    return lineage.version(label).versions_of_providers if label else {}
