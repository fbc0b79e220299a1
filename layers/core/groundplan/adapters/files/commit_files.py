"""The files of one commit, read from its git host."""

import gzip
import posixpath
import tarfile
import tempfile
import zlib
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from groundplan.adapters.files.manifests import FILE_BYTES
from groundplan.adapters.files.text import decode_text
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, TooLarge, Unavailable

if TYPE_CHECKING:
    from groundplan.adapters.git_hosts.base import Host, TreeEntry

# Each costs a request to the host.
MOST_FILES = 100
_FOLDER = "040000"


class CommitFiles:
    def __init__(self, host: "Host", commit: str) -> None:
        self._host = host
        self.commit = commit
        # By path, the hash of each file that has been asked for. Where these are equal, so is what was read.
        self.hashes: dict[str, str | None] = {}
        self._bytes_left = FILE_BYTES

    def _entry(self, path: Path) -> "TreeEntry | None":
        """Of anything but the root."""
        entry = None
        for name in _parts(path):
            if entry and entry.mode != _FOLDER:
                return None
            if (entry := self._host.tree(entry.sha if entry else self.commit).get(name)) is None:
                return None
        return entry

    def content_of(self, path: Path) -> object:
        """A value that is equal in two commits if all at or below the path is."""
        return self._entry(path) if _parts(path) else self._host.tree(self.commit)

    def names_in(self, path: Path) -> list[str] | None:
        if not _parts(path):
            return list(self._host.tree(self.commit))
        entry = self._entry(path)
        return list(self._host.tree(entry.sha)) if entry and entry.mode == _FOLDER else None

    def text_of(self, path: Path) -> str:
        entry, name = self._entry(path), "/".join(_parts(path))
        self.hashes[name] = entry.sha if entry else None
        if entry is None:
            raise Invalid(f"The commit has no {name}.")
        if not entry.mode.startswith("100"):
            raise Invalid(f"{name} is not a plain file. Links and submodules are not followed.")
        self._bytes_left -= entry.size
        if self._bytes_left < 0 or len(self.hashes) > MOST_FILES:
            raise TooLarge(
                f"A connection reads at most {MOST_FILES} files, of {FILE_BYTES // limits.MB} MB in all."
            )
        return decode_text(self._host.blob(entry.sha), name)

    def archive(self, folder: Path = Path()) -> bytes:
        """That folder as the tar.gz file that an import takes. Nothing is unpacked here."""
        if self.names_in(folder) is None:
            raise Invalid(f"The commit has no folder {'/'.join(_parts(folder))}.")
        with tempfile.TemporaryFile() as download:
            self._host.download(self.commit, download)
            download.seek(0)
            try:
                with tarfile.open(fileobj=download, mode="r|gz") as whole:
                    return _repacked(whole, _parts(folder))
            except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
                raise Unavailable("The repository's archive was cut off, or is damaged.") from None


def _parts(path: Path) -> tuple[str, ...]:
    parts = PurePosixPath(posixpath.normpath(path.as_posix())).parts
    if parts[:1] in (("..",), ("/",), ("//",)):
        raise Invalid(f"{path.as_posix()} lies outside the repository.")
    return parts


def _repacked(whole: tarfile.TarFile, folder: tuple[str, ...]) -> bytes:
    """Without the host's folder at the top, whose name may change with each commit."""
    result, size = BytesIO(), 0
    with tarfile.open(fileobj=result, mode="w:gz", compresslevel=3) as packed:
        for count, member in enumerate(whole):
            size += member.size
            if size > limits.SOURCE_BYTES or count > limits.SOURCE_FILES:
                raise TooLarge(
                    f"The repository is over the limit of {limits.SOURCE_BYTES // limits.MB} MB and "
                    f"{limits.SOURCE_FILES:,} files."
                )
            parts = PurePosixPath(member.name).parts[1:]
            if parts[: len(folder)] == folder and len(parts) > len(folder):
                member.name = "/".join(parts[len(folder) :])
                member.pax_headers = {}
                packed.addfile(member, whole.extractfile(member) if member.isreg() else None)
    return result.getvalue()
