"""Where an integration or a storage may be used: everywhere, or in one resource's subtree."""

from collections.abc import Iterable
from itertools import islice

from groundplan.domain.base.errors import Conflict, StaleRevision
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.resources.resource import Resource
from groundplan.services.platform import Platform


def around(resource: Resource) -> set[str]:
    return {ORGANIZATION, resource.id, *resource.ancestors}


def enclosing(platform: Platform, scope: str) -> set[str] | None:
    """A scope and all that contain it, or None when there is no such scope."""
    if scope == ORGANIZATION:
        return {ORGANIZATION}
    resource = platform.store.get(Resource, scope)
    return around(resource) if resource and not resource.deleted else None


def refuse_users(lead: str, users: Iterable[str], advice: str) -> None:
    if found := list(islice(users, 6)):
        names = ", ".join(found[:5]) + (" and more" if len(found) > 5 else "")
        raise Conflict(f"{lead}: {names}. {advice}", code="in_use")


def require_revision(what: str, revision: int, expected: int | None) -> None:
    if expected not in (None, revision):
        raise StaleRevision(f"The {what} has changed since you read it. Read it again.")
