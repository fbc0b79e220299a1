"""How many resources have each version of a template."""

from collections import Counter

from groundplan.domain.base import limits
from groundplan.domain.identity.principals import Caller
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.services.resources import lists
from groundplan.services.templates import templates
from groundplan.wire.batches import VersionUsage
from groundplan.wire.resources import ResourceFilter

_PAGES_COUNTED = 10


def usage(platform: Platform, caller: Caller, template: str, cursor: str | None = None) -> VersionUsage:
    """Counts up to 1,000 resources by the version that they have now, whatever a draft proposes."""
    access.require_member(platform, caller)
    wanted, counts = ResourceFilter(template=templates.find(platform, template).id), Counter[str]()
    for _ in range(_PAGES_COUNTED):
        page = lists.select(platform, caller, wanted, limits.PAGE, cursor)
        counts.update(filter(None, (each.resource.settings.version for each in page.items)))
        if (cursor := page.next) is None:
            break
    return VersionUsage(counts=counts, next=cursor)
