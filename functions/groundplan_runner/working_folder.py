"""The folder in which a run is planned and applied, and the bundle that carries it between two jobs."""

import fcntl
import hashlib
import json
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

from groundplan.domain.base import limits
from groundplan.wire.jobs import PlanTask, RunTask
from groundplan_runner import archives
from groundplan_runner.context import JobContext, TaskFailed

# The source, what a plan may build in it, and the saved plan with its two copies of the state.
BUNDLE_BYTES = 8 * limits.SOURCE_BYTES


class WorkingFolder:
    """Its path is the same for every run of a resource, since modules put absolute paths into plans."""

    def __init__(self, task: RunTask) -> None:
        # A scheduled check may run beside a run, and must not take its folder.
        checks_drift = isinstance(task, PlanTask) and task.mode == "drift"
        self._root, self._lock = _claim(task.resource + " drift" * checks_drift)
        self._work = self._root / "work"
        self._bundle = self._root / "bundle.tar.gz"
        self.source, self.saved = self._work / "source", self._work / "saved"
        # A module's folder, or a Spec's file.
        self.template = Path(os.path.normpath(self.source / task.path))
        self.module = self.template if task.template_kind == "module" else self._work / "compiled"
        # The digest of the plan that was made here, until it is applied.
        self.digest: str | None = None

    def open_source(self, task: RunTask, job: JobContext) -> None:
        archive = job.folder / "source.tar.gz"
        job.download("source", archive)
        if archives.sha256_of(archive) != task.source_sha256.removeprefix("sha256:"):
            raise TaskFailed("The stored source is not the one that was imported. Import the version again.")
        archives.unpack(archive, self.source, max_bytes=BUNDLE_BYTES)
        archive.unlink()
        what, is_there = ("file", Path.is_file) if task.template_kind == "spec" else ("folder", Path.is_dir)
        if not (is_there(self.template) and self.template.resolve().is_relative_to(self.source)):
            raise TaskFailed(f'The source has no {what} "{task.path}".')
        self.saved.mkdir()

    def seal(self, task: RunTask, *, whole: bool) -> tuple[str, Path]:
        """The digest and the bundle. A plan that will never be applied needs no copy of the source."""
        providers = PurePosixPath(self.module.resolve().relative_to(self._work), ".terraform/providers")
        folder = self._work if whole else self.saved
        digest = _digest(archives.pack(folder, self._bundle, lambda path: path == providers), task)
        self.digest = digest if whole else None
        return digest, self._bundle

    def open_bundle(self, task: RunTask, job: JobContext, digest: str) -> None:
        planned_here, self.digest = self.digest is not None, None
        if not planned_here:
            job.download("bundle", self._bundle)
        if _digest(archives.sha256_of(self._bundle), task) != digest:
            raise TaskFailed(
                "The saved plan, its tags or its integrations are not the ones that were approved, "
                "so nothing was applied. Plan again."
            )
        if not planned_here:
            archives.unpack(self._bundle, self._work, max_bytes=BUNDLE_BYTES)

    def close(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)
        os.close(self._lock)


def _digest(bundle_sha256: str, task: RunTask) -> str:
    facts = [bundle_sha256, task.resource, task.source_sha256, task.tags, sorted(task.integrations)]
    return "sha256:" + hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _claim(resource: str) -> tuple[Path, int]:
    name = hashlib.sha256(f"{os.getuid()} {resource}".encode()).hexdigest()[:16]
    # For where each job has a temporary folder of its own.
    shared = os.environ.get("GROUNDPLAN_WORK_FOLDER") or tempfile.gettempdir()
    root = Path(shared).resolve() / f"groundplan-run-{name}"
    lock = None
    with suppress(OSError):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        found = os.fstat(lock)
        private = found.st_uid == os.getuid() and stat.S_IMODE(found.st_mode) == 0o700
        if private and os.path.samestat(found, root.lstat()):
            # A killed runner leaves its files behind.
            if (root / "work").exists():
                shutil.rmtree(root / "work")
            return root, lock
    if lock is not None:
        os.close(lock)
    root = Path(tempfile.mkdtemp(prefix="groundplan-run-")).resolve()
    return root, os.open(root, os.O_RDONLY)
