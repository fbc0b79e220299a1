"""What a disabled principal leaves behind."""

from functools import cache

from groundplan.domain.base.paging import Items
from groundplan.domain.identity.principals import MEMBERS, Principal
from groundplan.domain.identity.roles import granted, group_subject, includes, principal_subject
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import GRANTED
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.wire.identity import Ownerless


def ownerless(platform: Platform, principal: Principal, limit: int, cursor: str | None) -> Items[Ownerless]:
    """Where it was granted `admin` or `owner`, and nobody else has as much short of the organization."""
    subjects = [
        principal_subject(principal.id),
        *map(group_subject, {*principal.groups, *principal.sign_in_groups}),
    ]

    @cache
    def is_someone_else(subject: str) -> bool:
        kind, _, name = subject.partition(":")
        people = (
            platform.store.each(Principal, MEMBERS.of(name))
            if kind == "group"
            else [platform.store.must(Principal, name)]
        )
        return any(
            each.id != principal.id and each.kind == "person" and subject in each.subjects for each in people
        )

    def left(lineage: Lineage) -> Ownerless | None:
        resource, role = lineage.resource, granted(lineage.resource.grants, subjects)
        if role is None or not includes(role, "admin"):
            return None
        grants = (grant for each in (resource, *lineage.ancestors) for grant in each.grants.items())
        if any(includes(held, role) and is_someone_else(subject) for subject, held in grants):
            return None
        return Ownerless(resource=resource.id, name=resource.name, template=resource.template, role=role)

    def keep(resources: list[Resource]) -> dict[str, Ownerless]:
        found = access.lineages(platform, resources, versions=False)
        return {id: shown for id, lineage in found.items() if (shown := left(lineage))}

    return platform.store.select(Resource, list(map(GRANTED.of, subjects)), limit, cursor, keep).show(
        lambda each: each
    )
