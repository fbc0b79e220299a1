"""Downloads a module from a registry.

OpenTofu does it, for a root module that only calls that module. So every registry, credential and kind of
package works here that works in a `module` block.
"""

import json
import re
from pathlib import Path

from groundplan.adapters.tools.opentofu import explain
from groundplan.wire.jobs import ImportTask
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.engines import engine_program
from groundplan_runner.imports.git import SECONDS, git_environment

_CALL = "source"
_FILE_IN_ERROR = re.compile(rf"\bon (\.terraform/modules/{_CALL}/.+?) line \d")


def download(task: ImportTask, job: JobContext, tree: Path) -> str:
    """Puts the whole package at `tree`. Returns the module's folder in it, which the registry chooses."""
    address, version = task.source.registry, (task.source.ref or "").removeprefix("v")
    job.log(f"Downloading {address} {version}.")
    caller = job.folder.resolve() / "caller"
    caller.mkdir()
    call = {"module": {_CALL: {"source": address, "version": version}}}
    (caller / "main.tf.json").write_text(json.dumps(call), "utf-8")
    command: list[str | Path] = [engine_program(task.engine, job), "get", "-no-color"]
    done = job.run(command, caller, git_environment(task, job), quiet=True, timeout=SECONDS)
    if done.timed_out:
        raise TaskFailed(f"Downloading the module took more than {SECONDS // 60} minutes.")
    # An error after the download is about this caller, or is found again when the module is checked.
    folder = _installed_folder(caller, done.tail)
    if folder is None:
        advice = ""
        if re.search(r"\b40[13]\b", done.tail):
            advice = " The version needs an integration with a valid token for that registry."
        raise TaskFailed(f"Cannot download {address} {version}.{advice}\n{explain(done.tail)}")
    package = caller / ".terraform/modules" / _CALL
    if not folder.is_relative_to(package):
        raise TaskFailed("The registry points at a folder of the runner, and not at a package.")
    package.rename(tree)
    return folder.relative_to(package).as_posix()


def _installed_folder(caller: Path, errors: str) -> Path | None:
    manifest = caller / ".terraform/modules/modules.json"
    calls = json.loads(manifest.read_bytes())["Modules"] if manifest.is_file() else []
    for call in calls:
        if call["Key"] == _CALL:
            return (caller / str(call["Dir"])).resolve()
    # A module that requires another OpenTofu is downloaded, but only the error says where to.
    file = _FILE_IN_ERROR.search(errors)
    return (caller / file[1]).parent.resolve() if file else None
