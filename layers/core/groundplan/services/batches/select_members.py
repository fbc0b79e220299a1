"""Which resources a batch takes in."""

from collections import deque
from itertools import chain, islice

from groundplan.adapters.store import Page
from groundplan.domain.base import limits
from groundplan.domain.batches.batch import Batch, Pass, wave_of
from groundplan.domain.batches.member import MEMBERS, STOPPED, SUCCEEDED, UNEXPLORED, Member, member_id
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import DESCENDANTS, REFERRERS
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.batches import start_member
from groundplan.services.platform import Platform
from groundplan.services.resources import lists
from groundplan.wire.resources import ResourceFilter

# A transaction holds 100 items. A member takes three, and in a destroy one more for each dependency.
_ITEMS = 96
_PAGE = _ITEMS // 3
# Each costs a query, and a preview is one request.
_MOST_PREVIEWED_SOURCES = 500


def candidates(
    platform: Platform, caller: Caller, batch: Batch, limit: int, cursor: str | None
) -> tuple[list[Lineage], str | None]:
    """One page of them, oldest first, and the next cursor. A cascade's first page starts with its root."""
    if batch.sample is not None:
        sample = (each for each in platform.store.many(Resource, batch.sample).values() if not each.deleted)
        found, following = list(access.lineages(platform, sample).values()), None
    elif batch.select:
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
    if walk.exploring:
        _explore(platform, batch, walk)
        return
    caller, limit = access.acting_as(platform, batch.requester, batch.limit), _PAGE - 1
    while True:
        found, following = candidates(platform, caller, batch, limit, walk.cursor)
        members = [_member(batch, each, batch.size + index) for index, each in enumerate(found)]
        items = sum(3 + len(member.precedes) for member in members)
        if items <= _ITEMS or limit == 1:
            break
        limit = max(min(limit - 1, limit * _ITEMS // items), 1)
    for member in members:
        member.unexplored = batch.follows_references and bool(
            platform.store.ids(REFERRERS.of(member.resource), 1)
        )
        batch.add(member)
    if following:
        batch.gathering = Pass(cursor=following)
    else:
        batch.gathering = Pass(exploring=True) if batch.follows_references else None
    platform.store.save(batch, *members)


def _explore(platform: Platform, batch: Batch, walk: Pass) -> None:
    """Takes in the next few outside the subtree that depend on a member. They are explored in turn."""
    if walk.member:
        explored = platform.store.must(Member, walk.member)
    elif unexplored := platform.store.first(Member, UNEXPLORED.of(batch.id)):
        explored = unexplored[0]
    else:
        batch.gathering = None
        platform.store.save(batch)
        return
    caller = access.acting_as(platform, batch.requester, batch.limit)
    resource = platform.store.must(Resource, explored.resource)
    found, following = _outside_dependants(platform, batch, resource, _PAGE - 1, walk.cursor)
    known = platform.store.many(Member, (member_id(batch.id, each.resource.id) for each in found))
    members = []
    for lineage in found:
        member = _member(batch, lineage, batch.size)
        if member.id not in known:
            member.rank = max(member.rank, explored.rank + 1)
            member.unexplored = not start_member.is_left_to_owners(batch, lineage, caller)
            batch.add(member)
            members.append(member)
    explored.unexplored = following is not None
    batch.gathering = Pass(exploring=True, cursor=following, member=explored.id if following else None)
    platform.store.save(batch, explored, *members)


def _outside_dependants(
    platform: Platform, batch: Batch, resource: Resource, limit: int, cursor: str | None
) -> tuple[list[Lineage], str | None]:
    listings = [REFERRERS.of(resource.id)]
    if batch.is_outside(resource):
        listings.append(DESCENDANTS.of(resource.id))

    def keep(resources: list[Resource]) -> dict[str, Lineage]:
        return access.lineages(
            platform, (each for each in resources if batch.is_outside(each) and _belongs(batch, each))
        )

    page = platform.store.select(Resource, listings, limit, cursor, keep)
    return page.items, page.next


def outside_candidates(platform: Platform, caller: Caller, batch: Batch) -> list[Lineage]:
    """For a preview, which stores nothing: the first that `_explore` would take in."""
    assert batch.root
    subtree = chain(
        [platform.store.must(Resource, batch.root)], platform.store.each(Resource, DESCENDANTS.of(batch.root))
    )
    waiting = deque(islice((each for each in subtree if each.outputs), _MOST_PREVIEWED_SOURCES))
    found: dict[str, Lineage] = {}
    while waiting and len(found) < limits.PAGE:
        for lineage in _outside_dependants(platform, batch, waiting.popleft(), limits.PAGE, None)[0]:
            is_new = found.setdefault(lineage.resource.id, lineage) is lineage
            if is_new and not start_member.is_left_to_owners(batch, lineage, caller):
                waiting.append(lineage.resource)
    return list(found.values())[: limits.PAGE]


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
        # All ancestors count, not only parents, so abstract levels need no member. The rank only saves
        # parking: a member that is taken before its turn waits for the one that comes first.
        needed = {each.id: each for each in (*lineage.ancestors, *lineage.sources) if not each.abstract}
        inside = [id for id, each in needed.items() if not batch.is_outside(each)]
        if batch.action == "destroy":
            member.precedes = inside
            member.rank = max(limits.ANCESTORS - len(inside), 0)
        else:
            # One outside the subtree may become a member too. If it does not, it holds nothing up.
            member.follows = list(needed)
            member.rank = len(inside)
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
