"""What a newcomer waits for: `git clone` and `make demo`, with nothing cached."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from bench.figures import Figure, alternating

ROOT = Path(__file__).parents[2]
BASELINE = "07d5938"
PROVISIONED = re.compile(r"\bmain\b.* is provisioned")
STOP_SECONDS = 30


def _newcomer(home: Path) -> dict[str, str]:
    """An environment with empty caches, in which packages come from where this machine takes them."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    (home / "config").mkdir()
    for name in ("pip", "conda", "rattler"):
        if (settings / name).exists():
            (home / "config" / name).symlink_to(settings / name)
    (home / "tmp").mkdir()
    dropped = ("MAKE", "MFLAGS", "PYTHONPATH", "PYTHONPYCACHEPREFIX", "VIRTUAL_ENV", "GROUNDPLAN_CACHE")
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)} | {
        **{f"XDG_{kind.upper()}_HOME": str(home / kind) for kind in ("cache", "config", "data", "state")},
        "PIP_CACHE_DIR": str(home / "cache/pip"),
        "RATTLER_CACHE_DIR": str(home / "cache/rattler"),
        "TMPDIR": str(home / "tmp"),
        "PYTHONUNBUFFERED": "1",
    }


def _end(make: "subprocess.Popen[str]") -> None:
    """Interrupts the demo as Ctrl-C does, and kills what is left of all that it started."""
    if make.poll() is not None:
        return
    family = [parent := psutil.Process(make.pid), *parent.children(recursive=True)]
    os.killpg(make.pid, signal.SIGINT)
    try:
        make.communicate(timeout=STOP_SECONDS)
    except subprocess.TimeoutExpired:
        with suppress(psutil.NoSuchProcess):
            family += parent.children(recursive=True)
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(family, timeout=STOP_SECONDS)


def until_the_first_vpc(folder: Path, commit: str) -> float:
    with tempfile.TemporaryDirectory(dir=folder) as home:
        clone, environment = Path(home, "groundplan"), _newcomer(Path(home))
        started = time.perf_counter()
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", "--detach", commit], cwd=clone, check=True)
        with subprocess.Popen(
            ["make", "demo"],
            cwd=clone,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        ) as make:
            try:
                assert make.stdout
                printed = []
                for line in make.stdout:
                    printed.append(line)
                    if PROVISIONED.search(line):
                        return time.perf_counter() - started
                raise AssertionError("The demo provisioned no VPC:\n" + "".join(printed))
            finally:
                _end(make)


def fresh_clone(folder: Path) -> Iterator[Figure]:
    yield alternating(
        "A fresh clone with empty caches to the demo's first provisioned VPC",
        lambda: until_the_first_vpc(folder, "HEAD"),
        f"the same at commit {BASELINE}",
        lambda: until_the_first_vpc(folder, BASELINE),
        target=0.6,
    )
