"""Until a moved subtree has followed, the lists of what is below its old and new ancestors are not true."""

from groundplan.domain.base.errors import Conflict
from groundplan.domain.resources.listings import MOVING_AT
from groundplan.domain.resources.resource import Resource
from groundplan.services.platform import Platform


def require_none(platform: Platform, resource: Resource, action: str) -> None:
    """For whatever relies on those lists. Call it before reading them."""
    if platform.store.first(Resource, MOVING_AT.of(resource.id)):
        raise Conflict(
            f"Cannot {action} {resource.title} yet: a subtree is still moving to it, from it or within it. "
            "Try again in a moment.",
            code="move_in_progress",
        )
