"""Puts a state file in order after an apply that failed or lost its runner."""

from datetime import timedelta

from groundplan.domain.base.errors import Conflict
from groundplan.domain.resources.parts import LeftLock
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.state.contents import Contents
from groundplan.services.platform import Platform
from groundplan.services.state.door import RESCUED, Door


def put_in_order(platform: Platform, run: Run, resource: Resource) -> None:
    """Does what an earlier apply left undone. What a refusal interrupts stays noted for the next run."""
    if resource.left_lock:
        _free_own_lock(Door(platform, resource, run=run), resource.left_lock)
        resource.left_lock = None
    if task := resource.rescued_task:
        _restore_rescued(Door(platform, resource, run=run))
        run.restored.append(task)
        resource.rescued_task = None


def newest(door: Door) -> Contents | None:
    """The state as `put_in_order` would leave it. Nothing is written."""
    current = door.read()
    door.require_own(current)
    if (rescued := door.read(RESCUED)) is None:
        return current
    _require_not_overtaken(rescued, current)
    return rescued


def _free_own_lock(door: Door, own: LeftLock) -> None:
    lock = door.lock()
    if lock and lock.who == own.who and lock.created and lock.created.tzinfo:
        # A service may cut the fraction off the time of a job's end.
        until = own.until if own.until.microsecond else own.until + timedelta(seconds=1)
        if own.since <= lock.created <= until:
            door.unlock(lock, "An apply that has ended left it.")


def _restore_rescued(door: Door) -> None:
    """Writes the state that an apply could not save, unless the file has moved on since."""
    if (rescued := door.read(RESCUED)) is None:
        return
    with door.locked("rescue") as state:
        if state.current is None or state.current.data != rescued.data:
            _require_not_overtaken(rescued, state.current)
            state.write(rescued.data, "It is the state that an apply could not save.")


def _require_not_overtaken(rescued: Contents, current: Contents | None) -> None:
    is_foreign = current and not current.is_blank and current.lineage != rescued.lineage
    if is_foreign or (current and current.serial > rescued.serial) or rescued.form == "unreadable":
        raise Conflict(
            "A state was rescued from an earlier apply, and the state file has changed since. "
            "An admin must restore the right version; the rescued one is named `rescued`.",
            code="state_diverged",
        )
