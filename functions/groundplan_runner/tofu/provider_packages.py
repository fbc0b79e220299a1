"""The providers that a lock file names, and whether the files of one are those that it names."""

import base64
import hashlib
import os
import platform
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from groundplan.adapters.files.text import decode_text
from groundplan.domain.base.ids import digest
from groundplan_runner.archives import sha256_of

# By `_identity`. Reading the AWS provider takes a second, and a job asks before each of its commands.
_known_hashes: dict[tuple[int, ...], str] = {}
_PART = r"[\w][\w.+-]*"
_LOCKED = re.compile(
    rf'^provider\s+"({_PART}/{_PART}/{_PART})"\s*\{{\s*version\s*=\s*"({_PART})"([^{{}}]*)\}}', re.MULTILINE
)


@dataclass(frozen=True)
class Locked:
    address: str
    version: str
    # Those of the unpacked files. A lock file may have only the hashes of zip files, until an `init`.
    hashes: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]

    @property
    def build(self) -> str:
        """The path of this machine's build in a folder of providers, such as a mirror."""
        processor = "arm64" if platform.machine() in ("aarch64", "arm64") else "amd64"
        return f"{self.address}/{self.version}/{sys.platform}_{processor}"

    @property
    def place(self) -> str:
        """Where tofu installs it, within a module."""
        return f".terraform/providers/{self.build}"

    @property
    def artifact(self) -> str:
        return f"providers/{digest([self.place, self.hashes])}"


def locked_packages(module: Path) -> list[Locked]:
    lock = module / ".terraform.lock.hcl"
    entries = _LOCKED.findall(decode_text(lock.read_bytes(), lock.name) if lock.is_file() else "")
    return [
        Locked(address, version, tuple(sorted(re.findall(r'"(h1:[^"]+)"', rest))))
        for address, version, rest in entries
    ]


def verified_program(provider: Locked, module: Path) -> Path | None:
    """The provider's executable. None unless it is installed with exactly the files that are locked."""
    folder = module / provider.place
    try:
        files = plain_files(folder)
        if not provider.hashes or any(path.is_symlink() for path in folder.rglob("*")):
            return None
        if package_hash({name: _file_hash(path) for name, path in files.items()}) not in provider.hashes:
            return None
    except OSError:
        return None
    names = (name for name in sorted(files) if re.match(rf"terraform-provider-{provider.name}($|[_.])", name))
    return next((files[name] for name in names), None)


def plain_files(folder: Path) -> dict[str, Path]:
    plain = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): path for path in plain}


def package_hash(hashes: dict[str, str]) -> str:
    """A lock file's `h1:`. A line break in a name could pass one file off as two, so names are escaped."""
    lines = b"".join(
        f"{hashes[name]}  ".encode() + os.fsencode(name.replace("\n", "\\n")) + b"\n"
        for name in sorted(hashes)
    )
    return "h1:" + base64.b64encode(hashlib.sha256(lines).digest()).decode()


def remember_hash(path: Path, sha256: str) -> None:
    _known_hashes[_identity(path)] = sha256


def _file_hash(path: Path) -> str:
    identity = _identity(path)
    if identity not in _known_hashes:
        _known_hashes[identity] = sha256_of(path)
    return _known_hashes[identity]


def _identity(path: Path) -> tuple[int, ...]:
    """Every write changes a file's ctime, and no program can set that back."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
