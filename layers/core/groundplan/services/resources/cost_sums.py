"""What a subtree, or a template's resources, cost in all."""

from groundplan.domain.base import limits
from groundplan.domain.costs.cost import CostSum, ResourceCost, dearest
from groundplan.domain.identity.principals import Caller
from groundplan.services import access, paths
from groundplan.services.platform import Platform
from groundplan.services.resources import lists
from groundplan.services.templates import templates
from groundplan.wire.resources import ResourceFilter


def of(
    platform: Platform,
    caller: Caller,
    root: str | None,
    template: str | None,
    cursor: str | None = None,
    pages: int = 10,
) -> CostSum:
    """Of that many pages of the resources that the caller may read. A subtree includes its root."""
    access.require_member(platform, caller)
    total, wanted = CostSum(), ResourceFilter(template=template and templates.find(platform, template).id)
    found = []
    if root:
        top = access.lineage(platform, caller, paths.id_of(platform, caller, "root", root))
        wanted.ancestor = top.resource.id
        found += [top] if cursor is None and template in (None, top.resource.template) else []
    for _ in range(pages):
        page = lists.select(platform, caller, wanted, limits.PAGE, cursor)
        found += page.items
        if (cursor := page.next) is None:
            break
    holding = [each for each in found if each.resource.holds_infrastructure]
    for each in holding:
        total.add(each.resource.template, each.resource.cost)
    total.dearest = dearest(
        ResourceCost(**dict(each.resource.cost), resource=each.resource.id, path=each.path)
        for each in holding
        if each.resource.cost
    )
    total.next = cursor
    return total
