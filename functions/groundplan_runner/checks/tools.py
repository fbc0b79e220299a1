"""Installs a check's tools, with their packages kept in the artifact bucket as providers are.

Every run may write to that cache, so none trusts it. An entry is stored or used only if it has the SHA-256
that conda-forge's index gives the package. Any other is replaced with a new download.
"""

import hashlib
import shutil
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import IO

from groundplan.adapters.tools import pinned
from groundplan.domain.base.errors import Invalid, Unavailable
from groundplan.domain.checks.tools import Tool
from groundplan_runner.archives import sha256_of
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.isolation import as_runner
from groundplan_runner.tofu import provider_cache


@as_runner()
def install(tool: str, job: JobContext) -> Path:
    """The folder of the tool's programs, which neither a module nor a check can change."""
    cache = _BucketCache(job) if provider_cache.is_on() else None
    try:
        return pinned.fetch(Tool.parse(tool), cache, job.check_cancelled) / "bin"
    except (Invalid, Unavailable) as failure:
        raise TaskFailed(failure.detail) from None


class _BucketCache:
    def __init__(self, job: JobContext) -> None:
        self._job = job

    def restore(self, sha256: str, archive: Path) -> bool:
        try:
            self._job.download(_artifact(sha256), archive)
        except TaskFailed:
            return False
        if sha256_of(archive) != sha256:
            self._job.log(f"The cached {archive.name} does not match its hash, and is replaced.")
            return False
        self._job.log(f"Took {archive.name} from the cache.")
        return True

    def keep(self, sha256: str, archive: Path) -> None:
        # The open file outlasts its folder.
        self._job.late_uploads[_artifact(sha256)] = partial(_copy, archive.open("rb"), sha256)


def _artifact(sha256: str) -> str:
    return f"tools/{sha256}"


def _copy(archive: BufferedReader, sha256: str, target: IO[bytes]) -> bool:
    with archive:
        shutil.copyfileobj(archive, target)
        archive.seek(0)
        return hashlib.file_digest(archive, "sha256").hexdigest() == sha256
