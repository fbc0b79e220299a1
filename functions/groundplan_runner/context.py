"""What a task has to work with: a folder, a log, artifacts, commands, and a way to be stopped."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from groundplan.adapters.tools.toolchain import command_user
from groundplan.domain.base.model import Json
from groundplan_runner.api import Api, Refused
from groundplan_runner.heartbeat import Heartbeats
from groundplan_runner.isolation import without_survivors
from groundplan_runner.late_uploads import Packer
from groundplan_runner.masking import Secrets
from groundplan_runner.processes import Output, process_group

WARNINGS = 20
WARNING_CHARACTERS = 1000
# How long an interrupted command has to finish what it began, unless it is one that writes state.
GRACE_SECONDS = 20.0


class TaskFailed(Exception):
    """Its message is for a person, and is masked before it is sent."""

    def __init__(self, message: str, *, logged: bool = False) -> None:
        super().__init__(message)
        # True if the log already has the message.
        self.logged = logged


class Cancelled(Exception):
    """The task was asked to stop, or ran out of time."""


@dataclass(frozen=True)
class Finished:
    code: int
    # All of standard output, with `capture`.
    stdout: str
    # The end of whatever else the command printed. It is not masked.
    tail: str
    timed_out: bool = False


def unguarded(saves: Path | None) -> AbstractContextManager[None]:
    return nullcontext()


class JobContext:
    """Lasts for one task. `folder` is private and empty at the start."""

    def __init__(self, api: Api, task: str, folder: Path, secrets: Secrets | None = None) -> None:
        self.api = api
        self.task = task
        self.folder = folder
        # The HOME and TMPDIR of its commands. A run has both in its working folder.
        self.home = folder / "home"
        self.temporary: Path | None = None
        # The credentials and settings that the runner wrote into HOME, which no bundle may hold.
        self.private_files: set[Path] = set()
        # Wraps each command, and is told the file that the command is meant to write.
        self.guard: Callable[[Path | None], AbstractContextManager[None]] = unguarded
        # By artifact name, what is stored after the task has reported.
        self.late_uploads: dict[str, Packer] = {}
        self.secrets = secrets or Secrets()
        self.cancelled = False
        # Why the task stopped, when no person asked for that.
        self.stop_reason: str | None = None
        self.heartbeats = Heartbeats(api, task, folder, self.secrets, self.cancel)
        self._shielded = False

    def log(self, text: str) -> None:
        """Adds a line, or several."""
        self.heartbeats.log(text if text.endswith("\n") else text + "\n")

    def warn(self, warnings: list[str]) -> list[str]:
        """Logs them all. Returns them for a report: masked, and few and short enough to store."""
        for warning in warnings:
            self.log(f"Warning: {warning}")
        kept = [self.secrets.mask(warning)[:WARNING_CHARACTERS] for warning in warnings[:WARNINGS]]
        if len(warnings) > WARNINGS:
            kept.append(f"The log has {len(warnings) - WARNINGS:,} more warnings.")
        return kept

    def mask(self, secret: Json) -> None:
        self.secrets.add(secret)

    def download(self, name: str, path: Path) -> None:
        try:
            self.api.download(self.task, name, path, self.check_cancelled)
        except Refused as refusal:
            raise TaskFailed(f'Could not read the artifact "{name}" (HTTP {refusal.status}).') from None

    def upload(self, name: str, path: Path) -> None:
        self.upload_all({name: path})

    def upload_all(self, files: dict[str, Path]) -> None:
        try:
            self.api.upload(self.task, files)
        except Refused as refusal:
            raise TaskFailed(
                f"Could not store {', '.join(list(files)[:5])} (HTTP {refusal.status})."
            ) from None

    def cancel(self, reason: str | None = None) -> None:
        """Safe in a signal handler and from any thread. The first reason stands."""
        if not self.cancelled:
            self.stop_reason = reason
            self.cancelled = True

    def check_cancelled(self) -> None:
        if self.cancelled and not self._shielded:
            raise Cancelled

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """For the commands that must run even after a cancel."""
        before = self._shielded
        self._shielded = True
        try:
            yield
        finally:
            self._shielded = before

    def run(
        self,
        argv: Sequence[str | Path],
        cwd: Path,
        env: Mapping[str, str],
        *,
        capture: bool | Path = False,
        quiet: bool = False,
        on_line: Callable[[str], None] | None = None,
        timeout: float | None = None,
        writes_state: bool = False,
        saves: Path | None = None,
    ) -> Finished:
        """Runs a command, and returns whatever its exit code.

        Its output goes to the log; or to `on_line`; or, if `quiet`, only to `Finished.tail`. With `capture`,
        standard output goes to `Finished.stdout`, or to that file, instead. `saves` is the one file that it
        may write among those that a plan saves for its apply.

        A cancel sends one SIGINT, waits, and raises Cancelled. A command that `writes_state` is never
        killed, and its outcome is returned even then.
        """
        self.check_cancelled()
        if on_line is None and not quiet:
            on_line = self.heartbeats.log
        with ExitStack() as stack:
            stack.enter_context(self.guard(saves))
            captured: IO[bytes] | None = None
            if isinstance(capture, Path):
                capture.unlink(missing_ok=True)
                captured = stack.enter_context(capture.open("xb"))
            elif capture:
                captured = stack.enter_context(tempfile.TemporaryFile(dir=self.folder))
            reading, writing = os.pipe()
            output = Output(reading, on_line)
            with without_survivors(), process_group() as group:
                try:
                    process = subprocess.Popen(
                        argv,
                        cwd=cwd,
                        env=env,
                        stdin=subprocess.DEVNULL,
                        stdout=captured or writing,
                        stderr=writing,
                        process_group=group,
                        user=command_user(),
                    )
                except (OSError, ValueError) as error:
                    raise TaskFailed(f"Could not start {Path(argv[0]).name}: {error}") from None
                finally:
                    os.close(writing)
                timed_out = self._wait(process, timeout, writes_state)
            output.finish()
            if not writes_state:
                self.check_cancelled()
            stdout = ""
            if captured and capture is True:
                captured.seek(0)
                stdout = captured.read().decode(errors="replace")
            return Finished(process.returncode, stdout, output.tail, timed_out)

    def _wait(self, process: "subprocess.Popen[bytes]", timeout: float | None, writes_state: bool) -> bool:
        """Waits until the process has ended. Returns whether it was killed for its timeout."""
        # Popen.wait polls when it has a timeout, which would add up to 50 ms to every command.
        waiter = threading.Thread(target=process.wait, daemon=True)
        waiter.start()
        kill_at = time.monotonic() + timeout if timeout else None
        interrupted = False
        timed_out = False
        while waiter.is_alive():
            waiter.join(0.1)
            if self.cancelled and not self._shielded and not interrupted:
                # A second SIGINT would make tofu exit without saving state.
                interrupted = True
                process.send_signal(signal.SIGINT)
                if not writes_state:
                    kill_at = time.monotonic() + GRACE_SECONDS
            if kill_at and time.monotonic() > kill_at:
                timed_out = not interrupted
                kill_at = None
                process.kill()
        return timed_out
