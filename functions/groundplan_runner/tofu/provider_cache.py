"""Providers kept in the artifact bucket, so that a job need not fetch them from their registries.

Every run may write to the cache, so none trusts it. An entry is stored or used only if it has a hash that the
version's lock file names. Any other is replaced with what tofu then installs from the registry.
"""

import hashlib
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

from groundplan.adapters.tools import toolchain
from groundplan.domain.base import limits
from groundplan_runner import archives
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.tofu.provider_packages import (
    Locked,
    locked_packages,
    package_hash,
    plain_files,
    remember_hash,
)

PROVIDER_BYTES = 2048 * limits.MB


@contextmanager
def cached_providers(job: JobContext, module: Path, engine: Path) -> Iterator[None]:
    """Wraps an `init`: restores the cached providers before it, and notes the others to be cached later."""
    locked = locked_packages(module) if is_on() else []
    wanted = [one for one in locked if one.hashes and not (module / one.place).exists()]
    missed = [one for one in wanted if not _restore(job, one, module / one.place, engine)]
    yield
    for one in missed:
        with suppress(OSError):
            # Open files outlast the working folder, and cost nothing to keep.
            installed = plain_files(module / one.place)
            files: dict[str, IO[bytes]] = {name: path.open("rb") for name, path in installed.items()}
            job.late_uploads[one.artifact] = partial(_pack, one, files)


def _pack(provider: Locked, files: dict[str, IO[bytes]], target: IO[bytes]) -> bool:
    """The module has run since the `init`, and may be running now. So it is the archive that is checked."""
    with ExitStack() as stack:
        for file in files.values():
            stack.enter_context(file)
        sizes = {name: os.fstat(file.fileno()).st_size for name, file in files.items()}
        if sum(sizes.values()) > PROVIDER_BYTES:
            return False
        with tarfile.open(fileobj=target, mode="w:gz", compresslevel=3) as archive:
            for name, file in files.items():
                member = tarfile.TarInfo(name)
                member.size = sizes[name]
                archive.addfile(member, file)
    target.seek(0)
    hashes = {}
    with tarfile.open(fileobj=target, mode="r:gz") as archive:
        for member in archive:
            content = cast(BufferedReader, archive.extractfile(member))
            hashes[member.name] = hashlib.file_digest(content, "sha256").hexdigest()
    return package_hash(hashes) in provider.hashes


def is_on() -> bool:
    """Local mode has its mirror. Its tests turn the cache on."""
    has_mirror = os.environ.get("GROUNDPLAN_LOCAL") == "1" or toolchain.mirror_only()
    return not has_mirror or os.environ.get("GROUNDPLAN_PROVIDER_CACHE") == "1"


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
            files = plain_files(unpacked)
        hashes = {name: archives.sha256_of(path) for name, path in files.items()}
        # A lock file also names the builds for other systems.
        if package_hash(hashes) not in provider.hashes or _system(engine) not in map(_system, files.values()):
            job.log(f"The cached {provider.address} does not match the lock file, and is replaced.")
            return False
        # The hash covers neither folders, links nor modes, so none of those is taken over.
        for name, path in files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            path.chmod(0o755)
            shutil.move(path, target / name)
            remember_hash(target / name, hashes[name])
    job.log(f"Took {provider.address} {provider.version} from the cache.")
    return True


def _system(program: Path) -> bytes:
    """The bytes of an ELF header that name the word size, whether it is for Linux, and the processor."""
    with program.open("rb") as file:
        header = file.read(20)
    return header[:6] + header[7:8].replace(b"\x03", b"\x00") + header[18:]
