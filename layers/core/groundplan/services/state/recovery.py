"""What the platform itself does to a state file around a run."""

import json
from datetime import timedelta

from groundplan.adapters.state_backends import StateFile
from groundplan.adapters.state_backends.contents import contents
from groundplan.adapters.state_backends.files import is_locked
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.model import Json
from groundplan.domain.resources.resource import LeftLock, Resource
from groundplan.domain.resources.settings import DEFAULT_WORKSPACE
from groundplan.domain.runs.run import Run
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.storages import storages


def place(resource: Resource) -> tuple[str, str]:
    assert resource.storage and resource.storage_path, "A resource with runs has a storage."
    return resource.storage, resource.storage_path


def file_of(platform: Platform, resource: Resource, workspace: str | None = None) -> StateFile:
    return storages.state_file(platform, *place(resource), workspace or resource.workspace)


def keep_copy(platform: Platform, run: Run, resource: Resource) -> str | None:
    """For a storage without versions: copies the state to a file beside it, and gives that file's address."""
    if (state := file_of(platform, resource).read()) is None:
        return None
    storage, path = place(resource)
    copy = storages.state_file(platform, storage, f"{path}.before-{run.id}", resource.workspace)
    copy.write(state)
    return copy.location


def prepare(platform: Platform, resource: Resource, workspace: str) -> None:
    """Puts the true state where a plan in this workspace will look. The file that it came from is kept."""
    target = file_of(platform, resource, workspace)
    if workspace != resource.workspace:
        if (state := file_of(platform, resource).read()) is not None:
            target.write(state)
            return
        target.delete()
    # tofu would create it, and a plan's credentials cannot write.
    if workspace != DEFAULT_WORKSPACE:
        target.create_empty()


def put_in_order(platform: Platform, run: Run, resource: Resource) -> None:
    """Does what an earlier apply left undone. What a refusal interrupts stays noted for the next run."""
    if resource.left_lock:
        _free_own_lock(file_of(platform, resource), resource.left_lock)
        resource.left_lock = None
    if resource.rescued_task:
        _restore_rescued(platform, file_of(platform, resource), resource.rescued_task)
        run.restored.append(resource.rescued_task)
        resource.rescued_task = None


def _free_own_lock(file: StateFile, own: LeftLock) -> None:
    lock = file.lock()
    if lock and lock.who == own.who and lock.created and lock.created.tzinfo:
        # A service may cut the fraction off the time of a job's end.
        until = own.until if own.until.microsecond else own.until + timedelta(seconds=1)
        if own.since <= lock.created <= until:
            file.unlock(lock)


def _restore_rescued(platform: Platform, file: StateFile, task: str) -> None:
    """Writes the state that an apply could not save, unless the file has moved on since."""
    if (rescued := platform.artifacts.read(task_artifacts.rescued_state_key(task))) is None:
        return
    if lock := file.lock():
        raise is_locked(file.location, lock)
    if (current := file.read()) == rescued:
        return
    mine, theirs = parsed(rescued), parsed(current)
    foreign = theirs.get("resources") and theirs.get("lineage") != mine.get("lineage")
    if foreign or theirs.get("serial", 0) > mine.get("serial", 0):
        raise Conflict(
            "A state was rescued from an earlier apply, and the state file has changed since. "
            "An admin must restore the right version; the rescued one is named `rescued`.",
            code="state_diverged",
        )
    file.write(rescued)


def parsed(data: bytes | None) -> dict[str, Json]:
    if not data:
        return {}
    if contents(data) is None:
        raise Conflict("The state file is damaged. An admin can restore a version.", code="not_a_state")
    state: dict[str, Json] = json.loads(data)
    return state


def identity(attributes: dict[str, Json]) -> Json:
    """What tofu reports an object by."""
    tags = attributes["tags"] if isinstance(attributes.get("tags"), dict) else {}
    return attributes.get("id") or attributes.get("name") or tags.get("name") or tags.get("Name")


def address(block: dict[str, Json], instance: dict[str, Json]) -> str:
    key = instance.get("index_key")
    index = "" if key is None else f"[{json.dumps(key, ensure_ascii=False)}]"
    index = index.replace("${", "$${").replace("%{", "%%{")
    return ".".join(filter(None, (block.get("module"), block["type"], block["name"]))) + index
