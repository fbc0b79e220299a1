"""Clears an orphan's address of the object that it replaced. tofu imports only into a free address."""

import json
import re
import secrets

from groundplan.adapters.state_backends.files import is_locked
from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.resources.resource import Predecessor, Resource
from groundplan.domain.runs.run import Run
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.state import recovery


def note(platform: Platform, run: Run, resource: Resource, in_the_way: list[tuple[Orphan, Json]]) -> None:
    """Each orphan comes with the identity of what the state holds at its address."""
    stored = (
        in_the_way
        and run.plan
        and platform.artifacts.read(task_artifacts.task_key(run.plan.task, "plan.json"))
    )
    changes = json.loads(stored or b"{}").get("resource_changes", [])
    actions = {each["address"]: each["change"]["actions"] for each in changes if not each.get("deposed")}
    for orphan, identity in in_the_way:
        gone = orphan.begun and actions.get(orphan.address) in (["delete", "create"], ["create"])
        resource.predecessors[orphan.address] = Predecessor(identity=identity, gone=gone)


def make_room(platform: Platform, resource: Resource) -> None:
    """One that may still exist gets another name, under which the plan proposes to destroy it."""
    importing = {orphan.address for orphan in resource.orphans if orphan.awaits_import}
    wanted = {address: each for address, each in resource.predecessors.items() if address in importing}
    file = recovery.file_of(platform, resource) if wanted else None
    if file is None or not recovery.parsed(data := file.read()):
        return
    # Fractions pass through as text, since a float could round them.
    mark = secrets.token_hex(16)
    state, changed = json.loads(data or b"", parse_float=lambda text: mark + text), False
    for block in [each for each in state["resources"] if each["mode"] == "managed"]:
        for instance in list(block["instances"]):
            old = wanted.get(recovery.address(block, instance))
            if old and old.identity == recovery.identity(instance.get("attributes") or {}):
                block["instances"].remove(instance)
                changed = True
                if not old.gone:
                    name = f"{block['name']}_replaced_{secrets.token_hex(4)}"
                    state["resources"].append({**block, "name": name, "instances": [instance]})
    if changed:
        if lock := file.lock():
            raise is_locked(file.location, lock)
        state["serial"] += 1
        state["resources"] = [block for block in state["resources"] if block["instances"]]
        file.write(re.sub(f'"{mark}([^"]+)"', r"\1", json.dumps(state, indent=2)).encode())
