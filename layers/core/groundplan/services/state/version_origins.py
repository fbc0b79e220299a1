"""The serial of each version of a state, and the run that wrote it. A storage's listing has neither."""

from contextlib import suppress
from itertools import takewhile

from groundplan.domain.base import limits
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Refusal
from groundplan.domain.graph.applied_objects import Apply
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services.platform import Platform
from groundplan.services.state import standing
from groundplan.services.state.door import Door
from groundplan.wire.state import StateVersionView

# Each version is read whole, so one page may take this much. The others get no serial.
_BYTES = 40 * limits.MB
_SECONDS = 8


def add_to(platform: Platform, resource: Resource, door: Door, versions: list[StateVersionView]) -> None:
    applies = _applies_since(platform, resource, versions)
    runs = platform.store.many(Run, {each.run for each in applies})
    for version in versions:
        version.run = next((each.run for each in applies if _wrote(each, runs.get(each.run), version)), None)
    # The oldest wins, since an apply that changes nothing leaves the bytes of the one before it.
    left_by = {each.state_fingerprint: each.run for each in applies}
    allowed = _BYTES
    for version in Deadline(_SECONDS).limit(versions):
        if version.size > allowed:
            continue
        allowed -= version.size
        # The list is how an admin gets away from a version that cannot be read.
        with suppress(Refusal):
            state = door.read(version.id)
            if state and state.form != "unreadable":
                version.serial = state.serial
                version.run = left_by.get(state.fingerprint, version.run)


def _applies_since(platform: Platform, resource: Resource, versions: list[StateVersionView]) -> list[Apply]:
    """Newest first, back to the oldest of the versions."""
    oldest = min((each.time for each in versions if each.time), default=None)
    if oldest is None:
        return []
    recent = takewhile(lambda each: each.ended_at >= oldest, standing.applies(platform, resource))
    return [each for each in recent if each.run]


def _wrote(apply: Apply, run: Run | None, version: StateVersionView) -> bool:
    """tofu also saves the state while it applies, and holds the lock all that time."""
    if run is None or version.time is None or not apply.plan_task:
        return False
    starts = [step.at for step in run.steps if step.status == "applying" and step.at <= apply.ended_at]
    return bool(starts) and starts[-1] <= version.time <= apply.ended_at
