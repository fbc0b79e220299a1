"""What a resource's admin can do to its state file. Each download and each change is audited."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from groundplan.adapters.store import retried
from groundplan.adapters.store.pages import from_cursor, to_cursor
from groundplan.domain.base.errors import Conflict, NotFound, TooLarge
from groundplan.domain.base.ids import new_id, now
from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import FieldChange, resource_event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import Resource
from groundplan.domain.state.contents import Contents
from groundplan.services import access, known_secrets
from groundplan.services.platform import Platform
from groundplan.services.state import version_origins
from groundplan.services.state.door import DOWNLOAD_SECONDS, RESCUED, Door
from groundplan.wire.state import (
    DownloadRequest,
    RestoreRequest,
    StateDownload,
    StateLock,
    StateVersionView,
    StateView,
    UnlockRequest,
)


def read(platform: Platform, caller: Caller, resource_id: str) -> StateView:
    _, door = _open(platform, caller, resource_id, "look at its state")
    return _view(door)


def versions(
    platform: Platform, caller: Caller, resource_id: str, limit: int, cursor: str | None
) -> Items[StateVersionView]:
    resource, door = _open(platform, caller, resource_id, "list its state's versions")
    after = from_cursor(cursor)
    size = None if after else door.rescued_size()
    found = [] if size is None else [StateVersionView(id=RESCUED, time=None, size=size, current=False)]
    stored = door.versions(limit + 1, None if after in ("", RESCUED) else after)
    found += [StateVersionView(**version.model_dump()) for version in stored]
    version_origins.add_to(platform, resource, door, found[:limit])
    return Items(items=found[:limit], next=to_cursor(found[limit - 1].id) if len(found) > limit else None)


@retried
def download(platform: Platform, caller: Caller, resource_id: str, request: DownloadRequest) -> StateDownload:
    resource, door = _open(platform, caller, resource_id, "download its state")
    expires_at = now() + timedelta(seconds=DOWNLOAD_SECONDS)
    if not caller.has("admin"):
        with suppress(TooLarge):
            _require_right_to(caller, resource, door.read(request.version), "download")
    if (url := door.download_url(request.version)) is None:
        raise (
            _no_such_version(resource) if request.version else NotFound(f"{resource.title} has no state yet.")
        )
    changes = {"state_version": FieldChange(after=request.version)} if request.version else {}
    platform.store.save(resource, resource_event(resource, "resource.state_downloaded", caller.name, changes))
    return StateDownload(url=url, expires_at=expires_at)


@contextmanager
def restored(
    platform: Platform, caller: Caller, resource_id: str, request: RestoreRequest
) -> Iterator[Contents]:
    """Writes an earlier version as the newest, and holds the lock while the caller brings the rest in line.

    The write fails if a run has started. One that starts later cannot apply until the lock is free, and
    tofu then refuses a plan that was made from another serial.
    """
    resource, door = _open(platform, caller, resource_id, "restore its state")
    _require_no_run(resource, "restore")
    if (earlier := door.read(request.version)) is None:
        raise _no_such_version(resource)
    if earlier.form == "unreadable":
        raise Conflict("That version is not a state file. Choose another.", code="not_a_state")
    if earlier.objects == 0 and resource.protected and resource.has_objects:
        raise Conflict(
            f"That version holds no object, and {resource.title} is protected. Lift the protection first.",
            code="protected",
        )
    _require_right_to(caller, resource, earlier, "restore")
    if not resource.owns_state(earlier) and (current := door.read()) and current.lineage == earlier.lineage:
        # By this an admin of the organization accepts the state that is in the file.
        resource.state_lineage = earlier.lineage
    with door.locked("restore", repairing=True) as state:
        if state.current and door.current_version() is None:
            door.keep_copy(new_id("restore"))
        # Stored with the event, so that the resource cannot be deleted even if nothing after that is stored.
        resource.has_objects |= earlier.objects != 0
        state.restore(earlier, request.version, _masked(platform, resource, request.reason))
        yield earlier


@retried
def unlock(platform: Platform, caller: Caller, resource_id: str, request: UnlockRequest) -> StateView:
    """The commit fails if a run has started, and one that starts later takes a lock with another id."""
    resource, door = _open(platform, caller, resource_id, "unlock its state")
    _require_no_run(resource, "unlock")
    if (lock := door.lock()) is None:
        raise Conflict(f"The state of {resource.title} is not locked.", code="not_locked")
    if lock.id != request.lock_id:
        raise Conflict(
            f"The state has another lock, {lock.id}, held by {lock.who or 'someone'}. Look at it first.",
            code="other_lock",
        )
    if not caller.has("admin"):
        with suppress(TooLarge):
            _require_right_to(caller, resource, door.read(), "unlock")
    door.unlock(lock, _masked(platform, resource, request.reason))
    return _view(door)


def _open(platform: Platform, caller: Caller, resource_id: str, to: str) -> tuple[Resource, Door]:
    resource = access.lineage(platform, caller, resource_id, "admin", to).resource
    if resource.storage is None or resource.storage_path is None:
        raise Conflict(f"{resource.title} is abstract, so it has no state.", code="abstract")
    return resource, Door(platform, resource, actor=caller.name)


def _masked(platform: Platform, resource: Resource, reason: str | None) -> str | None:
    if not reason:
        return reason
    return known_secrets.around(platform, access.lineages(platform, [resource])[resource.id]).mask(reason)


def _require_right_to(caller: Caller, resource: Resource, state: Contents | None, verb: str) -> None:
    """Somebody else's state may lie at the resource's path, or among the versions of its file."""
    if state and state.form != "unreadable" and not resource.owns_state(state):
        caller.require("admin", f"{verb} a state that is not that of {resource.title}")


def _view(door: Door) -> StateView:
    lock = door.lock()
    return StateView(
        location=door.location, exists=door.exists(), lock=StateLock(**lock.model_dump()) if lock else None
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
