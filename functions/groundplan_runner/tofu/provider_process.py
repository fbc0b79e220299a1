"""A provider that the runner starts as tofu would, so that tofu can attach to it."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from groundplan.adapters.tools.toolchain import command_user
from groundplan.domain.base.model import Json
from groundplan_runner.context import JobContext
from groundplan_runner.isolation import spared
from groundplan_runner.processes import Output, process_group

# What tofu tells every provider that it starts. The cookie is a constant of the protocol, and no secret.
_HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5,6",
}
_LISTENING = re.compile(r"1\|(?P<protocol>[56])\|unix\|(?P<socket>[^|]+)\|grpc\b")
# A provider writes all its logs unless it is told otherwise, and leaves the filtering to tofu.
_LOGS = ("SDK", "SDK_PROTO", "SDK_FRAMEWORK", "SDK_MUX", "SDK_HELPER_SCHEMA")
_START_SECONDS = 60
_STACK_TRACE_LINES = 100


class ProviderProcess:
    def __init__(self, job: JobContext, program: Path) -> None:
        self._job = job
        self._program = program
        self._process: subprocess.Popen[bytes] | None = None
        self._listening: re.Match[str] | None = None
        self._has_answered = threading.Event()
        self._stack_trace: list[str] = []

    @contextmanager
    def running(self, name: str, module: Path, env: Mapping[str, str]) -> Iterator[None]:
        """Raises OSError if it cannot start. Afterwards it and all that it has started are dead."""
        quiet = {f"TF_LOG_{log}": "off" for log in (*_LOGS, f"PROVIDER_{name.upper()}")}
        with ExitStack() as stack:
            stack.callback(self._tidy_up)
            reading, writing = os.pipe()
            stack.callback(Output(reading, self._read).finish)
            stack.callback(self._reap)
            try:
                group = stack.enter_context(process_group())
                self._process = subprocess.Popen(
                    [self._program],
                    cwd=module,
                    env={**env, **_HANDSHAKE, **quiet},
                    stdin=subprocess.DEVNULL,
                    stdout=writing,
                    stderr=writing,
                    process_group=group,
                    user=command_user(),
                )
            finally:
                os.close(writing)
            stack.enter_context(spared(group))
            stack.enter_context(spared(self._process.pid))
            yield

    @property
    def is_alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def attachment(self) -> Json:
        """Its entry in TF_REATTACH_PROVIDERS, once it listens. None if it never does."""
        give_up = time.monotonic() + _START_SECONDS
        while not self._has_answered.wait(0.1) and self.is_alive and time.monotonic() < give_up:
            self._job.check_cancelled()
        if not (self._process and self._listening):
            return None
        return {
            "Protocol": "grpc",
            "ProtocolVersion": int(self._listening["protocol"]),
            "Pid": self._process.pid,
            # This keeps tofu from ending the process.
            "Test": True,
            "Addr": {"Network": "unix", "String": self._listening["socket"]},
        }

    def _read(self, line: str) -> None:
        """Of all that it prints, tofu too would show only a crash."""
        if self._listening is None and (listening := _LISTENING.match(line)):
            self._listening = listening
            self._has_answered.set()
        elif line.startswith(("panic: ", "fatal error: ")) or 0 < len(self._stack_trace) < _STACK_TRACE_LINES:
            self._stack_trace.append(line)

    def _reap(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _tidy_up(self) -> None:
        if self._listening:
            Path(self._listening["socket"]).unlink(missing_ok=True)
        if self._stack_trace:
            self._job.log(
                f"Stack trace from the {self._program.name} plugin:\n\n{''.join(self._stack_trace)}"
            )
