"""What a subtree, or a template's resources, cost in all."""

from groundplan.domain.base import limits
from groundplan.domain.costs.cost import CostSum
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
    resources = []
    if root:
        top = access.lineage(platform, caller, paths.id_of(platform, caller, "root", root)).resource
        wanted.ancestor = top.id
        resources += [top] if cursor is None and template in (None, top.template) else []
    for _ in range(pages):
        page = lists.select(platform, caller, wanted, limits.PAGE, cursor)
        resources += (each.resource for each in page.items)
        if (cursor := page.next) is None:
            break
    for resource in (each for each in resources if each.holds_infrastructure):
        total.add(resource.template, resource.cost)
    total.next = cursor
    return total
