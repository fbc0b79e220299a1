"""Finds the objects that an apply made, or may have made, and that its state does not hold."""

from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.state.contents import Contents
from groundplan.domain.state.objects import identity, instances
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.runs import replaced_objects
from groundplan.services.state.door import RESCUED, Door

# The attributes of each object, by address. One that is being replaced shares its address for a while.
Held = dict[str, list[dict[str, Json]]]


def unreported(platform: Platform, run: Run, known: list[Orphan]) -> list[Orphan]:
    """The rest of what was to be created. tofu does not wait for the platform to hear of an object."""
    planned = task_artifacts.planned_objects(platform, run.plan.task) if run.plan else []
    addresses = {each.address for each in known}
    return [
        Orphan(address=each.address, begun=False)
        for each in planned
        # A Kubernetes object is known by its name, so a retry cannot make a twin.
        if each.planned in ("add", "replace") and each.address not in addresses and each.plane != "kubernetes"
    ]


def outside_state(platform: Platform, run: Run, resource: Resource, made: list[Orphan]) -> list[Orphan]:
    """Of this run's objects, and of the resource's orphans that have an id, those that state lacks."""
    if not made:
        return []
    door = Door(platform, resource)
    state = door.read(RESCUED) or door.read()
    door.require_own(state)
    held = _held(state)
    before: Held | None = None
    if run.before and any(each.id is None and each.address in held for each in made):
        if run.before.state_version:
            earlier = door.read(run.before.state_version)
            before = None if earlier is None else _held(earlier)
        elif not (run.before.has_objects or resource.adopted):
            before = {}
    outside = [each for each in made if not _arrived(each, held.get(each.address, []), before)]
    # An earlier orphan's address may hold what a retry has made since, which is no predecessor.
    new = [each for each in outside if each.address in held and not (each.id and each in resource.orphans)]
    replaced_objects.note(platform, run, resource, [(each, identity(held[each.address][0])) for each in new])
    return outside


def _arrived(orphan: Orphan, objects: list[dict[str, Json]], before: Held | None) -> bool:
    if orphan.id:
        return any(orphan.id in (identity(each), *each.values()) for each in objects)
    if before is None:
        return False
    # What stands at the address may still be the object that this one was to replace.
    old = [identity(each) for each in before.get(orphan.address, [])]
    return any(identity(each) not in old for each in objects)


def _held(state: Contents | None) -> Held:
    """Refuses an encrypted state, which would otherwise seem to hold nothing."""
    held: Held = {}
    for each in instances(state.document() if state else {}):
        held.setdefault(each.address, []).append(each.attributes)
    return held
