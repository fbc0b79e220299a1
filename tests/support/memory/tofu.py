"""What OpenTofu would do with the toy module: its plan, its apply, and its use of the state file."""

import json
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

from support import toy


class TofuFailed(Exception):
    pass


class Killed(Exception):
    """The process is gone, so nothing after this point is saved or unlocked."""


def parsed(data):
    return toy.State.parse(data) if data else toy.State("", 0, {}, {})


class Backend:
    LOCK_OWNER = "runner@memory"

    def __init__(self, buckets, backend):
        config = backend.config
        self._buckets, self._bucket = buckets, config["bucket"]
        self._is_default = backend.workspace == "default"
        prefix = (
            "" if self._is_default else f"{config.get('workspace_key_prefix', 'env:')}/{backend.workspace}/"
        )
        self._key = prefix + config["key"]

    def read(self):
        data = self._buckets.read(self._bucket, self._key)
        if data is None and not self._is_default:
            raise TofuFailed("The workspace does not exist.")
        return parsed(data)

    def write(self, objects, outputs):
        old = self.read()
        if not old.lineage or (old.objects, old.outputs) != (objects, outputs):
            new = toy.State(old.lineage or str(uuid.uuid4()), old.serial + 1, objects, outputs)
            self._buckets.put_object(self._bucket, self._key, new.encode())

    @contextmanager
    def locked(self):
        key = f"{self._key}.tflock"
        if self._buckets.read(self._bucket, key):
            raise TofuFailed("Error acquiring the state lock")
        lock = {"ID": str(uuid.uuid4()), "Who": self.LOCK_OWNER, "Created": datetime.now(UTC).isoformat()}
        self._buckets.put_object(self._bucket, key, json.dumps(lock).encode())
        try:
            yield
        except TofuFailed:
            self._buckets.delete_object(self._bucket, key)
            raise
        self._buckets.delete_object(self._bucket, key)


def plan(task, edition, state):
    """A saved plan, as JSON values."""
    destroys = task.mode == "destroy"
    wanted = {} if destroys else toy.objects_for(edition, task.variables)
    outputs = {} if destroys else toy.outputs_for(task.variables)
    imports = {each.address: each.id for each in task.orphans if each.address not in state.objects}
    held = state.objects | {address: toy.Object(id, None) for address, id in imports.items()}
    actions = {address: "destroy" for address in held if address not in wanted}
    for address, value in wanted.items():
        if address not in held:
            actions[address] = "add"
        elif held[address].tainted or address in task.repairs.replace:
            actions[address] = "replace"
        elif held[address].value != value:
            actions[address] = "replace" if address == toy.DISK else "change"
    changed_outputs = [
        name for name in state.outputs | outputs if state.outputs.get(name) != outputs.get(name)
    ]
    # Nothing but an apply ever changes a toy object.
    is_check = task.mode == "drift"
    return {
        "made_from": [state.lineage, state.serial],
        "imports": imports,
        "actions": {} if is_check else actions,
        "changed_outputs": [] if is_check else changed_outputs,
        "wanted": wanted,
        "outputs": outputs,
    }


def apply(saved, backend, existing, on_created, provisioner_fails):
    """`existing` is the set of ids in the cloud. `on_created` hears of an object before the state does."""
    state = backend.read()
    objects = state.objects | {address: toy.Object(id, None) for address, id in saved["imports"].items()}
    for address, action in saved["actions"].items():
        if action in ("destroy", "replace"):
            existing.discard(objects.pop(address).id)
    for address, value in saved["wanted"].items():
        if address in objects:
            objects[address] = objects[address]._replace(value=value)
            continue
        backend.write(dict(objects), state.outputs)
        fails = provisioner_fails and address == toy.DISK
        objects[address] = toy.Object(str(uuid.uuid4()), value, tainted=fails)
        existing.add(objects[address].id)
        on_created(address, objects[address].id)
        if fails:
            backend.write(objects, saved["outputs"])
            raise TofuFailed("local-exec provisioner error")
    backend.write(objects, saved["outputs"])
