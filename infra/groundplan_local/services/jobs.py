"""The runner as a subprocess, which begins and ends as a container does."""

import fcntl
import logging
import os
import re
import shutil
import signal
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from pydantic import BaseModel

from groundplan_local.background import Background, thread
from groundplan_local.database import Database
from groundplan_local.folder import write_private
from groundplan_local.protocol import REGION, Json
from groundplan_local.services.forks import Forked, Forks

log = logging.getLogger(__name__)

KEPT_SECONDS = 7 * 86_400
_INHERITED = re.compile(
    r"PATH|HOME|LANG|LC_ALL|XDG_CACHE_HOME|PYTHONPATH|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE"
    r"|GIT_SSL_CAINFO|(?i:(http|https|all|no)_proxy)|GROUNDPLAN_(?!TOKEN$|URL$|RECORD_CALLS$)\w+"
)


class Job(BaseModel):
    id: str
    service: str
    request: Json
    variables: dict[str, str]
    folder: str = ""
    started: float = 0
    deadline: float | None = None
    pid: int | None = None
    born: float | None = None  # With the pid, this tells the runner from a later process of that number.
    stopped: str | None = None  # Why it was told to stop.
    ended: float | None = None
    exit_code: int | None = None  # Unknown if the platform that started it has died since.


class Jobs:
    def __init__(
        self, database: Database, folder: Path, machine: Mapping[str, str], timers: Background
    ) -> None:
        self._database, self._folder, self._timers = database, folder, timers
        self._environment = {name: value for name, value in machine.items() if _INHERITED.fullmatch(name)}
        # Shared, since a module's absolute paths must be the same in the plan's job and in the apply's.
        self._work, self._tidying = folder.with_name("work"), threading.Lock()
        self._forks = Forks(self._environment)
        self._live: dict[str, Job] = {}
        self._changed = threading.Condition()
        self._closed = False
        self.on_end: dict[str, Callable[[Job], None]] = {}
        folder.mkdir(exist_ok=True)

    def start(self, job: Job, token: str | None) -> Job | None:
        """None while the platform is stopping. A repeated idempotency token gives the job that it started."""
        with self._changed:
            if token and (known := self._database.value("SELECT id FROM jobs WHERE token = ?", token)):
                return self.find(known)
            if self._closed:
                return None
            job.folder, job.started = uuid.uuid4().hex[:8], time.time()
            self._database.write(
                "INSERT INTO jobs VALUES (?, ?, NULL, ?)", job.id, token, job.model_dump_json()
            )
            self._live[job.id] = job
            try:
                process = self._spawn(job)
            except (OSError, ValueError):
                log.exception("The runner could not be started")
                self._watch(job, None)
                return job
            job.pid, job.born = process.pid, _born(process.pid)
            self._save(job)
            write_private(self._pid_file(job), str(process.pid).encode())
            self._watch(job, process)
            return job

    def _spawn(self, job: Job) -> Forked:
        folder = self._folder / job.folder
        folder.mkdir()
        environment = self._environment | job.variables
        environment |= {
            "TMPDIR": str(folder),
            "GROUNDPLAN_WORK_FOLDER": str(self._work),
            "GROUNDPLAN_JOB_MARK": job.folder,
            "GROUNDPLAN_LOCAL": "1",
            "CHECKPOINT_DISABLE": "1",
            "AWS_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        environment.pop("GROUNDPLAN_SIGN_CLAIM", None)
        return self._forks.start(environment, folder, self._folder / f"{job.folder}.log")

    def restore(self) -> None:
        """A runner that outlived its platform goes on, and reports to this one."""
        with self._changed:
            for (record,) in self._database.rows("SELECT record FROM jobs WHERE ended IS NULL"):
                job = Job.model_validate_json(record)
                self._live[job.id] = job
                self._watch(job, None)

    def find(self, id_: str) -> Job | None:
        record = self._database.value("SELECT record FROM jobs WHERE id = ?", id_)
        return Job.model_validate_json(record) if record else None

    def stop(self, id_: str, reason: str, grace: float) -> None:
        with self._changed:
            if job := self._live.get(id_):
                job.stopped = job.stopped or reason
                self._save(job)
                _signal(job, signal.SIGTERM if grace else signal.SIGKILL)
                if grace:
                    self._timers.after(grace, partial(self.stop, id_, reason, 0))

    def close(self, grace: float, impatient: threading.Event) -> None:
        deadline = time.monotonic() + grace
        with self._changed:
            self._closed = True
            for id_ in self._live:
                self.stop(id_, "The platform stopped", grace)
            while self._live and time.monotonic() < deadline and not impatient.is_set():
                self._changed.wait(0.1)
            for id_ in self._live:
                self.stop(id_, "The platform stopped", 0)
            self._changed.wait_for(lambda: not self._live, 10)
            self._forks.close()

    def __len__(self) -> int:
        return len(self._live)

    def expire(self) -> None:
        self._database.write("DELETE FROM jobs WHERE ended < ?", time.time() - KEPT_SECONDS)

    def _save(self, job: Job) -> None:
        self._database.write(
            "UPDATE jobs SET ended = ?, record = ? WHERE id = ?", job.ended, job.model_dump_json(), job.id
        )

    def _pid_file(self, job: Job) -> Path:
        name = re.sub(r"[^\w.#:@+=-]", "_", job.variables.get("GROUNDPLAN_JOB", job.folder))
        return self._folder / f"{name}.pid"

    def _watch(self, job: Job, process: Forked | None) -> None:
        def watch() -> None:
            limit = job.deadline and self._timers.after(
                job.deadline - time.time(), partial(self.stop, job.id, "timeout", 0)
            )
            ours = process is not None or _lives(job)
            code = process.exit_code.result() if process else None
            while code is None and _lives(job):
                time.sleep(0.1)
            if limit:
                limit.cancel()
            _kill_the_rest(job.pid if ours else None, job.folder)
            self._end(job, code)

        thread(watch)

    def _end(self, job: Job, code: int | None) -> None:
        output = self._folder / f"{job.folder}.log"
        with suppress(OSError), output.open("rb") as file:
            file.seek(max(0, output.stat().st_size - 20_000))
            log.info("Job %s ended with %s\n%s", job.id, code, file.read().decode(errors="replace").rstrip())
        output.unlink(missing_ok=True)
        _remove(self._folder / job.folder)
        with self._tidying:
            _remove_abandoned(self._work)
        with self._changed:
            with suppress(OSError):
                if self._pid_file(job).read_text() == str(job.pid):  # A duplicate of the job may own it.
                    self._pid_file(job).unlink()
            job.ended, job.exit_code = time.time(), 128 - code if code and code < 0 else code
            self._save(job)
            del self._live[job.id]
            try:
                if announce := self.on_end.get(job.service):
                    announce(job)
            finally:
                self._changed.notify_all()


def _born(pid: int) -> float | None:
    try:
        process = psutil.Process(pid)
        # Since boot, because a corrected clock moves the time of birth that Linux reports.
        born = process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)
        return None if process.status() == psutil.STATUS_ZOMBIE else born
    except psutil.Error:
        return None


def _lives(job: Job) -> bool:
    born = _born(job.pid) if job.pid else None
    return born is not None and job.born is not None and abs(born - job.born) < 0.005


def _signal(job: Job, number: signal.Signals) -> None:
    if job.pid and _lives(job):
        with suppress(ProcessLookupError):
            os.kill(job.pid, number)


def _kill_the_rest(session: int | None, mark: str) -> None:
    """A child that left the runner's session is known by the job's mark in its environment."""

    def belongs(process: psutil.Process) -> bool:
        if os.getsid(process.pid) != session and process.environ().get("GROUNDPLAN_JOB_MARK") != mark:
            return False
        return process.status() != psutil.STATUS_ZOMBIE

    found = True
    while found:
        found = False
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if belongs(process := psutil.Process(pid)):
                    process.kill()
                    found = True
        time.sleep(0.01 * found)


def _remove_abandoned(work: Path) -> None:
    """A runner locks the folder that it works in. An empty one may be about to be locked."""
    for folder in work.glob("*"):
        with suppress(OSError):
            if any(folder.iterdir()):
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if os.path.samestat(os.fstat(descriptor), folder.lstat()):
                        _remove(folder)
                finally:
                    os.close(descriptor)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # A module can leave a folder that its owner may not write.
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    with suppress(OSError):
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
