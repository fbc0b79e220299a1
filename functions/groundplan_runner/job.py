"""Claims a job, and does the tasks that the platform hands out, also of later jobs, until there are none."""

import json
import os
import secrets
import signal
import sys
import tempfile
import threading
import time
import traceback
import urllib.request
from pathlib import Path

from groundplan.domain.base.errors import Refusal
from groundplan.wire.jobs import (
    ApplyTask,
    Assignment,
    Claim,
    ImportTask,
    PlanTask,
    PolicyTask,
    Report,
    RunTask,
    TagsTask,
    Task,
)
from groundplan_runner.api import Api, JobOver, Refused
from groundplan_runner.context import Cancelled, JobContext, TaskFailed
from groundplan_runner.isolation import NotIsolated, isolate, stray_files
from groundplan_runner.late_uploads import LateUploads
from groundplan_runner.runs import Runs
from groundplan_runner.tofu.run_options import send_debug_log

ERROR_CHARACTERS = 8000
# Fargate kills a task two minutes after it has asked it to stop.
PATIENCE_WHEN_STOPPING = 60.0
STOPPED = "The runner was told to stop by the service that runs it."


def main() -> int:
    try:
        url, job, code = (os.environ.pop(f"GROUNDPLAN_{name}") for name in ("API_URL", "JOB", "CLAIM_CODE"))
    except KeyError as missing:
        print(f"The platform starts the runner, with {missing.args[0]} set.", file=sys.stderr)
        return 2
    on_aws = os.environ.get("GROUNDPLAN_SIGN_CLAIM") == "1"
    api = Api(url)
    try:
        claim = Claim(job=job, code=code, nonce=secrets.token_urlsafe(24), compute_id=_compute_id(on_aws))
        api.claim(claim, sign=on_aws)
        Job(api).work()
    except JobOver as over:
        print(over, file=sys.stderr)
        return 1
    except Refused as refusal:
        if refusal.status == 409:
            print("Another runner has this job, or it is over.")
            return 0
        print(f"The platform refused the runner: {refusal}", file=sys.stderr)
        return 1
    return 0


class Job:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._runs = Runs()
        self._context: JobContext | None = None
        self._stopping = False
        self._late_uploads = LateUploads(api)
        self._strays_at_start: set[Path] = set()
        # Why no task may run. Each task reports it, so that it reaches the person who is waiting.
        self._obstacle: str | None = None

    def work(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._stop)
        try:
            isolate()
        except NotIsolated as cause:
            self._obstacle = f"Nothing was run, because modules cannot be kept from the runner. {cause}"
        self._strays_at_start = stray_files()
        try:
            assignment = self._api.call("task", None, Assignment)
            while True:
                if assignment.task:
                    assignment = self._do(assignment.task)
                elif assignment.next_job and not self._stopping:
                    self._runs.close()
                    self._api.use_tokens(assignment.next_job)
                    assignment = self._api.call("task", None, Assignment)
                elif assignment.ask_again_in is not None and not self._stopping:
                    time.sleep(assignment.ask_again_in)
                    assignment = self._api.call("task", None, Assignment)
                else:
                    break
        finally:
            self._runs.close()
        if not self._stopping:
            self._late_uploads.wait()

    def _stop(self, *_: object) -> None:
        if self._context is None:
            raise JobOver(STOPPED)
        self._stopping = True
        self._api.patience = PATIENCE_WHEN_STOPPING
        self._context.cancel(STOPPED)

    def _do(self, task: Task) -> Assignment:
        with tempfile.TemporaryDirectory(prefix="groundplan-task-", ignore_cleanup_errors=True) as folder:
            job = JobContext(self._api, task.id, Path(folder).resolve())
            self._context = job
            for token in self._api.tokens:
                job.mask(token)
            if self._stopping:
                job.cancel(STOPPED)
            report = self._report(task, job)
            if report.error:
                # Masking comes first, since half a secret would not be recognised.
                report.error = job.secrets.mask(report.error)[:ERROR_CHARACTERS]
            send_debug_log(job)
            job.heartbeats.close()
            self._late_uploads.reserve(task.id, job.late_uploads)
            report.takes_another_job = not self._stopping and stray_files() <= self._strays_at_start
            assignment = self._send(report)
            self._late_uploads.start()
        self._context = None
        return assignment

    def _send(self, report: Report) -> Assignment:
        try:
            return self._api.call("result", report, Assignment)
        except Refused as refusal:
            if refusal.status not in (400, 413, 422):
                raise
            # The run must still end with its cause, and with the truth about what exists.
            report.error = f"The platform refused the runner's result: {refusal.detail}"
            report.imported = None
            report.planned = None
            if report.applied:
                report.applied.outputs = {}
            return self._api.call("result", report, Assignment)

    def _report(self, task: Task, job: JobContext) -> Report:
        """Does the task. However that ends, there is a report, unless the platform has ended the job."""
        report = Report(task=task.id, untouched=isinstance(task, ApplyTask))
        limit = _time_limit(task, job) if isinstance(task, RunTask) else None
        try:
            job.check_cancelled()
            if self._obstacle:
                raise TaskFailed(self._obstacle)
            self._perform(task, job, report)
        except Cancelled:
            report.cancelled = job.stop_reason is None
            report.error = "\n\n".join(filter(None, [job.stop_reason, report.error])) or None
            job.log(job.stop_reason or "Cancelled.")
        except (TaskFailed, Refusal) as failure:
            report.error = str(failure)
            if not (isinstance(failure, TaskFailed) and failure.logged):
                job.log(report.error)
        except JobOver:
            raise
        except Exception as fault:
            report.error = f"The runner failed: {type(fault).__name__}: {fault}"
            job.log(traceback.format_exc())
        finally:
            if limit:
                limit.cancel()
        return report

    def _perform(self, task: Task, job: JobContext, report: Report) -> None:
        # The other tasks' modules are imported here because they would slow the start of every run.
        match task:
            case PlanTask():
                report.planned = self._runs.plan(task, job)
            case ApplyTask():
                self._runs.apply(task, job, report)
            case ImportTask():
                from groundplan_runner.imports import run_import

                report.imported = run_import(task, job)
            case TagsTask():
                from groundplan_runner.imports.git import list_tags

                report.tags = list_tags(task, job)
            case PolicyTask():
                from groundplan_runner.policies import try_policies

                report.policies = try_policies(task, job)


def _time_limit(task: RunTask, job: JobContext) -> threading.Timer:
    reason = f"The run was stopped at its time limit of {task.seconds:,} s."
    timer = threading.Timer(task.seconds, job.cancel, [reason])
    timer.daemon = True
    timer.start()
    return timer


def _compute_id(on_aws: bool) -> str | None:
    if known := os.environ.get("CODEBUILD_BUILD_ID") or os.environ.get("GROUNDPLAN_COMPUTE_ID"):
        return known
    if not on_aws or not (metadata := os.environ.get("ECS_CONTAINER_METADATA_URI_V4")):
        return None
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(3):
        try:
            with opener.open(f"{metadata}/task", timeout=5) as reply:
                return str(json.load(reply)["TaskARN"])
        except (OSError, ValueError, KeyError):
            time.sleep(1)
    return None
