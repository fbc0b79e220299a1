"""The resources that refer to a source. Those that the caller may not read are counted, and never named."""

from collections.abc import Iterable
from itertools import islice

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.records import Listing
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import DESCENDANTS, HOLDING_REFERRERS, REFERRERS
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.wire.referrers import Referrer, ReferrerPage

_NAMED = 20


def listings(source: Resource) -> list[Listing]:
    """These hold all its referrers, and may hold other resources too."""
    has_unlisted = not (source.lists_all_referrers or source.abstract)
    return [REFERRERS.of(source.id), *([DESCENDANTS.of(source.id)] if has_unlisted else [])]


def page(platform: Platform, caller: Caller, source_id: str, limit: int, cursor: str | None) -> ReferrerPage:
    source = access.lineage(platform, caller, source_id).resource

    def keep(resources: list[Resource]) -> dict[str, Lineage]:
        return access.lineages(
            platform, (each for each in resources if source_id in each.referred_ids), versions=False
        )

    found = platform.store.select(Resource, listings(source), limit, cursor, keep)
    named = [_referrer(each, source_id) for each in found.items if each.role(caller)]
    return ReferrerPage(items=named, unnamed=len(found.items) - len(named), next=found.next)


def _referrer(lineage: Lineage, source_id: str) -> Referrer:
    resource = lineage.resource
    references = (*resource.settings.live_references.values(), *resource.proposed.live_references.values())
    applied = (item.source for item in resource.used.inputs.values()) if resource.used else ()
    outputs = {each.output for each in (*references, *applied) if each.resource == source_id and each.output}
    return Referrer(id=resource.id, path=lineage.path, template=resource.template, outputs=sorted(outputs))


def require_none_holding(
    platform: Platform, caller: Caller, source: Resource, action: str, but_below: str | None = None
) -> None:
    """For a destroy, whose transaction must `exclude_reliers` of the source.

    `but_below` is the root of a cascade that will have destroyed its own subtree first.
    """
    holding = platform.store.each(Resource, HOLDING_REFERRERS.of(source.id))
    others = list(
        islice((each for each in holding if but_below not in (each.id, *each.ancestors)), limits.PAGE)
    )

    def detail(who: str) -> str:
        return (
            f"Cannot {action} {source.title}: resources that hold infrastructure or are being applied refer "
            f"to its outputs ({who}). Destroy them or give them other values first. Its owner can also "
            "sever their references."
        )

    if others:
        count = f"{len(others)} {'in all' if len(others) < limits.PAGE else 'or more'}"
        refusal = Conflict(detail(_in_words(platform, caller, others)), code="has_referrers")
        raise refusal.shared_as(detail(count))


def require_none(platform: Platform, caller: Caller, source: Resource, action: str) -> None:
    """For a delete or a release, whose transaction must `exclude_reliers` of the source."""
    if who := _in_words(platform, caller, platform.store.each(Resource, REFERRERS.of(source.id))):
        raise Conflict(
            f"Cannot {action} {source.title}: other resources refer to its outputs ({who}). "
            "Remove those references first, or have its owner sever them.",
            code="has_referrers",
        )


def _in_words(platform: Platform, caller: Caller, resources: Iterable[Resource]) -> str:
    found = access.lineages(platform, islice(resources, limits.PAGE), versions=False).values()
    paths = [each.path for each in found if each.role(caller)]
    parts = paths[:_NAMED]
    if unnamed := len(found) - len(paths):
        parts.append(f"{unnamed} that you may not read")
    if len(paths) > _NAMED or len(found) == limits.PAGE:
        parts.append("and more")
    return ", ".join(parts)
