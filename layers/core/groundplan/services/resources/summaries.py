"""How a subtree stands: the health, cost and versions of its parts."""

from collections import Counter
from dataclasses import dataclass, field

from groundplan.domain.costs.cost import CostSum
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.health import HEALTH, Health, health_of
from groundplan.domain.resources.lineage import Lineage
from groundplan.services.platform import Platform
from groundplan.services.resources import lists
from groundplan.services.templates import versions
from groundplan.wire.resources import ResourceFilter

_MOST_PARTS = 200
_TEMPLATES_COMPARED = 15


@dataclass
class VersionsInUse:
    template: str
    # By version, how many parts have it.
    counts: Counter[str]
    default: str | None


@dataclass
class Summary:
    # Those that need a person most come first. Abstract ones are left out.
    parts: list[Lineage]
    # False if it has more parts than were read.
    is_whole: bool
    health: dict[Health, int] = field(default_factory=dict)
    # With the top's own.
    cost: CostSum = field(default_factory=CostSum)
    versions: list[VersionsInUse] = field(default_factory=list)


def of_subtree(platform: Platform, caller: Caller, top: Lineage) -> Summary:
    page = lists.select(platform, caller, ResourceFilter(ancestor=top.resource.id), _MOST_PARTS, None)
    concrete = (each for each in page.items if not each.resource.abstract)
    parts = sorted(concrete, key=lambda each: (HEALTH.index(health_of(each.resource)), each.path))
    summary = Summary(parts, page.next is None, Counter(health_of(each.resource) for each in parts))
    summary.cost.next = page.next
    for resource in (each.resource for each in (top, *parts) if each.resource.holds_infrastructure):
        summary.cost.add(resource.template, resource.cost)
    for template, _ in Counter(each.resource.template for each in parts).most_common(_TEMPLATES_COMPARED):
        counts = Counter(
            each.resource.settings.version or "" for each in parts if each.resource.template == template
        )
        default = versions.default(platform, template)
        summary.versions.append(VersionsInUse(template, counts, default.label if default else None))
    return summary
