"""Kills what a runner has started, and spares the runner."""

import signal
from contextlib import suppress

import psutil

from support.failures import runner_pid


def kill_below_runner(platform, run, program, how=signal.SIGKILL):
    """Signals its processes whose names start with `program`, and gives how many."""
    struck = 0
    pid = runner_pid(platform, run)
    with suppress(psutil.NoSuchProcess):
        for process in psutil.Process(pid).children(recursive=True) if pid else []:
            with suppress(psutil.NoSuchProcess):
                if process.name().startswith(program):
                    process.send_signal(how)
                    struck += 1
    return struck
