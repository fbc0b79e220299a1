"""What a resource's admin can do to its state file. Each download and each change is audited."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from groundplan.adapters.state_backends import DOWNLOAD_SECONDS, StateFile
from groundplan.adapters.state_backends.contents import contents, with_serial
from groundplan.adapters.state_backends.files import ATTACHMENT
from groundplan.adapters.store import retried
from groundplan.adapters.store.pages import from_cursor, to_cursor
from groundplan.domain.base.errors import Conflict, NotFound, Refusal
from groundplan.domain.base.ids import now
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import FieldChange, resource_event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.storages import storages
from groundplan.wire.state import (
    DownloadRequest,
    RestoreRequest,
    StateDownload,
    StateLock,
    StateVersionView,
    StateView,
    UnlockRequest,
)

# The version that an apply could not save, and that the platform could not put in place either.
RESCUED = "rescued"


def read(platform: Platform, caller: Caller, resource_id: str) -> StateView:
    _, file = _open(platform, caller, resource_id, "look at its state")
    return _view(file)


def versions(
    platform: Platform, caller: Caller, resource_id: str, limit: int, cursor: str | None
) -> Items[StateVersionView]:
    resource, file = _open(platform, caller, resource_id, "list its state's versions")
    after, key = from_cursor(cursor), _rescued(resource, RESCUED)
    size = platform.artifacts.size(key) if key and not after else None
    found = [] if size is None else [StateVersionView(id=RESCUED, time=None, size=size, current=False)]
    stored = file.versions(limit + 1, None if after in ("", RESCUED) else after)
    found += [StateVersionView(**version.model_dump()) for version in stored]
    return Items(items=found[:limit], next=to_cursor(found[limit - 1].id) if len(found) > limit else None)


@retried
def download(platform: Platform, caller: Caller, resource_id: str, request: DownloadRequest) -> StateDownload:
    resource, file = _open(platform, caller, resource_id, "download its state")
    expires_at = now() + timedelta(seconds=DOWNLOAD_SECONDS)
    key = _rescued(resource, request.version)
    if (
        url := platform.artifacts.get_url(key, ATTACHMENT) if key else file.download_url(request.version)
    ) is None:
        raise (
            _no_such_version(resource) if request.version else NotFound(f"{resource.title} has no state yet.")
        )
    changes = {"state_version": FieldChange(after=request.version)} if request.version else {}
    platform.store.save(resource, resource_event(resource, "resource.state_downloaded", caller.name, changes))
    return StateDownload(url=url, expires_at=expires_at)


@retried
def restore(platform: Platform, caller: Caller, resource_id: str, request: RestoreRequest) -> StateView:
    """Writes an earlier version as the newest, so nothing is lost.

    The commit fails if a run has started. One that starts later cannot apply until the lock is free, and
    tofu then refuses a plan that was made from a lower serial.
    """
    resource, file = _open(platform, caller, resource_id, "restore its state")
    _require_no_run(resource, "restore")
    key = _rescued(resource, request.version)
    if (data := platform.artifacts.read(key) if key else file.read(request.version)) is None:
        raise _no_such_version(resource)
    if (earlier := contents(data)) is None:
        raise Conflict("That version is not a state file. Choose another.", code="not_a_state")
    type: EventType = "resource.state_restored"
    with file.locked(f"{caller.name} through Groundplan", "restore"):
        current = contents(file.read() or b"")
        serial = max(earlier.serial, current.serial if current else 0) + 1
        # Otherwise the resource could be deleted although its state names objects again.
        resource.has_objects = resource.has_objects or earlier.objects > 0
        changes = {"state_version": FieldChange(before=file.current_version(), after=request.version)}
        platform.store.save(
            resource, resource_event(resource, type, caller.name, changes, reason=request.reason)
        )
        with _failure_audited(platform, caller, resource, type):
            file.write(with_serial(data, serial))
    if resource.rescued_task:
        _settle_rescue(platform, resource.id, resource.rescued_task)
    return _view(file)


@retried
def unlock(platform: Platform, caller: Caller, resource_id: str, request: UnlockRequest) -> StateView:
    """The commit fails if a run has started, and one that starts later takes a lock with another id."""
    resource, file = _open(platform, caller, resource_id, "unlock its state")
    _require_no_run(resource, "unlock")
    if (lock := file.lock()) is None:
        raise Conflict(f"The state of {resource.title} is not locked.", code="not_locked")
    if lock.id != request.lock_id:
        raise Conflict(
            f"The state has another lock, {lock.id}, held by {lock.who or 'someone'}. Look at it first.",
            code="other_lock",
        )
    type: EventType = "resource.state_unlocked"
    changes = {"lock": FieldChange(before={"id": lock.id, "who": lock.who})}
    platform.store.save(resource, resource_event(resource, type, caller.name, changes, reason=request.reason))
    with _failure_audited(platform, caller, resource, type):
        file.unlock(lock)
    return _view(file)


def _open(platform: Platform, caller: Caller, resource_id: str, to: str) -> tuple[Resource, StateFile]:
    resource = access.lineage(platform, caller, resource_id, "admin", to).resource
    if resource.storage is None or resource.storage_path is None:
        raise Conflict(f"{resource.title} is abstract, so it has no state.", code="abstract")
    return resource, storages.state_file(
        platform, resource.storage, resource.storage_path, resource.workspace
    )


def _rescued(resource: Resource, version: str | None) -> str | None:
    return (
        task_artifacts.rescued_state_key(resource.rescued_task)
        if resource.rescued_task and version == RESCUED
        else None
    )


@retried
def _settle_rescue(platform: Platform, resource_id: str, task: str) -> None:
    """An admin has said which state is the true one. The rescued file stays in the artifact bucket."""
    resource = platform.store.must(Resource, resource_id)
    if resource.rescued_task == task:
        resource.rescued_task = None
        platform.store.save(resource)


def _view(file: StateFile) -> StateView:
    lock = file.lock()
    return StateView(
        location=file.location, exists=file.exists(), lock=StateLock(**lock.model_dump()) if lock else None
    )


def _no_such_version(resource: Resource) -> NotFound:
    return NotFound(f"The state of {resource.title} has no such version. List its versions.")


def _require_no_run(resource: Resource, verb: str) -> None:
    if run := resource.run:
        raise Conflict(
            f"Cannot {verb} the state of {resource.title}: its {run.action} run {run.id} has not ended. "
            "Wait for it, or cancel it.",
            code="run_in_progress",
        )


@contextmanager
def _failure_audited(
    platform: Platform, caller: Caller, resource: Resource, type: EventType
) -> Iterator[None]:
    """The event comes before the change, so that no change lacks one. A failure must then correct it."""

    @retried
    def correct(error: str) -> None:
        latest = platform.store.must(Resource, resource.id)
        platform.store.save(latest, resource_event(latest, type, caller.name, outcome="failure", error=error))

    try:
        yield
    except Refusal as refusal:
        correct(refusal.detail)
        raise
