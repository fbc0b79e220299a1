"""No resource may depend on itself, by any chain of parents and references."""

from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.records import Record
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.platform import Platform


def require_none(
    platform: Platform, caller: Caller, resource: Resource, depends_on: list[str], field: str = "parents"
) -> Record:
    """Refuses if making the resource depend on these would close a cycle.

    Two changes can each be harmless and close a cycle together. So the transaction that makes the change
    must both `rely_on` the returned record and `exclude_reliers` of it. The second of two then looks again.
    """
    turn = access.organization(platform)
    # For each resource that was reached, the one that depends on it.
    reached_from = dict.fromkeys(depends_on, resource.id)
    generation = list(reached_from)
    while generation and resource.id not in reached_from:
        found = platform.store.many(Resource, generation).values()
        generation = []
        for each in found:
            for id in (id for id in (*each.parents, *sorted(each.referred_ids)) if id not in reached_from):
                reached_from[id] = each.id
                generation.append(id)
    if resource.id not in reached_from:
        return turn
    cycle = [resource.id, reached_from[resource.id]]
    while cycle[-1] != resource.id:
        cycle.append(reached_from[cycle[-1]])
    lineages = access.lineages(platform, platform.store.many(Resource, cycle).values(), versions=False)
    steps = (lineages[id] for id in reversed(cycle))
    shown = " → ".join(each.path if each.role(caller) else "one that you may not read" for each in steps)
    raise Invalid.field(field, f"That would form a cycle, in which each depends on the next: {shown}.")
