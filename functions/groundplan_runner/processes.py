"""Ties a command's processes to the runner's life, and reads what they print."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from groundplan.adapters.tools.toolchain import command_user

TAIL_CHARACTERS = 16_000
LINE_CHARACTERS = 8 * 1024 * 1024


@contextmanager
def process_group() -> Iterator[int]:
    """A group that signals meant for the runner miss, and that dies with the runner, however that dies.

    Otherwise tofu could go on changing things after the platform has freed its lock.
    """
    command = ["/bin/sh", "-c", "read line; kill -s KILL 0"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env={}, process_group=0, user=command_user()
    ) as leader:
        try:
            yield leader.pid
        finally:
            # A module may have stopped the leader, which would then never end by itself.
            with suppress(OSError):
                os.killpg(leader.pid, signal.SIGKILL)


class Output:
    """Reads what a command prints, in a thread, and keeps its end."""

    def __init__(self, descriptor: int, on_line: Callable[[str], None] | None) -> None:
        self._tail: list[str] = []
        self._size = 0
        self._fault: Exception | None = None
        self._thread = threading.Thread(target=self._read, args=(descriptor, on_line), daemon=True)
        self._thread.start()

    @property
    def tail(self) -> str:
        return "".join(self._tail)

    def finish(self) -> None:
        # A daemon that a provisioner started may hold the pipe open for ever.
        self._thread.join(10)
        if self._fault:
            raise self._fault

    def _read(self, descriptor: int, on_line: Callable[[str], None] | None) -> None:
        with os.fdopen(descriptor, encoding="utf-8", errors="replace") as stream:
            while line := stream.readline(LINE_CHARACTERS):
                # Whole lines only: half a secret would not be recognised.
                self._tail.append(line)
                self._size += len(line)
                while self._size > TAIL_CHARACTERS and len(self._tail) > 1:
                    self._size -= len(self._tail.pop(0))
                try:
                    if on_line:
                        on_line(line)
                except Exception as fault:
                    # Reading must go on: a closed pipe would kill tofu in the middle of an apply.
                    self._fault = fault
