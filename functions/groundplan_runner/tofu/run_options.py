"""A resource's run options, as tofu takes them, and the debug log that one of them asks for."""

import os
from pathlib import Path

from groundplan.domain.resources.settings import DEBUG_LOG
from groundplan.wire.jobs import LOG_CHUNK_BYTES, RunTask
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.environment import write_private

_KEPT_BYTES = 8 * 1024 * 1024
# Masked with what is kept and then dropped, so that a secret which the cut would halve is still recognised.
_MARGIN_BYTES = 1024 * 1024


def option_variables(job: JobContext, task: RunTask) -> dict[str, str]:
    """The debug log goes to a file. On standard error it would reach the run's log and its error."""
    env: dict[str, str] = {}
    if count := task.options.parallelism:
        env |= {f"TF_CLI_ARGS_{command}": f"-parallelism={count}" for command in ("plan", "apply")}
    if level := task.options.log_level:
        env |= {"TF_LOG": level.upper(), "TF_LOG_PATH": str(debug_log_path(job))}
    return env


def send_debug_log(job: JobContext) -> None:
    """Call it when the task has ended, since only then are all of its secrets known."""
    # A module can put anything in its place.
    if debug_log_path(job).is_symlink() or not debug_log_path(job).is_file():
        return
    try:
        text = f"\nDebug log:\n{_masked_end(job)}\n"
        # A character has at most four bytes.
        size = LOG_CHUNK_BYTES // 4
        chunks = {}
        for index, start in enumerate(range(0, len(text), size)):
            path = write_private(job.folder / f"debug-{index}", text[start : start + size])
            chunks[f"{DEBUG_LOG}/log/{index:08d}"] = path
        job.upload_all(chunks)
        job.log("A debug log was kept. Only admins of the organization see it, as part of this log.")
    except (TaskFailed, OSError) as failure:
        job.log(f"Warning: The debug log was not kept. {failure}")


def debug_log_path(job: JobContext) -> Path:
    return job.folder / "debug.log"


def _masked_end(job: JobContext) -> str:
    with debug_log_path(job).open("rb") as file:
        skipped = max(0, file.seek(0, os.SEEK_END) - _KEPT_BYTES - _MARGIN_BYTES)
        file.seek(skipped)
        text = job.secrets.mask(file.read().decode(errors="replace"))
    return f"(Its start is left out.)\n{text[_MARGIN_BYTES:]}" if skipped else text
