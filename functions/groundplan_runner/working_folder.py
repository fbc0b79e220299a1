"""The folder in which a resource is planned and applied. It has the same path at every run of the resource.

Modules put absolute paths into plans and states, so another path would show as a change or fail an apply.
"""

import fcntl
import hashlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from groundplan.wire.jobs import RunTask
from groundplan_runner import archives
from groundplan_runner.context import JobContext, TaskFailed, unguarded
from groundplan_runner.isolation import STARTING_UID

WAITING = "Another run of this resource is using its working folder. Waiting for it."
# The ending of a folder in `saved` that holds a state of tofu's own, which any of its commands may write.
SCRATCH = ".scratch"
_RETRY_SECONDS = 0.1
# A provider opens a socket in TMPDIR, and a socket's whole path can have about 100 bytes.
_LONGEST_TMPDIR = 80


class WorkingFolder:
    """Everything under `root` travels from a plan to its apply, in the bundle."""

    def __init__(self, root: Path, task: RunTask) -> None:
        self.root = root
        self.source = root / "source"
        # What the runtimes keep for the apply, such as the saved plan.
        self.saved = root / "saved"
        self.home = root / "home"
        self.temporary = root / "tmp"
        # A module's folder, or a Spec's file.
        self.template = Path(os.path.normpath(self.source / task.path))
        self.module = self.template if task.template_kind == "module" else root / "compiled"
        self._saved_was_changed = False

    @property
    def providers(self) -> Path:
        return self.module.resolve() / ".terraform" / "providers"

    def open_source(self, task: RunTask, job: JobContext) -> None:
        archive = download_source(task, job)
        archives.unpack(archive, self.source)
        archive.unlink()
        is_spec = task.template_kind == "spec"
        is_there = self.template.is_file() if is_spec else self.template.is_dir()
        if not (is_there and self.template.resolve().is_relative_to(self.source)):
            raise TaskFailed(f'The source has no {"file" if is_spec else "folder"} "{task.path}".')
        self.saved.mkdir()

    @contextmanager
    def guard_saved(self, saves: Path | None) -> Iterator[None]:
        """Wraps a plan's command. What it slipped into `saved` would be applied without being shown."""
        before = self._saved_files(but=saves)
        yield
        if self._saved_files(but=saves) != before or (saves and saves.is_symlink()):
            self._saved_was_changed = True
        self.check_saved()

    def check_saved(self) -> None:
        """Also for the end of the plan, since some steps go on after a command of theirs has failed."""
        if self._saved_was_changed:
            raise TaskFailed(
                f"The module or one of its providers changed {self.saved}, where Groundplan keeps the plan. "
                "A module must write its files elsewhere."
            )

    def _saved_files(self, but: Path | None) -> dict[Path, str]:
        """By where each really is, so that a link in the place of a file or a folder is a difference."""
        paths = [self.saved, *self.saved.glob("*")]
        guarded = (path for path in paths if path != but and path.suffix != SCRATCH)
        return {path.parent.resolve() / path.name: _content(path) for path in guarded}


@contextmanager
def working_folder(task: RunTask, job: JobContext) -> Iterator[WorkingFolder]:
    """The resource's folder, empty, as the HOME and TMPDIR of the task's commands too. It is removed after.

    On AWS a machine does one job at a time. In local mode jobs share one, so a task waits here while another
    task of the resource runs. A job that waits for an approval holds no folder.
    """
    # Plans that are waiting for approval hold this path, so the way it is derived must never change.
    name = hashlib.sha256(f"{STARTING_UID} {task.resource}".encode()).hexdigest()[:16]
    parent = os.environ.get("GROUNDPLAN_WORK_FOLDER") or tempfile.gettempdir()
    locked = Path(parent).resolve() / f"groundplan-run-{name}"
    lock = _wait_for_lock(locked, job)
    try:
        folder = WorkingFolder(locked / "work", task)
        # A runner that was killed leaves its files behind.
        remove(folder.root)
        for path in (folder.root, folder.home, folder.temporary):
            path.mkdir(mode=0o700)
        job.home = folder.home
        # Only local mode can have so long a path, and there the machine's own folder outlasts the job.
        if fits_sockets(folder.temporary):
            job.temporary = folder.temporary
        yield folder
    finally:
        job.guard = unguarded
        remove(locked)
        os.close(lock)


def download_source(task: RunTask, job: JobContext) -> Path:
    archive = job.folder / "source.tar.gz"
    job.download("source", archive)
    if archives.sha256_of(archive) != task.source_sha256.removeprefix("sha256:"):
        raise TaskFailed("The stored source is not the one that was imported. Import the version again.")
    return archive


def fits_sockets(temporary: Path) -> bool:
    return len(os.fsencode(temporary)) <= _LONGEST_TMPDIR


def _content(path: Path) -> str:
    """A file's hash, or the letter by which `ls -l` shows any other kind of entry."""
    try:
        mode = path.lstat().st_mode
        return archives.sha256_of(path) if stat.S_ISREG(mode) else stat.filemode(mode)[0]
    except OSError:
        return "unreadable"


def _wait_for_lock(path: Path, job: JobContext) -> int:
    lock = _try_lock(path)
    if lock is None:
        job.log(WAITING)
    while lock is None:
        job.check_cancelled()
        time.sleep(_RETRY_SECONDS)
        lock = _try_lock(path)
    found = os.fstat(lock)
    if found.st_uid != os.geteuid() or stat.S_IMODE(found.st_mode) != 0o700:
        os.close(lock)
        raise TaskFailed(f"The working folder {path} exists, and is not private to the runner. Remove it.")
    return lock


def _try_lock(path: Path) -> int | None:
    """None if another task holds the folder, or removed it between these steps."""
    lock = None
    with suppress(BlockingIOError, FileNotFoundError):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(lock), path.lstat()):
            return lock
    if lock is not None:
        os.close(lock)
    return None


def remove(folder: Path) -> None:
    """Also removes folders that their owner may not write, such as Go's module cache."""
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                with suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
