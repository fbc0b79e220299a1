"""The one door to a state file. import-linter lets no other service open one.

Every write takes tofu's own lock, checks that the file is the resource's, stores its event first, and
replaces only the very bytes that were read under the lock.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from groundplan.adapters.state_backends import DOWNLOAD_SECONDS, Lock, StateFile, StateVersion
from groundplan.adapters.state_backends.files import ATTACHMENT, is_locked
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Refusal, Unavailable
from groundplan.domain.base.ids import now
from groundplan.domain.events.event import FieldChange, resource_event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import DEFAULT_WORKSPACE
from groundplan.domain.runs.run import Run
from groundplan.domain.state.contents import Contents
from groundplan.domain.storages import Storage
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.storages import files, storages

__all__ = ["DOWNLOAD_SECONDS", "RESCUED", "Door", "LockedState", "look"]

# The version that an apply could not save, and that the platform could not put in place either.
RESCUED = "rescued"
_OWN_LOCK = "Groundplan"
# No function runs for longer, so an older lock of the platform's own has lost its holder.
_LONGEST_HELD = timedelta(seconds=150)


def look(platform: Platform, storage: Storage, path: str, workspace: str) -> Contents | None:
    """Reads a file that is no resource's yet. The caller has authorized that."""
    return _contents(files.open_state(platform, storage, path, workspace).read())


class Door:
    """To the resource's true state file, or to its file in another workspace.

    A write also stores the resource as it stands, since the resource numbers its events.
    """

    def __init__(
        self,
        platform: Platform,
        resource: Resource,
        workspace: str | None = None,
        actor: str = SYSTEM,
        run: Run | None = None,
    ) -> None:
        self._platform, self._resource, self._actor, self._run = platform, resource, actor, run
        self._workspace = workspace or resource.workspace
        storage, self._path = resource.state_place
        self._storage = storages.find(platform, storage)
        self._file = files.open_state(platform, self._storage, self._path, self._workspace)
        self.location = self._file.location

    def exists(self) -> bool:
        return self._file.exists()

    def read(self, version: str | None = None) -> Contents | None:
        """Whatever is there, unchecked. None if there is no such file or version."""
        if version == RESCUED:
            key = self._rescued_key
            return _contents(self._platform.artifacts.read(key) if key else None)
        return _contents(self._file.read(version))

    def require_own(self, state: Contents | None) -> None:
        """Refuses a file that is damaged, or that holds another state than the resource's."""
        if state is None or (state.lineage and state.lineage == self._resource.state_lineage):
            return
        if state.form == "unreadable":
            raise Conflict(
                f"{self.location} is damaged, or is not a state file. An admin can restore a version.",
                code="not_a_state",
            )
        if not self._resource.owns_state(state):
            raise Conflict(
                f"{self.location} holds a state that is not that of {self._resource.title}, and is left "
                "alone. Move it away; or, if it is the right one, an admin of the organization can accept "
                "it by restoring its current version.",
                code="foreign_state",
            )

    def versions(self, limit: int, after: str | None) -> list[StateVersion]:
        return self._file.versions(limit, after)

    def current_version(self) -> str | None:
        return self._file.current_version()

    def rescued_size(self) -> int | None:
        return self._platform.artifacts.size(self._rescued_key) if self._rescued_key else None

    def download_url(self, version: str | None) -> str | None:
        if version == RESCUED:
            key = self._rescued_key
            return self._platform.artifacts.get_url(key, ATTACHMENT) if key else None
        return self._file.download_url(version)

    def lock(self) -> Lock | None:
        return self._file.lock()

    def require_unlocked(self) -> None:
        if (lock := self._file.lock()) and not _is_abandoned(lock):
            raise is_locked(self.location, lock)

    def unlock(self, lock: Lock, reason: str | None) -> None:
        changes = {"lock": FieldChange(before={"id": lock.id, "who": lock.who})}
        with self.audited("resource.state_unlocked", changes, reason):
            self._file.unlock(lock)

    @contextmanager
    def locked(self, operation: str, repairing: bool = False) -> Iterator["LockedState"]:
        """Refuses a file that is locked or not the resource's, and a damaged one unless `repairing`."""
        self._outwait_own_lock()
        who = _OWN_LOCK if self._actor == SYSTEM else f"{self._actor} through {_OWN_LOCK}"
        with self._file.locked(who, operation):
            stored = self._file.read_tagged()
            current = _contents(stored.data if stored else None)
            if not (repairing and current and current.form == "unreadable"):
                self.require_own(current)
            yield LockedState(self, self._file, current, stored.tag if stored else None)

    def create_for_plan(self) -> None:
        """Where tofu would make a file at `init`, which a plan's credentials may not."""
        if (placeholder := self._file.placeholder(self._workspace == DEFAULT_WORKSPACE)) is not None:
            with self.locked("create") as state:
                if state.is_absent:
                    state.write(placeholder, "It was created empty, for the first plan.")

    def keep_copy(self, name: str) -> str | None:
        """For a storage without versions: copies the file to one beside it, and gives that one's address."""
        if (state := self.read()) is None:
            return None
        copy = files.open_state(self._platform, self._storage, f"{self._path}.before-{name}", self._workspace)
        if not copy.exists():
            changes = {"location": FieldChange(after=copy.location)}
            with self.audited("resource.state_written", changes, "A copy was kept before a repair."):
                copy.write(state.data, replacing=None)
        return copy.location

    @contextmanager
    def audited(self, type: EventType, changes: dict[str, FieldChange], reason: str | None) -> Iterator[None]:
        """The event comes before the change, so that no change lacks one. A failure then gets its own.

        Storing the resource also fails if anyone has changed it since it was read, as by starting a run.
        """
        store, resource = self._platform.store, self._resource
        store.save(
            resource, resource_event(resource, type, self._actor, changes, run=self._run, reason=reason)
        )
        try:
            yield
        except Refusal as refusal:
            # The caller may go on to store its own copy of the resource, so that one is used if it can be.
            self._note_failure(type, refusal.detail, [resource])
            raise

    def _outwait_own_lock(self) -> None:
        """A function may die while it holds the lock, and a runner may ask for its task twice at once."""
        lock = self._file.lock()
        if lock and _is_abandoned(lock):
            self.unlock(lock, "Groundplan took it, and was stopped before it could free it.")
        elif lock and lock.who == _OWN_LOCK:
            raise Unavailable(is_locked(self.location, lock).detail, code="state_locked")

    @retried
    def _note_failure(self, type: EventType, error: str, in_hand: list[Resource]) -> None:
        store = self._platform.store
        resource = in_hand.pop() if in_hand else store.must(Resource, self._resource.id)
        store.save(resource, resource_event(resource, type, self._actor, outcome="failure", error=error))

    @property
    def _rescued_key(self) -> str | None:
        task = self._resource.rescued_task
        return task_artifacts.rescued_state_key(task) if task else None


class LockedState:
    """Good for one write."""

    def __init__(self, door: Door, file: StateFile, current: Contents | None, tag: str | None) -> None:
        self._door, self._file, self._tag = door, file, tag
        self.current = current
        self.is_absent = tag is None

    def write(self, data: bytes, reason: str) -> None:
        changes = {"location": FieldChange(after=self._file.location)}
        with self._door.audited("resource.state_written", changes, reason):
            self._file.write(data, replacing=self._tag)

    def restore(self, earlier: Contents, version: str, reason: str | None) -> None:
        """Writes an earlier version as the newest."""
        changes = {"state_version": FieldChange(before=self._file.current_version(), after=version)}
        with self._door.audited("resource.state_restored", changes, reason):
            self._file.write(earlier.following(self.current), replacing=self._tag)


def _is_abandoned(lock: Lock) -> bool:
    is_own = lock.who == _OWN_LOCK or lock.who.endswith(f" through {_OWN_LOCK}")
    return bool(is_own and lock.created and lock.created.tzinfo and now() - lock.created > _LONGEST_HELD)


def _contents(data: bytes | None) -> Contents | None:
    """To tofu, a file of no bytes is no state."""
    return Contents(data) if data else None
