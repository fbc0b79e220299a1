"""Starts and stops the demo's own platform."""

import fcntl
import itertools
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from groundplan.client.connection import user_folder
from groundplan.domain.base.errors import Unavailable
from groundplan_cli import output


class Platform(NamedTuple):
    data: Path
    url: str
    token: str
    cloud_url: str


@contextmanager
def running(folder: str = "demo") -> Iterator[Platform]:
    with _empty_folder(folder) as data, ExitStack() as held:
        log = data / "demo.log"
        host = subprocess.Popen(
            [sys.executable, "-P", "-m", "groundplan_cli.demo.host", str(data)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=held.enter_context(log.open("wb")),
            start_new_session=True,  # Ctrl-C reaches the demo alone, which then stops it in good order.
        )
        held.callback(_stop, host)
        assert host.stdout
        with output.busy("Starting the API, the state machine and a simulated AWS"):
            ready = b"ready\n" in host.stdout
        if not ready:
            host.wait()
            cause = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise Unavailable(f"The platform did not start. {cause}\nIts log is {log}.", code="cannot_start")
        connection = json.loads((data / "connection.json").read_bytes())
        yield Platform(data, connection["url"], connection["token"], connection["cloud_url"])


def _stop(host: "subprocess.Popen[bytes]") -> None:
    with output.busy("Stopping the platform"):
        host.communicate()


@contextmanager
def _empty_folder(name: str) -> Iterator[Path]:
    """The last demo's folder, emptied, unless another demo or `groundplan up` is using it."""
    for number in itertools.count(1):
        data = user_folder() / (name if number == 1 else f"{name}-{number}")
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (data / "demo.lock").open("a") as ours:
            try:
                fcntl.flock(ours, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _empty(data)
            except BlockingIOError:
                continue
            yield data
            return


def _empty(data: Path) -> None:
    with (data / "lock").open("a") as platforms:
        fcntl.flock(platforms, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for path in data.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif path.name not in ("lock", "demo.lock"):
                path.unlink()
