"""Runs the checks one after another, once the plan is packed and its working folder is gone."""

import json
from typing import IO

from groundplan.domain.base.model import Json
from groundplan.domain.checks.results import CheckResult
from groundplan.wire.jobs import CheckSpec, PlanTask
from groundplan_runner.checks import results, tools
from groundplan_runner.checks.command import Outcome, run_command
from groundplan_runner.checks.folder import check_folder
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.isolation import as_check
from groundplan_runner.tofu.run_options import debug_log_path
from groundplan_runner.working_folder import download_source, remove


def run_checks(task: PlanTask, job: JobContext, redacted_plan: Json) -> list[CheckResult]:
    """A check that breaks has a result too, and the others still run."""
    _remove_leftovers(job)
    plan = json.dumps(redacted_plan).encode()
    found = []
    with _open_source(task, job) as source:
        for check in task.checks:
            job.log(f"Running the check {check.name}.")
            outcome = _run(check, task, job, source, plan)
            job.log(results.for_log(check, outcome, job.secrets))
            found.append(results.for_plan(check, outcome, job.secrets))
    return found


def _run(check: CheckSpec, task: PlanTask, job: JobContext, source: IO[bytes], plan: bytes) -> Outcome:
    try:
        programs = [tools.install(tool, job) for tool in check.tools]
        with as_check(), check_folder(task, source, plan) as folder:
            return run_command(check, job, folder, programs)
    except (TaskFailed, OSError) as cause:
        return Outcome(broke=True, failure=str(cause))


def _remove_leftovers(job: JobContext) -> None:
    """Such as the plan's inputs and its copy of the state, which a check could read in local mode."""
    for path in job.folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            remove(path)
        elif path != debug_log_path(job):
            path.unlink()


def _open_source(task: PlanTask, job: JobContext) -> IO[bytes]:
    """The archive as it was imported. It is left with no name by which a check could change it."""
    archive = download_source(task, job)
    opened = archive.open("rb")
    archive.unlink()
    return opened
