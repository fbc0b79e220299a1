"""Finds the objects that an apply made, or may have made, and that its state does not hold."""

from pydantic import TypeAdapter

from groundplan.domain.base import limits
from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import ManagedObject, Orphan
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import logs
from groundplan.services.platform import Platform
from groundplan.services.runs import predecessors, states

# The attributes of each object, by address. One that is being replaced shares its address for a while.
Held = dict[str, list[dict[str, Json]]]


def reported(platform: Platform, task: str) -> list[Orphan]:
    """All that the apply said it began or finished creating."""
    found: dict[str, Orphan] = {}
    for key, _ in platform.artifacts.keys(logs.task_key(task, "created/")):
        for each in TypeAdapter(list[Orphan]).validate_json(platform.artifacts.read(key) or b"[]"):
            if each.id or each.address not in found:
                found[each.address] = each
    return list(found.values())


def unreported(platform: Platform, run: Run, known: list[Orphan]) -> list[Orphan]:
    """The rest of what was to be created. tofu does not wait for the platform to hear of an object."""
    stored = run.plan and platform.artifacts.read(logs.task_key(run.plan.task, "planned-objects"))
    addresses = {each.address for each in known}
    return [
        Orphan(address=each.address, begun=False)
        for each in TypeAdapter(list[ManagedObject]).validate_json(stored or b"[]")
        # A Kubernetes object is known by its name, so a retry cannot make a twin.
        if each.planned in ("add", "replace") and each.address not in addresses and each.plane != "kubernetes"
    ]


def name(resource: Resource, orphans: list[Orphan]) -> None:
    """The surest come first, since a read shows only the start of the list."""
    known = {(each.address, each.id): each for each in resource.orphans}
    for orphan in orphans:
        known.setdefault((orphan.address, orphan.id), orphan).begun |= orphan.begun
    ordered = sorted(known.values(), key=lambda each: (each.id is None, not each.begun))
    resource.orphans = ordered[: limits.OBJECTS]


def outside_state(platform: Platform, run: Run, resource: Resource, made: list[Orphan]) -> list[Orphan]:
    """Of this run's objects, and of the resource's orphans that have an id, those that state lacks."""
    if not made:
        return []
    file, rescued = states.file_of(platform, resource), resource.rescued_task
    held = _held(platform.artifacts.read(states.rescued_key(rescued)) if rescued else file.read())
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
    predecessors.note(
        platform, run, resource, [(each, states.identity(held[each.address][0])) for each in new]
    )
    return outside


def _arrived(orphan: Orphan, objects: list[dict[str, Json]], before: Held | None) -> bool:
    if orphan.id:
        return any(orphan.id in (states.identity(each), *each.values()) for each in objects)
    if before is None:
        return False
    # What stands at the address may still be the object that this one was to replace.
    old = [states.identity(each) for each in before.get(orphan.address, [])]
    return any(states.identity(each) not in old for each in objects)


def _held(data: bytes | None) -> Held:
    held: Held = {}
    for block in states.parsed(data).get("resources") or []:
        for instance in block.get("instances") or [] if block["mode"] == "managed" else []:
            held.setdefault(states.address(block, instance), []).append(instance.get("attributes") or {})
    return held
