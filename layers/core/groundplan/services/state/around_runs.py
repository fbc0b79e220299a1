"""What is done to a resource's state before a plan, and before and after an apply."""

from contextlib import suppress

from groundplan.domain.base.errors import Conflict, Refusal, TooLarge
from groundplan.domain.graph.applied_objects import Apply
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.state.contents import Contents
from groundplan.domain.state.objects import without_predecessors
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.state import recovery, standing
from groundplan.services.state.door import RESCUED, Door


def before_plan(platform: Platform, run: Run, resource: Resource) -> None:
    """Sees to it that the plan finds the resource's own, newest state, or refuses."""
    if not run.read_only:
        recovery.put_in_order(platform, run, resource)
    door = Door(platform, resource, run=run)
    try:
        state = recovery.newest(door)
    except TooLarge:
        # tofu can still read it, and a run is the only way to make it smaller.
        if run.snapshot.workspace != resource.workspace or run.is_unreviewed:
            raise
        return
    if resource.has_lost_state(state):
        raise Conflict(
            f"The state of {resource.title} is missing from {door.location}, so a run would take its "
            "objects for gone. An admin can restore a version, or release the resource.",
            code="state_missing",
        )
    if run.read_only:
        _prepare_to_read(platform, run, resource, state)
    else:
        _prepare_to_apply(platform, run, resource, door, state)


def _prepare_to_read(platform: Platform, run: Run, resource: Resource, state: Contents | None) -> None:
    """Writes no state. Where the storage lacks what the plan must see, the runner gets a copy."""
    is_moving = run.snapshot.workspace != resource.workspace
    if is_moving and not run.speculative:
        target = Door(platform, resource, run.snapshot.workspace)
        _require_replaceable(platform, resource, target, target.read(), state)
        target.require_unlocked()
    cleared = _with_room_for_orphans(resource, state)
    # Not every backend has credentials that can only read, so a pull request's code gets none.
    if state is None or is_moving or cleared or resource.rescued_task or run.is_unreviewed:
        data = cleared or (state.data if state else b"")
        platform.artifacts.write(task_artifacts.state_copy_key(run), data)
        run.plans_on_copy = True


def _prepare_to_apply(
    platform: Platform, run: Run, resource: Resource, door: Door, state: Contents | None
) -> None:
    resource.note_state(state)
    if _with_room_for_orphans(resource, state):
        with door.locked("make room") as locked:
            if cleared := _with_room_for_orphans(resource, locked.current):
                locked.write(cleared, "An orphan's address was cleared of the object that it replaced.")
    if run.snapshot.workspace != resource.workspace:
        _move(platform, resource, door, Door(platform, resource, run.snapshot.workspace, run=run))
    elif state is None:
        door.create_for_plan()


def _with_room_for_orphans(resource: Resource, state: Contents | None) -> bytes | None:
    importing = {orphan.address for orphan in resource.orphans if orphan.awaits_import}
    in_the_way = {address: each for address, each in resource.predecessors.items() if address in importing}
    if not in_the_way or state is None or state.form != "plain":
        return None
    return without_predecessors(state, in_the_way)


def _move(platform: Platform, resource: Resource, source: Door, target: Door) -> None:
    """Copies the bytes as they are. The source is kept, and stays the true state until the apply begins."""
    source.require_unlocked()
    state = source.read()
    source.require_own(state)
    # Asked before the lock too, so that somebody else's state is never locked.
    _require_replaceable(platform, resource, target, target.read(), state)
    if state is None:
        target.require_unlocked()
        target.create_for_plan()
        return
    with target.locked("move") as locked:
        _require_replaceable(platform, resource, target, locked.current, state)
        if locked.current is None or locked.current.data != state.data:
            locked.write(state.data, f"It was copied from {source.location}, for a move of the workspace.")


def _require_replaceable(
    platform: Platform, resource: Resource, target: Door, there: Contents | None, state: Contents | None
) -> None:
    """A move may replace only an empty state, or an earlier copy of the one that moves."""
    if there is None or there.is_blank:
        return
    if there.form == "unreadable" or state is None or there.lineage != state.lineage:
        what = "a state that is not this resource's"
    # The restore of an encrypted state lowers its serial, so a higher one may still be an earlier copy.
    elif there.serial > state.serial and not standing.apply_that_left(platform, resource, there):
        what = "a later version of this state"
    else:
        return
    raise Conflict(
        f"{target.location} holds {what}, and a move would overwrite it. Choose another workspace.",
        code="state_path_taken",
    )


def before_apply(platform: Platform, run: Run, resource: Resource) -> str | None:
    """Gives the version that the apply starts from, if it is needed. Call this before `begin_apply`."""
    door = Door(platform, resource, run.snapshot.workspace, run=run)
    if run.snapshot.workspace != resource.workspace:
        # tofu compares a saved plan only with the file that it was made from, which is the copy.
        source = Door(platform, resource)
        source.require_unlocked()
        state, copy = source.read(), door.read()
        if state and not (copy and copy.data == state.data):
            raise Conflict("The state has changed since it was copied for the move. Start a new run.")
    creates = run.plan and (run.plan.summary.add or run.plan.summary.replace)
    if not (run.repairs or (creates and (resource.has_objects or resource.adopted))):
        return None
    version = door.current_version()
    if run.repairs:
        run.state_version_before = version or door.keep_copy(run.id)
    return version


def after_apply(platform: Platform, resource: Resource, apply: Apply) -> None:
    """Notes which file the apply left, so that a restore of that version can bring back what went with it."""
    # The apply's result must be stored even if the storage does not answer.
    with suppress(Refusal):
        door = Door(platform, resource)
        state = door.read(RESCUED) or door.read()
        if state and state.form != "unreadable" and resource.owns_state(state):
            resource.state_lineage = state.lineage
            apply.state_fingerprint = state.fingerprint
            apply.left = resource.standing()
