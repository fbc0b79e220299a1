"""Runners are forked from a process that has imported their code, which saves each job a fifth of a second.

That process has one thread and nothing of the platform in its memory. It reads an order from each line of its
input, and prints a line when a runner has started and another when it has ended. It ends with its input, and
its runners go on without it.
"""

import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

_NICENESS = 10


class Forked(NamedTuple):
    pid: int
    # None if the process that forked it has ended first.
    exit_code: "Future[int | None]"


class Forks:
    """Not for use by two threads at once."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None
        self._started: SimpleQueue[Forked | None] = SimpleQueue()

    def start(self, environment: Mapping[str, str], folder: Path, output: Path) -> Forked:
        if self._process is None or self._process.poll() is not None:
            self._process, self._started = self._launch()
        assert self._process.stdin is not None
        order = {"environment": dict(environment), "folder": str(folder), "output": str(output)}
        self._process.stdin.write(json.dumps(order).encode() + b"\n")
        self._process.stdin.flush()
        if (forked := self._started.get()) is None:
            raise OSError(f"The process that forks runners ended with {self._process.wait()}.")
        return forked

    def close(self) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.close()
            self._process.wait()

    def _launch(self) -> "tuple[subprocess.Popen[bytes], SimpleQueue[Forked | None]]":
        self.close()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        started: SimpleQueue[Forked | None] = SimpleQueue()
        threading.Thread(target=_listen, args=(process, started), daemon=True).start()
        return process, started


def _listen(process: "subprocess.Popen[bytes]", started: "SimpleQueue[Forked | None]") -> None:
    assert process.stdout is not None
    living: dict[int, Future[int | None]] = {}
    with process.stdout as lines:
        for line in lines:
            pid, *code = map(int, line.split())
            if code:
                living.pop(pid).set_result(code[0])
            else:
                started.put(Forked(pid, living.setdefault(pid, Future())))
    started.put(None)
    for ending in living.values():
        ending.set_result(None)


def _say(*numbers: int) -> None:
    with suppress(BrokenPipeError):
        os.write(1, " ".join(map(str, numbers)).encode() + b"\n")


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            _say(ended[0], os.waitstatus_to_exitcode(ended[1]))


def _warm_up() -> None:
    gc.disable()
    # A runner that cannot be imported says so in its job's output.
    with suppress(Exception):
        import_module("groundplan_runner.job")
        for each in vars(import_module("groundplan.wire.jobs")).values():
            if isinstance(each, type) and hasattr(each, "model_rebuild"):
                each.model_rebuild()
    gc.freeze()
    gc.enable()


def _serve() -> Any:
    """Returns its order in a runner, and None in the process that forks them."""
    signal.signal(signal.SIGCHLD, _reap)
    while line := sys.stdin.buffer.readline():
        # A runner's start is announced before its end.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if pid := os.fork():
            _say(pid)
        else:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        if not pid:
            return json.loads(line)
    return None


def _become_runner(environment: dict[str, str], folder: str, output: str) -> None:
    os.setsid()
    # On AWS no job takes a core from the API. Here ten of them would leave it a tenth of the machine.
    os.nice(_NICENESS)
    with suppress(OSError):
        # Linux may share the processor out by session first, and each session has a niceness of its own.
        Path("/proc/self/autogroup").write_text(str(_NICENESS))
    with Path(os.devnull).open("rb") as nothing, Path(output).open("wb") as log:
        for number, file in enumerate((nothing, log, log)):
            os.dup2(file.fileno(), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    try:
        runpy.run_module("groundplan_runner", run_name="__main__")
    except SystemExit as ending:
        # Taking the interpreter apart would first copy every page that it shares.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(int(ending.code or 0))


if __name__ == "__main__":
    _warm_up()
    if order := _serve():
        _become_runner(**order)
