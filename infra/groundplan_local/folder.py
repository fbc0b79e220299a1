"""The data folder, which one platform at a time may use."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from groundplan.domain.base.formats import FOLDER, Format
from groundplan_local.errors import CannotStart

# The platform empties some of these folders, and a repository must not take in its token and keys.
_SIGNS_OF_OTHER_USE = (".git", "cloud", "jobs", "objects", "outbox", "work")


@contextmanager
def claimed(data: Path, format: Format[Path] = FOLDER) -> Iterator[None]:
    """Holds the folder. The system frees the lock when the process ends, however it ends."""
    try:
        foreign = (
            [] if (data / "format.json").exists() else [n for n in _SIGNS_OF_OTHER_USE if (data / n).exists()]
        )
        if foreign:
            raise CannotStart(
                f"{data} holds {foreign[0]}, which is not Groundplan's. Name an empty folder with --data."
            )
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (data / "lock").open("a+")
    except OSError as error:
        raise CannotStart(
            f"Cannot keep data in {data}: {error.strerror}. Name another with --data."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise CannotStart(
                f"Groundplan is already running on {data} (process {lock.read() or 'starting'}). "
                "Stop it, or name another folder with --data."
            ) from None
        lock.truncate(0)
        lock.write(str(os.getpid()))
        lock.flush()
        _upgrade(data, format)
        data.chmod(0o700)
        addresses = [data / "connection.json", data / "platform.json"]
        for stale in addresses:
            stale.unlink(missing_ok=True)
        try:
            yield
        finally:
            for address in addresses:
                address.unlink(missing_ok=True)


def _upgrade(data: Path, format: Format[Path]) -> None:
    marker = data / "format.json"
    if not marker.exists():
        write_private(marker, json.dumps({"format": format.current}).encode())
        return
    try:
        found = int(json.loads(marker.read_bytes())["format"])
    except (ValueError, KeyError, TypeError):
        raise CannotStart(f"{marker} is damaged. Restore it, or name another folder with --data.") from None
    if found > format.current:
        raise CannotStart(
            f"{data} was written by a newer Groundplan (format {found}; this one reads up to "
            f"{format.current}). Upgrade Groundplan, or name another folder with --data."
        )
    for reached in format.climb(data, found):
        write_private(marker, json.dumps({"format": reached}).encode())


def write_private(path: Path, content: bytes) -> None:
    """Readers see the whole file or none of it."""
    draft = path.with_name(f".{path.name}.draft")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
    draft.replace(path)
