"""Freezes a module: its remote modules and its choice of providers become part of its source."""

import json
import os
import shutil
from pathlib import Path

from groundplan.adapters.files.modules import inspect_module
from groundplan.adapters.files.modules.blocks import read_blocks
from groundplan.adapters.tools import toolchain
from groundplan.adapters.tools.opentofu import explain, show_module
from groundplan.domain.base.errors import did_you_mean
from groundplan.domain.specs import GENERATED
from groundplan.wire.jobs import ImportTask
from groundplan_runner import archives
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.engine_choice import choose_engine, objecting_folders
from groundplan_runner.engines import engine_program
from groundplan_runner.imports import providers
from groundplan_runner.imports.git import git_environment
from groundplan_runner.imports.portability import portability_warnings
from groundplan_runner.imports.tree import Frozen, is_leftover, prune
from groundplan_runner.tofu import provider_blocks

SECONDS = 20 * 60


def freeze_module(task: ImportTask, job: JobContext, tree: Path, folder: Path) -> Frozen:
    if not folder.is_dir():
        raise TaskFailed(
            f'"{task.source.path}" is a file. Give the folder that holds the module, or the kind spec.'
        )
    schema = inspect_module(folder)
    job.log(f"The module has {len(schema.variables)} variables and {len(schema.outputs)} outputs.")
    known = {folder}
    engine, engine_warnings = choose_engine(task.engine, job, known)

    def tofu(*arguments: str, installation: str = "") -> None:
        program = engine_program(engine, job)
        env = git_environment(task, job, installation)
        done = job.run([program, *arguments, "-no-color"], folder, env, timeout=SECONDS)
        if done.timed_out:
            raise TaskFailed(f"{program.name} {arguments[0]} took more than {SECONDS // 60} minutes.")
        if done.code:
            raise TaskFailed(_with_advice(explain(done.tail)))

    while True:
        try:
            tofu("get")
            break
        except TaskFailed as failure:
            # What a called module requires is known only once it has been fetched.
            objecting = objecting_folders(folder, str(failure)) - known
            if not (objecting and task.engine.is_default):
                raise
            known |= objecting
            engine, engine_warnings = choose_engine(task.engine, job, known)
    lock_file = folder / ".terraform.lock.hcl"
    installation = ""
    if os.environ.get("GROUNDPLAN_LOCAL") == "1" or toolchain.mirror_only():
        mirrored = providers.served_by_mirror(_module_folders(tree, folder))
        for name in providers.unlock(lock_file, mirrored):
            job.log(
                f"Local mode uses its own {name} provider, {toolchain.PROVIDERS[name]}, not the locked one."
            )
        installation = toolchain.mirror_installation(names=mirrored)
    provider_blocks.declare_aliases(folder)
    tofu("init", "-backend=false", "-input=false", installation=installation)
    tofu("validate")
    folders = _module_folders(tree, folder)
    aws_providers = provider_blocks.describe(folder, folders)
    (folder / provider_blocks.ALIASES_FILE).unlink(missing_ok=True)
    generator = GENERATED in schema.outputs and not any(map(_creates_something, folders))
    if generator:
        job.log(f'The module is a generator: it creates nothing, and runs apply its output "{GENERATED}".')
    for made in (folder / ".terraform").glob("*"):
        if made.name != "modules" and made.is_dir():
            shutil.rmtree(made)
    warnings = engine_warnings + portability_warnings(tree, folder, folders)
    if not generator:
        warnings += _absent_types(task.untagged_types, folders)
    warnings += prune(
        tree, lambda name: name != ".terraform" and is_leftover(name), max_bytes=archives.FROZEN_BYTES
    )
    return Frozen(
        schema,
        providers.locked(lock_file),
        generator,
        warnings=warnings,
        aws_providers=None if generator else aws_providers,
        engine_version=engine.version if engine_warnings else None,
    )


def _absent_types(untagged_types: list[str], folders: set[Path]) -> list[str]:
    """A misspelt type would be tagged as before, in silence."""
    present = {block.labels[0] for one in folders for block in read_blocks(one) if block.kind == "resource"}
    return [
        f"`untagged_types` names {kind}, and the module has no such object.{did_you_mean(kind, present)}"
        for kind in untagged_types
        if kind not in present
    ]


def _creates_something(folder: Path) -> bool:
    return any(one["mode"] == "managed" for one in show_module(folder)["root_module"].get("resources", []))


def _module_folders(tree: Path, folder: Path) -> set[Path]:
    """The folders of the module and all that it calls. One outside the tree is refused."""
    manifest = folder / ".terraform/modules/modules.json"
    if not manifest.is_file():
        return {folder}
    calls = sorted(json.loads(manifest.read_bytes())["Modules"], key=lambda call: call["Key"])
    for call in calls:
        if not (folder / call["Dir"]).resolve().is_relative_to(tree):
            raise TaskFailed(
                f'The module "{call["Key"]}" is outside the source. '
                "Import a folder that holds both, and give this module's folder as the path."
            )
    # tofu lists them in no fixed order, and the same source must give the same hash.
    manifest.write_text(json.dumps({"Modules": calls}), "utf-8")
    return {(folder / call["Dir"]).resolve() for call in calls}


def _with_advice(errors: str) -> str:
    if "Unreadable module directory" in errors:
        return (
            f"{errors}\nA module that is called by a relative path must be part of the source: import a "
            "folder that holds both and give this one as the path, or name the other in `include`."
        )
    if "terminal prompts disabled" in errors or "Authentication failed" in errors:
        return f"{errors}\nThe version needs a git integration that can read that repository."
    if "401 Unauthorized" in errors or "requires authentication" in errors:
        return f"{errors}\nThe version needs an integration with a token for that registry."
    return errors
