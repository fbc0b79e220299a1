"""Finds the objects that an apply made, or may have made, and that its state does not hold."""

from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.runs import replaced_objects
from groundplan.services.state import recovery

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
    file, rescued = recovery.file_of(platform, resource), resource.rescued_task
    held = _held(
        platform.artifacts.read(task_artifacts.rescued_state_key(rescued)) if rescued else file.read()
    )
    before: Held | None = None
    if run.before and any(each.id is None and each.address in held for each in made):
        if run.before.state_version:
            earlier = file.read(run.before.state_version)
            before = None if earlier is None else _held(earlier)
        elif not (run.before.has_objects or resource.adopted):
            before = {}
    outside = [each for each in made if not _arrived(each, held.get(each.address, []), before)]
    # An earlier orphan's address may hold what a retry has made since, which is no predecessor.
    new = [each for each in outside if each.address in held and not (each.id and each in resource.orphans)]
    replaced_objects.note(
        platform, run, resource, [(each, recovery.identity(held[each.address][0])) for each in new]
    )
    return outside


def _arrived(orphan: Orphan, objects: list[dict[str, Json]], before: Held | None) -> bool:
    if orphan.id:
        return any(orphan.id in (recovery.identity(each), *each.values()) for each in objects)
    if before is None:
        return False
    # What stands at the address may still be the object that this one was to replace.
    old = [recovery.identity(each) for each in before.get(orphan.address, [])]
    return any(recovery.identity(each) not in old for each in objects)


def _held(data: bytes | None) -> Held:
    held: Held = {}
    for block in recovery.parsed(data).get("resources") or []:
        for instance in block.get("instances") or [] if block["mode"] == "managed" else []:
            held.setdefault(recovery.address(block, instance), []).append(instance.get("attributes") or {})
    return held
