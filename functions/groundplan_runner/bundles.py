"""A bundle is the working folder as a plan left it. Every apply starts from one, also in the plan's own job.

Unlike a source, it keeps every mode, time and link, wherever a link leads: the runner packed it, and the
approved digest covers it.
"""

import hashlib
import json
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

from groundplan.domain.base import limits
from groundplan.wire.jobs import ApplyTask, PlanTask, RunTask
from groundplan_runner.archives import sha256_of
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.working_folder import WorkingFolder

# The most that S3 takes in one request.
BUNDLE_BYTES = 5000 * limits.MB


class Bundle:
    """Keeps a plan's archive and providers in the job, so that an apply which follows downloads neither."""

    def __init__(self) -> None:
        self._kept = tempfile.TemporaryDirectory(prefix="groundplan-bundle-", ignore_cleanup_errors=True)
        self.archive = Path(self._kept.name, "bundle.tar.gz")
        self._providers = Path(self._kept.name, "providers")
        self.digest: str | None = None

    def pack(self, folder: WorkingFolder, task: PlanTask, job: JobContext) -> str:
        """Returns the plan's digest. Leaves out the providers and the task's credentials."""
        if folder.providers.is_dir():
            shutil.move(folder.providers, self._providers)

        def without_credentials(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
            # credential_process.py writes to FILE.PID, and then renames it.
            path = folder.root / re.sub(r"\.\d+$", "", member.name)
            return None if path in job.private_files else member

        # A plan that will never be applied needs only a digest.
        packed = folder.root if task.will_apply else folder.saved
        try:
            with tarfile.open(self.archive, "w:gz", compresslevel=3) as archive:
                archive.add(packed, ".", filter=without_credentials)
        except OSError as error:
            raise TaskFailed(f"The files that the plan left cannot be kept for the apply: {error}") from None
        if self.archive.stat().st_size > BUNDLE_BYTES:
            raise TaskFailed(
                f"The files that the plan left take more than {BUNDLE_BYTES // limits.MB:,} MB when packed, "
                "and cannot be kept for the apply. Build them outside the module."
            )
        self.digest = self._digest(task)
        return self.digest

    def unpack(self, folder: WorkingFolder, task: ApplyTask, job: JobContext) -> None:
        """Writes nothing unless the archive, the tags and the integrations are the approved ones."""
        planned_here = self.digest == task.digest
        if not planned_here:
            job.download("bundle", self.archive)
        if self._digest(task) != task.digest:
            raise TaskFailed(
                "The saved plan, its tags or its integrations are not the ones that were approved, "
                "so nothing was applied. Plan again."
            )
        with tarfile.open(self.archive, "r:gz") as archive:
            archive.extractall(folder.root, filter=_as_packed)
        if planned_here and self._providers.exists():
            shutil.move(self._providers, folder.providers)

    def close(self) -> None:
        self._kept.cleanup()

    def _digest(self, task: RunTask) -> str:
        """Plans that are waiting for approval have this digest, so what it covers must never change."""
        integrations = sorted(task.integrations)
        facts = [sha256_of(self.archive), task.resource, task.source_sha256, task.tags, integrations]
        return "sha256:" + hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _as_packed(member: tarfile.TarInfo, _: str) -> tarfile.TarInfo:
    """A bundle may record no times, and zip refuses a file from 1970. Such files get the present time."""
    if not member.mtime:
        return member.replace(mtime=None)  # type: ignore[arg-type]
    return member
