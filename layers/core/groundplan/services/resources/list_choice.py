"""Chooses the narrowest stored lists that hold all resources which a filter can match."""

from collections.abc import Iterable
from typing import NamedTuple

from groundplan.domain.base.records import Listing
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import listings, search
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import VERSIONS_WITH, Version
from groundplan.services import access, scopes
from groundplan.services.platform import Platform
from groundplan.services.resources import referrers
from groundplan.wire.resources import ResourceFilter

NO_PARENT = "none"
_VERSIONS_READ = 50


class Choice(NamedTuple):
    # All are ordered by id, so a cursor stays good whichever is chosen.
    listings: list[Listing]
    # They hold little but the caller's own resources, or those of the subtree that was asked for.
    is_scoped: bool


def narrowest(platform: Platform, caller: Caller, wanted: ResourceFilter) -> Choice:
    if (scoped := _of_scope(platform, caller, wanted)) is not None:
        return Choice(scoped, True)
    first = [(wanted.stale, listings.STALE), (wanted.drifted, listings.DRIFTED)]
    if found := [listing for applies, listing in first if applies]:
        return Choice(found[:1], False)
    if wanted.ancestor:
        return Choice([listings.DESCENDANTS.of(wanted.ancestor)], bool(wanted.search))
    if scopes.are_lists_complete(caller) and (newer := _of_content(platform, wanted)) is not None:
        return Choice(newer, False)
    choices = [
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
    return Choice([next((listing for applies, listing in choices if applies), listings.RESOURCES)], False)


def by_word(caller: Caller, wanted: ResourceFilter) -> str | None:
    """The start under which the list of words has every match. The longest is likely the rarest.

    A cursor in that list can hold any resource's word, so it is only for those who read all resources.
    """
    typed = search.typed_words(wanted.search or "") if caller.role else []
    return (
        max(typed, key=len)[: search.WORD_CHARACTERS] if typed and scopes.are_lists_complete(caller) else None
    )


def _of_scope(platform: Platform, caller: Caller, wanted: ResourceFilter) -> list[Listing] | None:
    if wanted.references:
        source = platform.store.get(Resource, wanted.references)
        return referrers.listings(source) if source else [listings.REFERRERS.of(wanted.references)]
    if wanted.parent and wanted.parent != NO_PARENT:
        return [listings.CHILDREN.of(wanted.parent)]
    if wanted.draft_by == caller.name and scopes.are_lists_complete(caller):
        return [listings.DRAFTED_BY.of(caller.name)]
    if caller.subtree:
        # Its top is found among its siblings, which are then left out like all that the caller may not read.
        parents = platform.store.must(Resource, caller.subtree).parents
        return [
            listings.DESCENDANTS.of(caller.subtree),
            listings.CHILDREN.of(parents[0]) if parents else listings.ROOTS,
        ]
    if caller.role:
        return None
    if wanted.parent:
        return list(map(listings.GRANTED_ROOTS.of, caller.subjects))
    if wanted.ancestor and access.readable(platform, caller, [wanted.ancestor]):
        return [listings.DESCENDANTS.of(wanted.ancestor)]
    parents_granted = map(listings.GRANTED_PARENTS.of, caller.subjects)
    tops = _few(platform, parents_granted)
    # Whoever creates a resource gets a grant on it, so many of those may lie in one subtree.
    if tops is None and (tops := scopes.granted(platform, caller)) is None:
        return None
    return [*map(listings.GRANTED.of, caller.subjects), *map(listings.DESCENDANTS.of, tops)]


def _few(platform: Platform, lists: Iterable[Listing]) -> list[str] | None:
    ids = {id for listing in lists for id in platform.store.ids(listing, scopes.MOST + 1)}
    return sorted(ids) if len(ids) <= scopes.MOST else None


def _of_content(platform: Platform, wanted: ResourceFilter) -> list[Listing] | None:
    """None also for a tag or a provider that is so common that filtering finds it soon enough."""
    if wanted.draft_by:
        return [listings.DRAFTED_BY.of(wanted.draft_by)]
    if wanted.object_type:
        return [listings.BY_OBJECT_TYPE.of(wanted.object_type.lower())]
    if wanted.tag and ":" in wanted.tag:
        key = search.tag_key(wanted.tag)
        if (tops := _few(platform, [listings.TAGGED_PARENTS.of(key)])) is not None:
            return [listings.TAGGED.of(key), *map(listings.DESCENDANTS.of, tops)]
    if wanted.provider:
        read = platform.store.first(
            Version, VERSIONS_WITH.of(search.provider_name(wanted.provider)), _VERSIONS_READ
        )
        using = [each for each in read if search.has_provider(each.versions_of_providers, wanted.provider)]
        if len(read) < _VERSIONS_READ and len(using) <= scopes.MOST:
            return [listings.BY_VERSION.of(each.template, each.label) for each in using]
    return None
