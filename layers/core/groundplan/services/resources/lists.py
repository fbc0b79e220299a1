"""Lists of resources. A page reads from the narrowest list that it can, so its cost is that of the page."""

from groundplan.adapters.store import Page, Span
from groundplan.domain.base.paging import Items
from groundplan.domain.base.records import Listing
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import listings
from groundplan.domain.resources.changes import is_stale
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services import access, paths
from groundplan.services.platform import Platform
from groundplan.services.resources import referrers, views
from groundplan.wire.resources import ResourceFilter, ResourceView

NO_PARENT = "none"
# With more granted subtrees than this, merging their lists costs more than filtering the whole.
_MOST_SUBTREES = 12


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
    if wanted.q:
        start = wanted.q.lower()[:128]
        return platform.store.select(Resource, [listings.BY_NAME], limit, cursor, keep, Span(start, start))
    return platform.store.select(Resource, _listings(platform, caller, wanted), limit, cursor, keep)


def _listings(platform: Platform, caller: Caller, wanted: ResourceFilter) -> list[Listing]:
    """All of these are ordered by id, so a cursor stays good whichever is chosen."""
    if wanted.references:
        source = platform.store.get(Resource, wanted.references)
        return referrers.listings(source) if source else [listings.REFERRERS.of(wanted.references)]
    if wanted.parent and wanted.parent != NO_PARENT:
        return [listings.CHILDREN.of(wanted.parent)]
    if caller.subtree:
        # Its top is found among its siblings, which are then left out like all that the caller may not read.
        parents = platform.store.must(Resource, caller.subtree).parents
        return [
            listings.DESCENDANTS.of(caller.subtree),
            listings.CHILDREN.of(parents[0]) if parents else listings.ROOTS,
        ]
    if wanted.parent and caller.role is None:
        return list(map(listings.GRANTED_ROOTS.of, caller.subjects))
    if caller.role is None and (granted := _granted(platform, caller)) is not None:
        return granted
    choices = [
        (wanted.stale, listings.STALE),
        (wanted.drifted, listings.DRIFTED),
        (wanted.ancestor, listings.DESCENDANTS.of(wanted.ancestor or "")),
        (wanted.status not in (None, "done"), listings.BY_STATUS.of(wanted.status or "")),
        (
            wanted.template and wanted.version,
            listings.BY_VERSION.of(wanted.template or "", wanted.version or ""),
        ),
        (wanted.label, listings.BY_LABEL.of(wanted.label or "")),
        (wanted.template, listings.BY_TEMPLATE.of(wanted.template or "")),
        (wanted.parent, listings.ROOTS),
        (wanted.state, listings.BY_STATE.of(wanted.state or "")),
        (wanted.status, listings.BY_STATUS.of(wanted.status or "")),
    ]
    return [next((listing for applies, listing in choices if applies), listings.RESOURCES)]


def _granted(platform: Platform, caller: Caller) -> list[Listing] | None:
    tops = {
        id
        for subject in caller.subjects
        for id in platform.store.ids(listings.GRANTED_PARENTS.of(subject), _MOST_SUBTREES + 1)
    }
    if len(tops) > _MOST_SUBTREES:
        return None
    return [*map(listings.GRANTED.of, caller.subjects), *map(listings.DESCENDANTS.of, sorted(tops))]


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
        and resource.name.lower().startswith((wanted.q or "").lower())
    )


def _matches_in_its_place(lineage: Lineage, wanted: ResourceFilter) -> bool:
    return (
        wanted.ancestor in (None, *lineage.resource.ancestors)
        and wanted.missing_parents in (None, bool(lineage.missing_parents))
        and (wanted.stale is None or wanted.stale == is_stale(lineage))
    )
