"""Keeps a module's code from the runner, by running it as the user that GROUNDPLAN_MODULE_USER names.

The runner starts as root, which owns its files and `opa`, and gives root up for good before its first task.

- Its real user becomes RUNNER_UID, so a module can neither signal it nor read its memory or environment.
- Its effective user becomes the module's. It therefore opens files with the module's rights, and a link that
  a module plants leads nowhere that the module could not go itself.
- Its commands have the module's user alone, and whatever one leaves running is killed when it ends. Only
  a shared provider, which the runner itself has checked and started, lives on.
- Its saved user becomes CHECK_UID, as which checks run. A process without root may swap its three users, so
  the runner can act as each, while a command that it starts keeps only one.
"""

import os
import pwd
import shutil
import signal
import stat
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from groundplan.adapters.tools import toolchain

SETTING = "GROUNDPLAN_MODULE_USER"
# They need no account. They lie above the numbers that useradd gives out.
RUNNER_UID = 65533
CHECK_UID = 65532
STARTING_UID = os.getuid()

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_OPEN_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/run/lock")
_one_command = threading.Lock()
_spared: set[int] = set()


class NotIsolated(Exception):
    """Says why a module could reach the runner."""


def isolate() -> None:
    """Does nothing without the setting. After NotIsolated, the runner must start no command."""
    name = os.environ.get(SETTING)
    if not name:
        return
    if sys.platform != "linux" or os.getuid() != 0:
        raise NotIsolated(f"{SETTING} needs a runner that starts as root, on Linux.")
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        raise NotIsolated(f"{SETTING} names {name}, and there is no such user.") from None
    if user.pw_uid in (0, RUNNER_UID, CHECK_UID) or user.pw_gid == 0:
        raise NotIsolated(f"{SETTING} names {name}, who is not an unprivileged user.")
    try:
        _give_up_root(user)
        _verify(name)
    except OSError as error:
        raise NotIsolated(f"The runner cannot work as {name}: {error}") from None


@contextmanager
def as_runner() -> Iterator[None]:
    """For installing a program where no module can change it. Touch none of a task's files in here."""
    with _acting_as(RUNNER_UID):
        yield


@contextmanager
def as_check() -> Iterator[None]:
    """For a check's files and its command. A task's files are closed to both, and theirs to a module."""
    with _acting_as(CHECK_UID):
        yield


@contextmanager
def without_survivors() -> Iterator[None]:
    """Wraps a command. Nothing that it started is left to change what the runner reads next."""
    if toolchain.command_user() in (None, RUNNER_UID):
        if os.environ.get(SETTING):
            raise NotIsolated("A command must not run as the runner's own user.")
        yield
        return
    with _one_command:
        try:
            yield
        finally:
            _kill_descendants()


@contextmanager
def spared(pid: int) -> Iterator[None]:
    """Lets a child of the runner outlive commands, as long as it leaves no child of its own running."""
    _spared.add(pid)
    try:
        yield
    finally:
        _spared.discard(pid)


def stray_files() -> set[Path]:
    """What modules have left in the folders that everyone may write, for a later job's module to read.

    Without isolation nothing tells a module's files from others', and jobs share the machine anyway.
    """
    found = set()
    for folder in {*_OPEN_FOLDERS, tempfile.gettempdir()} if os.environ.get(SETTING) else ():
        for path in Path(folder).glob("*"):
            with suppress(OSError):
                # The runner's own folders are removed with their task or job.
                if path.lstat().st_uid in (os.geteuid(), CHECK_UID) and not path.name.startswith(
                    "groundplan-"
                ):
                    found.add(path)
    return found


def _give_up_root(user: pwd.struct_passwd) -> None:
    os.umask(0o022)
    home = tempfile.mkdtemp(prefix="groundplan-runner-")
    Path(home).chmod(0o755)
    os.chown(home, RUNNER_UID, 0)
    os.environ |= {"HOME": home, "USER": user.pw_name, "LOGNAME": user.pw_name}
    os.environ.setdefault("GROUNDPLAN_CACHE", home)
    # Otherwise a setuid program, such as sudo, could lead back to root.
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    # A process whose parent has ended becomes the runner's child, however it has detached itself.
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    os.setgroups([])
    os.setresgid(user.pw_gid, user.pw_gid, user.pw_gid)
    _act_as(user.pw_uid, {RUNNER_UID, user.pw_uid, CHECK_UID})


@contextmanager
def _acting_as(uid: int) -> Iterator[None]:
    before = toolchain.command_user()
    if before is None:
        yield
        return
    users = set(os.getresuid())
    _act_as(uid, users)
    try:
        yield
    finally:
        _act_as(before, users)


def _act_as(uid: int, users: set[int]) -> None:
    """The other two are kept as the real and the saved user, for the way back.

    Either of those could signal the runner, but only the effective user ever has a command running.
    """
    real = CHECK_UID if uid == RUNNER_UID else RUNNER_UID
    (saved,) = users - {real, uid}
    os.setresuid(real, uid, saved)
    # This hands /proc/self/mem and environ to root, so that the runner cannot be led to read them either.
    _prctl(_PR_SET_DUMPABLE, 0)


def _verify(name: str) -> None:
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join(one for one in folders if not _changeable(Path(one)))
    # tofu runs this Python for its AWS credentials.
    programs = [Path(sys.executable)]
    for program in ("tofu", "opa"):
        found = shutil.which(program)
        if not found:
            raise NotIsolated(f"{program} is in no folder on PATH that {name} can read and cannot change.")
        programs.append(Path(found))
    for path in programs:
        if not os.access(path, os.X_OK, effective_ids=True):
            raise NotIsolated(f"{name} cannot run {path}.")
    for path in (*programs, *map(Path, sys.path), toolchain.cache_folder()):
        if weak := _changeable(path):
            raise NotIsolated(f"{name} could change {weak}.")
    for path in Path(__file__).parents[1].rglob("*"):
        if _is_writable(path):
            raise NotIsolated(f"{name} could change {path}.")


def _changeable(path: Path) -> Path | None:
    """The file, or the folder above it, through which the module's user could replace or create `path`."""
    for spelling in (path.absolute(), Path(os.path.realpath(path))):
        below = None
        for step in (spelling, *spelling.parents):
            if _is_writable(step):
                # In a folder such as /tmp, only the owner of an entry can replace it.
                found = step.stat()
                is_shared = found.st_mode & stat.S_ISVTX and found.st_uid != os.geteuid()
                if not (is_shared and below and os.path.lexists(below)):
                    return step
            below = step
    return None


def _is_writable(path: Path) -> bool:
    try:
        # A check has the module's group, so its rights differ only for what it owns.
        return path.stat().st_uid in (os.geteuid(), CHECK_UID) or os.access(path, os.W_OK, effective_ids=True)
    except OSError:
        return False


def _kill_descendants() -> None:
    """Each round kills the runner's children, which makes their children the runner's.

    A child stays listed until it is waited for, so no chain of forks can slip between two looks.
    """
    if _spared and _children_of(_spared):
        _spared.clear()
    while survivors := _children_of({os.getpid()}) - _spared:
        for pid in survivors:
            os.kill(pid, signal.SIGKILL)
        for pid in survivors:
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)


def _children_of(parents: set[int]) -> set[int]:
    children = set()
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            # The program's name comes first, in brackets, and may hold anything.
            if int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1]) in parents:
                children.add(int(entry.name))
    return children


def _prctl(option: int, value: int) -> None:
    # Imported here because it would slow the start of a local job.
    import ctypes

    if ctypes.CDLL(None, use_errno=True).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))):
        raise OSError(ctypes.get_errno(), f"prctl({option}) failed")
