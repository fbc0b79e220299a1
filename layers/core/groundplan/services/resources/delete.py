"""Taking a resource off the platform. Its state file and its history stay."""

from typing import Literal

from groundplan.adapters.store import retried
from groundplan.domain.events.event import resource_event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import actions
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.services.resources import referrers, scope_guards, unfinished_moves


@retried
def delete(
    platform: Platform, caller: Caller, resource_id: str, action: Literal["delete", "release"] = "delete"
) -> None:
    """A release does so while the infrastructure still exists, and leaves it alone."""
    lineage = access.load(platform, resource_id)
    actions.require(lineage, caller, action)
    resource = lineage.resource
    scope_guards.require_may_delete(platform, caller, resource)
    unfinished_moves.require_none(platform, resource, action)
    referrers.require_none(platform, caller, resource, action)
    resource.delete()
    type: EventType = "resource.deleted" if action == "delete" else "resource.released"
    with platform.store.transaction() as transaction:
        transaction.put(resource, resource_event(resource, type, caller.name))
        transaction.exclude_reliers(resource)
        for id in resource.parents:
            lineage.resources[id].remove_child(resource.id)
            transaction.put(lineage.resources[id])
