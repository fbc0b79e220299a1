"""A local folder as the archive that an import takes, and back."""

import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from groundplan.client.errors import GroundplanError
from groundplan.domain.base import limits

# State, and the data of a local platform, hold secrets.
_LEFT_OUT = re.compile(
    r"\.git|\.terraform|\.groundplan|(?s:.*)\.tfstate(\.d|(\.\d+)?\.backup|\.lock\.info)?",
)


def pack(folder: Path, archive: IO[bytes]) -> None:
    """The limits are checked before a byte is read. Links are kept as links, never followed."""
    try:
        paths = _within_limits(folder)
        with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=3) as packed:
            for path in paths:
                packed.add(path, path.relative_to(folder).as_posix(), recursive=False, filter=_anonymous)
    except OSError as error:
        raise GroundplanError(
            f"Cannot read {error.filename or folder}: {error.strerror}.", "invalid"
        ) from None
    archive.flush()


def unpack(archive: IO[bytes], folder: Path) -> None:
    archive.seek(0)
    with tarfile.open(fileobj=archive) as packed:
        wanted = (each for each in packed if not any(map(_LEFT_OUT.fullmatch, Path(each.name).parts)))
        packed.extractall(folder, wanted, filter="data")


def _within_limits(folder: Path) -> list[Path]:
    paths, size = [], 0
    for entry in _entries(folder):
        paths.append(Path(entry.path))
        size += entry.stat().st_size if entry.is_file(follow_symlinks=False) else 0
        if size > limits.SOURCE_BYTES or len(paths) > limits.SOURCE_FILES:
            raise GroundplanError(
                f"{folder} is over the limit of {limits.SOURCE_BYTES // limits.MB} MB and "
                f"{limits.SOURCE_FILES:,} files. Leave out what the module does not need.",
                "too_large",
            )
    return paths


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    waiting = [str(folder)]
    while waiting:
        for entry in sorted(os.scandir(waiting.pop()), key=lambda entry: entry.name):
            if _LEFT_OUT.fullmatch(entry.name):
                continue
            if entry.is_dir(follow_symlinks=False):
                waiting.append(entry.path)
            if entry.is_symlink() or entry.is_dir() or entry.is_file():
                yield entry


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member
