"""From a cloud id or a URN to the resource, the team and the run behind it."""

from collections.abc import Iterable, Iterator
from itertools import islice

from groundplan.adapters.store import NEWEST_FIRST, Page
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.ids import digest
from groundplan.domain.base.paging import Items
from groundplan.domain.graph.applied_objects import UNINDEXED, Apply, HeldObject, Holders, cloud_key
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource, stack_claim
from groundplan.domain.runs.run import Run
from groundplan.services import access, known_secrets
from groundplan.services.graph.applied_objects import held
from groundplan.services.graph.queries import urn_of
from groundplan.services.platform import Platform
from groundplan.wire.graph import FoundObject

# The newest applies that the index has not caught up with are searched themselves.
_RECENT = 20
# A resource's name and the suffix that it may get.
_STACK_CHARACTERS = 140

Hit = tuple[Lineage, HeldObject]


def find(
    platform: Platform, caller: Caller, cloud_id: str | None, urn: str | None, limit: int, cursor: str | None
) -> Items[FoundObject]:
    """What the caller may not read is not found."""
    cloud_id = (cloud_id or "").strip()
    if bool(cloud_id) == bool(urn):
        raise Invalid.field("cloud_id", "Give a type or an id, or else either a cloud_id or a urn.")
    hits = _by_urn(platform, caller, urn) if urn else _by_cloud_id(platform, caller, cloud_id)
    return shown(platform, page_of(hits, limit, cursor))


def page_of(hits: Iterable[Hit], limit: int, cursor: str | None) -> Page[Hit]:
    """By resource, and then by address."""
    found = {
        f"{lineage.resource.id} {one.address[:150]} {digest(one.id)[:8]}": (lineage, one)
        for lineage, one in hits
        if one.run
    }
    return Page.of(found, limit, cursor)


def shown(platform: Platform, page: Page[Hit]) -> Items[FoundObject]:
    runs = platform.store.many(Run, (one.run for _, one in page.items))
    # A value may have become a secret since it went into an id.
    lineages = {lineage.resource.id: lineage for lineage, _ in page.items}
    secrets = {id: known_secrets.in_history(platform, each) for id, each in lineages.items()}

    def view(hit: Hit) -> FoundObject:
        found = _view(*hit, runs[hit[1].run])
        found.provider_id = secrets[found.resource].mask(found.provider_id)
        found.cloud_id = secrets[found.resource].mask(found.cloud_id)
        return found

    return page.show(view)


def _by_cloud_id(platform: Platform, caller: Caller, cloud_id: str) -> list[Hit]:
    return [hit for hit in candidates_for(platform, caller, cloud_id) if hit[1].has_cloud_id(cloud_id)]


def candidates_for(platform: Platform, caller: Caller, id: str) -> Iterator[Hit]:
    """All objects of the resources that may hold one with this id."""
    # The unindexed applies are read before the index, so one that is indexed in between is not missed.
    candidates = [one.resource for one in platform.store.first(Apply, UNINDEXED, _RECENT, NEWEST_FIRST)]
    if holders := platform.store.get(Holders, cloud_key(id)):
        candidates += holders.resources
    for lineage in _readable(platform, caller, candidates):
        yield from ((lineage, one) for one in held(platform, lineage.resource.objects_task))


def _by_urn(platform: Platform, caller: Caller, urn: str) -> list[Hit]:
    """A stack can hold colons, so each of them is tried as its end."""
    template, _, rest = urn.partition(":")
    ends = (end for end, character in enumerate(rest[: _STACK_CHARACTERS + 1]) if character == ":")
    claimants = (platform.store.claimant(stack_claim(template, rest[:end])) for end in ends)
    return [
        (lineage, one)
        for lineage in _readable(platform, caller, filter(None, claimants))
        for one in held(platform, lineage.resource.objects_task)
        if urn_of(lineage.resource, one.id) == urn
    ]


def _readable(platform: Platform, caller: Caller, ids: Iterable[str]) -> list[Lineage]:
    live = (one for one in platform.store.many(Resource, ids).values() if not one.deleted)
    return [one for one in access.lineages(platform, live).values() if one.role(caller)]


def _owners(lineage: Lineage) -> list[str]:
    """The subjects who own the resource, directly or through every one of its parents."""
    known: dict[str, set[str]] = {}

    def of(resource: Resource) -> set[str]:
        if resource.id not in known:
            above = [of(lineage.resources[id]) for id in resource.parents]
            own = {subject for subject, role in resource.grants.items() if role == "owner"}
            known[resource.id] = own | (set.intersection(*above) if above else set())
        return known[resource.id]

    return list(islice(sorted(of(lineage.resource)), 100))


def _view(lineage: Lineage, one: HeldObject, run: Run) -> FoundObject:
    resource = lineage.resource
    return FoundObject(
        **dict(one),
        urn=urn_of(resource, one.id),
        resource=resource.id,
        resource_name=resource.name,
        resource_path=lineage.path,
        template=resource.template,
        tags=(resource.used or run.snapshot).tags,
        labels=resource.settings.labels,
        owners=_owners(lineage),
        creator=resource.creator,
        requester=run.requester,
        run_at=run.created_at,
    )
