"""Sources as tar.gz files: the same content always gives the same bytes, and nothing unpacks outside."""

import gzip
import hashlib
import os
import shutil
import stat
import tarfile
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePosixPath

from groundplan.domain.base import limits
from groundplan_runner.context import TaskFailed

# Glob patterns for a path from the folder's root, or a function of that path.
Exclude = Collection[str] | Callable[[PurePosixPath], bool]

# A source at the limit still has room for its remote modules.
FROZEN_BYTES = 4 * limits.SOURCE_BYTES
_ADVICE = "Leave out what the module does not need; for a git source, name its folders in `include`."
_LONGEST_HEADER = 64 * 1024


def pack(folder: Path, target: Path, exclude: Exclude = (), *, max_bytes: int | None = None) -> str:
    """Returns the archive's SHA-256. A pattern matches from the right, so `.git` matches at any depth."""
    paths = list(walk(folder, exclude))
    if max_bytes is not None:
        check_size(sum((folder / path).lstat().st_size for path in paths), len(paths), max_bytes)
    with (
        target.open("wb") as file,
        gzip.GzipFile(filename="", fileobj=file, mode="wb", compresslevel=3, mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for path in paths:
            _add(archive, folder / path, tarfile.TarInfo(str(path)))
    return sha256_of(target)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def walk(folder: Path, exclude: Exclude = ()) -> Iterator[PurePosixPath]:
    """Every path that `pack` would take, in its order. Links are not followed."""
    waiting = [PurePosixPath()]
    while waiting:
        parent = waiting.pop()
        for entry in sorted(os.scandir(folder / parent), key=lambda entry: entry.name):
            path = parent / entry.name
            if not (exclude(path) if callable(exclude) else any(map(path.match, exclude))):
                yield path
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(path)


def unpack(archive: Path, folder: Path, *, max_bytes: int = FROZEN_BYTES) -> None:
    """Keeps whether a file is executable, and links that stay inside. Raises TaskFailed for any other."""
    folder.mkdir(parents=True, exist_ok=True)
    root = folder.resolve()
    links: dict[Path, str] = {}
    size = 0
    try:
        with tarfile.open(archive, "r:*", tarinfo=_BoundedHeader) as opened:
            for count, member in enumerate(opened, 1):
                size += max(member.size, 0)
                check_size(size, count, max_bytes)
                path = _inside(root, member.name)
                if member.issym():
                    links[path] = member.linkname
                elif member.islnk():
                    original = _inside(root, member.linkname)
                    size += original.stat().st_size
                    check_size(size, count, max_bytes)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(original, path)
                else:
                    _extract(opened, member, path)
        _link(root, links)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, RecursionError, ValueError) as error:
        raise TaskFailed("The archive is damaged, or is not a tar.gz file.") from error
    except OSError as error:
        raise TaskFailed(f"The archive cannot be unpacked: {error.strerror}.") from error


def leads_outside(root: Path, link: Path) -> bool:
    """Also true of a link that leaves and comes back, since the folder will have another name elsewhere."""
    here = list(link.parent.relative_to(root).parts)
    ahead = [link.name]
    for _ in range(4096):
        if not ahead:
            return False
        step = ahead.pop()
        if step == "..":
            if not here:
                return True
            here.pop()
        elif (path := root.joinpath(*here, step)).is_symlink():
            if path.readlink().is_absolute():
                return True
            ahead.extend(reversed(path.readlink().parts))
        else:
            here.append(step)
    return True


class _BoundedHeader(tarfile.TarInfo):
    """tarfile reads a long name or an extended header into memory whole, before anyone sees its size."""

    def _proc_member(self, archive: tarfile.TarFile) -> object:
        # Despite its name, this is the hook that tarfile's source offers to subclasses.
        if not self.isreg() and self.size > _LONGEST_HEADER:
            raise ValueError("oversized header")
        return super()._proc_member(archive)  # type: ignore[misc]


def _add(archive: tarfile.TarFile, path: Path, member: tarfile.TarInfo) -> None:
    status = path.lstat()
    member.mode = 0o755
    if stat.S_ISLNK(status.st_mode):
        member.type = tarfile.SYMTYPE
        member.linkname = str(path.readlink())
        archive.addfile(member)
    elif stat.S_ISDIR(status.st_mode):
        member.type = tarfile.DIRTYPE
        archive.addfile(member)
    elif stat.S_ISREG(status.st_mode):
        member.size = status.st_size
        member.mode = _mode(status.st_mode)
        with path.open("rb") as file:
            archive.addfile(member, file)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    if member.isdir():
        path.mkdir(parents=True, exist_ok=True)
        return
    content = archive.extractfile(member) if member.isreg() else None
    if content is None:
        raise TaskFailed(f"{member.name!r} in the archive is not a file, a folder or a link.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
    path.chmod(_mode(member.mode))


def _link(root: Path, links: dict[Path, str]) -> None:
    """Links come last, so that no file is written through one, and are judged together, as they can chain."""
    made = []
    try:
        for path, target in links.items():
            _inside(root, str(path.relative_to(root))).parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(target)
            made.append(path)
        for path in made:
            if leads_outside(root, path):
                raise TaskFailed(f"The link {str(path.relative_to(root))!r} leads outside the source.")
    except BaseException:
        for path in made:
            path.unlink()
        raise


def _inside(root: Path, name: str) -> Path:
    path = root / name
    if name.startswith("/") or ".." in path.parts or Path(os.path.realpath(path)) != path:
        raise TaskFailed(f"{name!r} in the archive would be written outside its folder.")
    return path


def _mode(mode: int) -> int:
    return 0o755 if mode & stat.S_IXUSR else 0o644


def check_size(size: int, count: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise too_large(max_bytes)
    most = limits.SOURCE_FILES * max(1, max_bytes // limits.SOURCE_BYTES)
    if count > most:
        raise TaskFailed(f"The source has more files than the limit of {most:,}. {_ADVICE}")


def too_large(max_bytes: int) -> TaskFailed:
    return TaskFailed(f"The source is larger than the limit of {max_bytes // limits.MB} MB. {_ADVICE}")
