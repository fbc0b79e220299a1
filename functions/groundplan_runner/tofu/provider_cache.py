"""Providers kept in the artifact bucket, so that a job need not fetch them from their registries.

Every run may write to the cache, so none trusts it. An entry is used only if it has a hash that the version's
lock file names. Any other is replaced with what tofu then installs from the registry.
"""

import base64
import hashlib
import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from groundplan.adapters.files.text import decode_text
from groundplan.adapters.tools import toolchain
from groundplan.domain.base import limits
from groundplan.domain.base.ids import digest
from groundplan_runner import archives
from groundplan_runner.context import JobContext, TaskFailed

PROVIDER_BYTES = 2048 * limits.MB
_PART = r"[\w][\w.+-]*"
_LOCKED = re.compile(
    rf'^provider\s+"({_PART}/{_PART}/{_PART})"\s*\{{\s*version\s*=\s*"({_PART})"([^{{}}]*)\}}', re.MULTILINE
)


@dataclass(frozen=True)
class Locked:
    address: str
    version: str
    hashes: list[str]

    @property
    def place(self) -> str:
        processor = "arm64" if platform.machine() in ("aarch64", "arm64") else "amd64"
        return f".terraform/providers/{self.address}/{self.version}/{sys.platform}_{processor}"

    @property
    def artifact(self) -> str:
        return f"providers/{digest([self.place, self.hashes])}"


@contextmanager
def cached_providers(job: JobContext, module: Path, engine: Path) -> Iterator[None]:
    """Wraps an `init`: restores the cached providers before it, and caches the others after it."""
    wanted = [one for one in _locked(module) if not (module / one.place).exists()] if _is_on() else []
    missed = [one for one in wanted if not _restore(job, one, module / one.place, engine)]
    yield
    for one in missed:
        with suppress(TaskFailed, OSError), tempfile.TemporaryDirectory(dir=job.folder) as folder:
            archive = Path(folder, "provider.tar.gz")
            archives.pack((module / one.place).resolve(strict=True), archive, max_bytes=PROVIDER_BYTES)
            job.upload(one.artifact, archive)


def _is_on() -> bool:
    """Local mode has its mirror. Its tests turn the cache on."""
    has_mirror = os.environ.get("GROUNDPLAN_LOCAL") == "1" or toolchain.mirror_only()
    return not has_mirror or os.environ.get("GROUNDPLAN_PROVIDER_CACHE") == "1"


def _locked(module: Path) -> list[Locked]:
    lock = module / ".terraform.lock.hcl"
    entries = _LOCKED.findall(decode_text(lock.read_bytes(), lock.name) if lock.is_file() else "")
    found = (Locked(at, version, sorted(re.findall(r'"(h1:[^"]+)"', rest))) for at, version, rest in entries)
    return [one for one in found if one.hashes]


def _restore(job: JobContext, provider: Locked, target: Path, engine: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=job.folder) as folder:
        archive = Path(folder, "provider.tar.gz")
        unpacked = Path(folder, "unpacked")
        try:
            job.download(provider.artifact, archive)
        except TaskFailed:
            return False
        files: dict[str, Path] = {}
        with suppress(TaskFailed, OSError):
            archives.unpack(archive, unpacked, max_bytes=PROVIDER_BYTES)
            plain = (path for path in unpacked.rglob("*") if path.is_file() and not path.is_symlink())
            files = {path.relative_to(unpacked).as_posix(): path for path in plain}
        # A lock file also names the builds for other systems.
        if _hash(files) not in provider.hashes or _system(engine) not in map(_system, files.values()):
            job.log(f"The cached {provider.address} does not match the lock file, and is replaced.")
            return False
        # The hash covers neither folders, links nor modes, so none of those is taken over.
        for name, path in files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            path.chmod(0o755)
            shutil.move(path, target / name)
    job.log(f"Took {provider.address} {provider.version} from the cache.")
    return True


def _hash(files: dict[str, Path]) -> str:
    """A lock file's `h1:`. A line break in a name could pass one file off as two, so names are escaped."""
    lines = b"".join(
        f"{archives.sha256_of(files[name])}  ".encode() + os.fsencode(name.replace("\n", "\\n")) + b"\n"
        for name in sorted(files)
    )
    return "h1:" + base64.b64encode(hashlib.sha256(lines).digest()).decode()


def _system(program: Path) -> bytes:
    """The bytes of an ELF header that name the word size, whether it is for Linux, and the processor."""
    with program.open("rb") as file:
        header = file.read(20)
    return header[:6] + header[7:8].replace(b"\x03", b"\x00") + header[18:]
