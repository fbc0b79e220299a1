"""What every kind of state file can do."""

import json
import uuid
from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import datetime
from typing import NamedTuple, Protocol, Self

from pydantic import ValidationError

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, TooLarge
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Model

DOWNLOAD_SECONDS = 300
# A browser would otherwise show the state, secrets and all, in its tab.
ATTACHMENT = 'attachment; filename="terraform.tfstate"'
UNREADABLE = "unreadable"


class Lock(Model):
    id: str
    who: str = ""
    operation: str = ""
    created: datetime | None = None

    @classmethod
    def new(cls, who: str, operation: str) -> Self:
        return cls(id=str(uuid.uuid4()), who=who, operation=operation, created=now())

    @classmethod
    def parse(cls, data: bytes | str) -> Self:
        """A lock that cannot be read still locks, so it gets an id by which it can be forced."""
        try:
            info = json.loads(data)
            who, operation = str(info.get("Who", ""))[:300], str(info.get("Operation", ""))[:100]
            lock = cls(id=str(info["ID"])[:100] or UNREADABLE, who=who, operation=operation)
        except (ValueError, KeyError, AttributeError, RecursionError):
            return cls(id=UNREADABLE)
        try:
            return cls.model_validate({**lock.model_dump(), "created": info.get("Created")})
        except ValidationError:
            return lock

    def info(self) -> bytes:
        created = (self.created or now()).isoformat()
        return json.dumps(
            {"ID": self.id, "Operation": self.operation, "Who": self.who, "Created": created}
        ).encode()


class StateVersion(Model):
    id: str
    time: datetime
    size: int
    current: bool


class Tagged(NamedTuple):
    data: bytes
    # The service's own name for these very bytes: an ETag or a generation.
    tag: str


class StateFile(Protocol):
    """Every failure is a Refusal that names the file and the cause."""

    location: str

    def exists(self) -> bool: ...

    def read(self, version: str | None = None) -> bytes | None: ...

    def read_tagged(self) -> Tagged | None: ...

    def write(self, data: bytes, replacing: str | None) -> None:
        """Raises `state_changed` unless the file still has that tag, or with None is still absent."""

    def placeholder(self, default_workspace: bool) -> bytes | None:
        """What must be in the file for tofu to plan without writing, if anything."""

    def current_version(self) -> str | None:
        """None when there is no file, or its storage keeps no versions."""

    def versions(self, limit: int, after: str | None = None) -> list[StateVersion]:
        """Newest first, from the one that follows the version `after`."""

    def download_url(self, version: str | None = None) -> str | None:
        """An address that needs no credentials for DOWNLOAD_SECONDS. None when there is no such file."""

    def lock(self) -> Lock | None: ...

    def unlock(self, lock: Lock) -> None:
        """Does nothing if another lock has taken its place."""

    def locked(self, who: str, operation: str) -> AbstractContextManager[None]:
        """Holds the lock that tofu takes, or raises `state_locked`."""


def empty_state() -> bytes:
    state = {"version": 4, "terraform_version": "1.0.0", "serial": 0, "lineage": str(uuid.uuid4())}
    return json.dumps({**state, "outputs": {}, "resources": []}).encode()


def following(versions: Iterable[StateVersion], limit: int, after: str | None) -> list[StateVersion]:
    """For a service that lists the oldest first."""
    ordered = sorted(versions, key=lambda version: (version.time, version.id), reverse=True)
    ids = [version.id for version in ordered]
    start = 0 if after is None else ids.index(after) + 1 if after in ids else len(ids)
    return ordered[start : start + limit]


def check_size(location: str, size: int) -> None:
    if size > limits.STATE_BYTES:
        raise TooLarge(f"The state {location} is larger than {limits.STATE_BYTES // limits.MB} MB.")


def has_changed(location: str) -> Conflict:
    return Conflict(
        f"Somebody changed the state {location} without its lock, so it was not written. Try again.",
        code="state_changed",
    )


def is_locked(location: str, lock: Lock | None) -> Conflict:
    holder = f" by {lock.who or 'someone'} (lock {lock.id})" if lock else ""
    return Conflict(
        f"The state {location} is locked{holder}. Wait, or force an unlock if its holder is gone.",
        code="state_locked",
    )
