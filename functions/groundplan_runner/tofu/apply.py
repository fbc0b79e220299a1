"""Applies a saved plan, and keeps track of what it makes, so that nothing is lost however it ends."""

import getpass
import os
import pwd
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from groundplan.domain.base import limits
from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import ManagedObject
from groundplan.domain.state.contents import Contents
from groundplan.wire.jobs import Applied, Report
from groundplan_runner.api import JobOver
from groundplan_runner.context import TaskFailed
from groundplan_runner.tofu.addresses import without_keys
from groundplan_runner.tofu.commands import Outcome, Tofu
from groundplan_runner.tofu.creations import Creations
from groundplan_runner.tofu.dependencies import Dependencies
from groundplan_runner.tofu.setup import LOCK_FILE
from groundplan_runner.tofu.state import State

LOCK_TIMEOUT = "-lock-timeout=5s"
ERRORED = "errored.tfstate"


class Applying:
    def __init__(self, tofu: Tofu, report: Report) -> None:
        self._tofu = tofu
        self._job = tofu.job
        self._report = report
        self._creations = Creations(self._job)
        self._failed: set[str] = set()
        self._deleted_blocks: set[str] = set()
        self.saved_late = False
        self.state: State | None = None
        self._job.heartbeats.lock_owner = _lock_owner()
        # The platform can release a dead job's state lock only if it knew the owner before tofu took it.
        self._job.heartbeats.send_now()

    def apply(self, saved: Path) -> Outcome:
        options = ["-json", "-input=false", LOCK_TIMEOUT]
        if any(self._tofu.input_lines) and self._tofu.applies_with_var_file:
            options.append(self._tofu.var_file)
        outcome = self._tofu.stream("apply", *options, str(saved), on_event=self._follow, writes_state=True)
        self._creations.settle(outcome)
        if not outcome.code or (self._tofu.module / ERRORED).exists():
            self._report.untouched = False
        return outcome

    def forget(self, addresses: list[str]) -> Outcome:
        with self._job.shielded():
            done = self._tofu.quietly("state rm", LOCK_TIMEOUT, *addresses, writes_state=True)
        self._job.log(done.tail)
        return Outcome(done.code, text=done.tail)

    def record(self, objects: list[ManagedObject]) -> None:
        """Reports the state's objects and outputs, and as an orphan whatever was created but is not in it."""
        with self._job.shielded():
            content = self._rescue() or self._pull()
        if Contents(content).form == "opaque":
            raise TaskFailed(
                "The state that could not be saved is encrypted, so its objects cannot be listed."
            )
        state = State(content, self._job.secrets)
        self.state = state
        dependencies = Dependencies(self._tofu.module)
        objects += state.objects(self._failed, dependencies)
        applied = self._report.applied or Applied()
        self._report.applied = applied
        applied.orphans += self._creations.outside(state)
        applied.outputs = state.outputs()
        applied.outputs_of_deleted = [
            name for name in applied.outputs if self._deleted_blocks & dependencies.blocks_of_output(name)
        ]
        if len(content) > limits.STATE_BYTES:
            limit = limits.STATE_BYTES // limits.MB
            raise TaskFailed(
                f"The state was saved, but is larger than the limit of {limit} MB. Split the module."
            )

    def _follow(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "apply_start" and event["hook"].get("action") == "delete":
            self._deleted_blocks.add(without_keys(event["hook"]["resource"]["addr"]))
        if kind in ("planned_change", "change_summary") or "hook" in event:
            self._report.untouched = False
        if kind == "apply_errored":
            self._failed.add(event["hook"]["resource"]["addr"])
        self._creations.follow(event)

    def _rescue(self) -> bytes | None:
        """Pushes a state that tofu failed to save. If that fails too, hands it over and returns it."""
        errored = self._tofu.module / ERRORED
        if not errored.is_file():
            return None
        self._job.log("The state could not be saved. Trying again.")
        if not self._tofu.quietly("state push", LOCK_TIMEOUT, ERRORED, writes_state=True).code:
            self._job.log("The state is saved.")
            self.saved_late = True
            return None
        try:
            self._job.upload(ERRORED, errored)
        except (JobOver, TaskFailed) as failure:
            kept = shutil.copy(errored, tempfile.mkdtemp(prefix="groundplan-rescued-"))
            print(f"The state could be neither saved nor handed over. It is in {kept}.", flush=True)
            self._job.log(
                f"The state could not be handed over either. The runner keeps it in {kept}. {failure}"
            )
        else:
            self._report.state_rescued = True
            self._job.log("The state was handed to Groundplan for safe keeping.")
        return errored.read_bytes()

    def _pull(self) -> bytes:
        output = self._job.folder / "state.json"
        for pause in (0, 1, 4):
            time.sleep(pause)
            # `state pull` starts no provider, yet it hashes each one in the lock file, which takes a second.
            with _set_aside(self._tofu.module / LOCK_FILE) if not pause else nullcontext():
                done = self._tofu.quietly("state pull", into=output)
            if not done.code:
                return output.read_bytes()
        raise TaskFailed(f"The state could not be read after the apply.\n{done.tail}")


@contextmanager
def _set_aside(file: Path) -> Iterator[None]:
    aside = file.with_name(f"{file.name}.aside")
    with suppress(OSError):
        file.rename(aside)
    try:
        yield
    finally:
        with suppress(OSError):
            aside.rename(file)


def _lock_owner() -> str:
    """The `Who` that tofu will write in a state lock. No option or variable can set it."""
    try:
        user = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        user = getpass.getuser() if "USER" in os.environ else ""
    return f"{user}@{socket.gethostname()}"
