"""Runs one check's command, and decides from what it left whether the check has passed."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from groundplan.domain.base import limits
from groundplan.domain.checks.results import CheckFinding
from groundplan.wire.jobs import CheckSpec
from groundplan_runner.checks import sarif
from groundplan_runner.checks.folder import CheckFolder
from groundplan_runner.context import Finished, JobContext, TaskFailed
from groundplan_runner.working_folder import fits_sockets

OUTPUT_BYTES = 32 * limits.MB
# Of any file that a check writes, its standard output included. An endless loop would fill the disk.
FILE_BYTES = 2048 * limits.MB
_WITH_FILE_LIMIT = ["/bin/sh", "-c", f'ulimit -f {FILE_BYTES // 512} 2>/dev/null; exec "$@"', "check"]
# A shell's exit codes for a program that it cannot execute, and for one that it cannot find.
_NOT_STARTED = (126, 127)
# Unlike a module, a check gets no proxy, whose address may hold a password.
_INHERITED = ("LANG", "LC_ALL", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "GROUNDPLAN_JOB_MARK")


@dataclass(frozen=True)
class Outcome:
    """Neither masked nor bounded."""

    # Why the check has not passed.
    failure: str | None = None
    broke: bool = False
    findings: list[CheckFinding] = field(default_factory=list)
    # What it printed, other than a report.
    printed: str = ""


def run_command(check: CheckSpec, job: JobContext, folder: CheckFolder, programs: list[Path]) -> Outcome:
    """`programs` are the folders of the check's tools."""
    module = folder.module.resolve()
    done = job.run(
        [*_WITH_FILE_LIMIT, *check.command],
        module,
        _environment(folder, programs),
        capture=folder.stdout,
        quiet=True,
        timeout=check.seconds,
    )
    stdout = ""
    try:
        stdout = _read(folder.stdout, "Its output")
        _require_ordinary_end(check, done)
        if report := _read(folder.sarif, "Its report").strip():
            findings = sarif.read(report, module)
            if findings is None:
                raise TaskFailed("What it wrote to GROUNDPLAN_SARIF is not SARIF.")
        elif (findings := sarif.read(stdout, module)) is not None:
            stdout = ""
    except (TaskFailed, sarif.Unreadable) as cause:
        return Outcome(failure=str(cause), broke=True, printed=_joined(stdout, done.tail))
    findings = findings or []
    return Outcome(_failure(done.code, findings), findings=findings, printed=_joined(stdout, done.tail))


def _environment(folder: CheckFolder, programs: list[Path]) -> dict[str, str]:
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    if fits_sockets(folder.temporary):
        env["TMPDIR"] = str(folder.temporary)
    return env | {
        "PATH": os.pathsep.join([*map(str, programs), os.environ.get("PATH", os.defpath)]),
        "HOME": str(folder.home),
        # Its user has no account in which a program could look up the name.
        "USER": "check",
        "GROUNDPLAN_PLAN": str(folder.plan),
        "GROUNDPLAN_SARIF": str(folder.sarif),
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def _read(path: Path, subject: str) -> str:
    try:
        found = path.lstat()
    except FileNotFoundError:
        return ""
    # Reading a pipe would never end, and a link could lead to the runner's own files under /proc.
    if not stat.S_ISREG(found.st_mode):
        raise TaskFailed(f"{subject} is not a plain file.")
    if found.st_size > OUTPUT_BYTES:
        raise TaskFailed(f"{subject} is larger than the limit of {OUTPUT_BYTES // limits.MB} MB.")
    return path.read_text("utf-8-sig", "replace")


def _require_ordinary_end(check: CheckSpec, done: Finished) -> None:
    if done.timed_out:
        raise TaskFailed(f"It was stopped at its time limit of {check.seconds:,} s.")
    if done.code < 0:
        raise TaskFailed(f"It was ended by signal {-done.code}.")
    if done.code in _NOT_STARTED:
        raise TaskFailed("A program could not be started. Correct the command, or name its package in tools.")


def _failure(exit_code: int, findings: list[CheckFinding]) -> str | None:
    """Some scanners exit with 0 whatever they find, so an error counts by itself."""
    if exit_code:
        return f"It ended with exit code {exit_code}."
    if any(finding.severity == "error" for finding in findings):
        return "It found an error."
    return None


def _joined(stdout: str, stderr: str) -> str:
    return "\n".join(filter(None, [stdout.rstrip(), stderr.rstrip()]))
