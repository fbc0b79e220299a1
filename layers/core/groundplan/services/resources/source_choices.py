"""The resources that a person could refer to, for a form."""

from groundplan.domain.base import limits
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.services.platform import Platform
from groundplan.services.resources import lists
from groundplan.services.resources.reference_editor import outputs_of, role_needed
from groundplan.wire.resources import ResourceFilter

_MOST_OFFERED = 50


def usable_outputs(caller: Caller, referrer: Resource, source: Lineage) -> list[str]:
    outputs = outputs_of(source)
    roles = {name: role_needed(referrer, source.resource, sensitive) for name, sensitive in outputs.items()}
    return sorted(name for name, role in roles.items() if role is None or source.allows(caller, role))


def nearest(
    platform: Platform, caller: Caller, lineage: Lineage, template: str | None = None
) -> list[Lineage]:
    """Resources with an output that the caller may use, nearest first.

    Without a template, only provisioned ones that share an ancestor with the resource.
    """
    resource = lineage.resource
    above = (each for each in lineage.ancestors if each.state == "provisioned")
    found = {each.id: lineage.of(each) for each in above if template in (None, each.template)}
    for top in [*(each.id for each in lineage.ancestors), *([None] if template else [])]:
        if len(found) >= _MOST_OFFERED:
            break
        wanted = ResourceFilter(template=template, ancestor=top, state=None if template else "provisioned")
        found |= {
            each.resource.id: each for each in lists.select(platform, caller, wanted, limits.PAGE, None).items
        }
        found = {id: each for id, each in found.items() if _is_offered(caller, resource, each)}
    offered = (each for each in found.values() if _is_offered(caller, resource, each))
    return sorted(offered, key=lambda each: (_steps_between(resource, each.resource), each.path))[
        :_MOST_OFFERED
    ]


def _is_offered(caller: Caller, referrer: Resource, source: Lineage) -> bool:
    resource = source.resource
    if resource.abstract or resource.state in ("destroy", "destroyed"):
        return False
    would_be_cycle = referrer.id in (resource.id, *resource.ancestors, *resource.referred_ids)
    is_usable = source.role(caller) is not None and bool(usable_outputs(caller, referrer, source))
    return is_usable and not (would_be_cycle or resource.is_going_away)


def _steps_between(one: Resource, other: Resource) -> tuple[int, int]:
    """Up to their nearest common ancestor, and down from there. Without one, it is the farthest."""
    down = other.ancestors | {other.id: 0}
    common = ((up, down[id]) for id, up in one.ancestors.items() if id in down)
    return min(common, default=(limits.ANCESTORS + 1, len(down)))
