"""Which resources a batch takes in."""

from groundplan.adapters.store import Page
from groundplan.domain.base import limits
from groundplan.domain.batches import MEMBERS, STOPPED, SUCCEEDED, Batch, Member, Pass, member_id, wave_of
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import DESCENDANTS, Resource
from groundplan.services import access
from groundplan.services.batches import start_member
from groundplan.services.platform import Platform
from groundplan.services.resources import lists
from groundplan.wire.resources import ResourceFilter

# A transaction holds 100 items. A member takes three, and in a destroy one more for each ancestor.
_ITEMS = 96
_PAGE = _ITEMS // 3


def candidates(
    platform: Platform, caller: Caller, batch: Batch, limit: int, cursor: str | None
) -> tuple[list[Lineage], str | None]:
    """One page of them, oldest first, and the next cursor. A cascade's first page starts with its root."""
    if batch.select:
        fields = batch.select.model_dump(exclude={"under"})
        wanted = ResourceFilter(**fields, ancestor=batch.select.under, state="provisioned")
        page: Page[Lineage] = lists.select(platform, caller, wanted, limit, cursor)
        found, following = page.items, page.next
    else:
        assert batch.root
        below = platform.store.page(Resource, DESCENDANTS.of(batch.root), limit, cursor)
        top = [] if cursor else [platform.store.must(Resource, batch.root)]
        found, following = list(access.lineages(platform, [*top, *below.items]).values()), below.next
    return [each for each in found if _belongs(batch, each.resource)], following


def _belongs(batch: Batch, resource: Resource) -> bool:
    # What was made later was in nobody's preview.
    if resource.abstract or resource.created_at > batch.created_at:
        return False
    return batch.kind != "upgrade" or not start_member.is_at(resource, batch.version)


def gather(platform: Platform, batch: Batch, walk: Pass) -> None:
    """Stores the next few members."""
    caller, limit = access.acting_as(platform, batch.requester), _PAGE - 1
    while True:
        found, following = candidates(platform, caller, batch, limit, walk.cursor)
        members = [_member(batch, each, batch.size + index) for index, each in enumerate(found)]
        items = sum(3 + len(member.precedes) for member in members)
        if items <= _ITEMS:
            break
        limit = max(min(limit - 1, limit * _ITEMS // items), 1)
    for member in members:
        batch.add(member)
    batch.gathering = Pass(cursor=following) if following else None
    platform.store.save(batch, *members)


def _member(batch: Batch, lineage: Lineage, position: int) -> Member:
    resource = lineage.resource
    member = Member(
        id=member_id(batch.id, resource.id),
        batch=batch.id,
        resource=resource.id,
        title=resource.title,
        rank=0,
    )
    if batch.kind == "upgrade":
        member.rank = wave_of(position, batch.wave_sizes)
    elif batch.kind == "cascade":
        # All ancestors count, not only parents, so abstract levels need no member. And since a resource has
        # more of them than any of its ancestors has, their number gives an order.
        above = [
            each.id
            for each in lineage.ancestors
            if not each.abstract and batch.root in (each.id, *each.ancestors)
        ]
        if batch.action == "destroy":
            member.precedes, member.rank = above, limits.ANCESTORS - len(above)
        else:
            member.follows, member.rank = above, len(above)
    return member


def reopen(platform: Platform, batch: Batch, walk: Pass) -> None:
    """Puts the next few members that a resume tries again back in the queue."""
    page = platform.store.page(Member, MEMBERS.of(batch.id), _PAGE, walk.cursor)
    statuses = (*STOPPED, *SUCCEEDED) if walk.everything else STOPPED
    members = [member for member in page.items if member.status in statuses]
    for member in members:
        batch.reopen(member)
    batch.reopening = Pass(cursor=page.next, everything=walk.everything) if page.next else None
    platform.store.save(batch, *members)
