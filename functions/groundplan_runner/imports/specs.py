"""Freezes a Spec: checks it, and locks those of its providers that are at hand."""

import json
import shutil
from pathlib import Path

from groundplan.adapters.files.specs import read_spec
from groundplan.adapters.tools import toolchain
from groundplan.domain.specs import Provider
from groundplan.domain.templates.module_schema import ModuleSchema
from groundplan.wire.jobs import ImportTask
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.engines import engine_program
from groundplan_runner.environment import environment, write_private
from groundplan_runner.imports.tree import Frozen
from groundplan_runner.specs.providers import choose_versions, is_mirrored, requirements
from groundplan_runner.specs.terraform import LOCK_SUFFIX
from groundplan_runner.tofu.setup import LOCK_FILE

SECONDS = 300


def freeze_spec(task: ImportTask, job: JobContext, tree: Path, file: Path) -> Frozen:
    if not file.is_file():
        near = sorted(path for path in file.iterdir() if path.suffix in (".yaml", ".yml", ".json"))
        example = f", such as {near[0].relative_to(tree)}" if near else ""
        raise TaskFailed(f'"{task.source.path}" is a folder. Give the file of the Spec as the path{example}.')
    spec = read_spec(file)
    job.log(f"The Spec has {len(spec.resources)} resources.")
    providers = choose_versions(job, [one.provider for one in spec.resources if one.provider]).values()
    locks = [_lock(task, job, provider) for provider in providers]
    write_private(file.with_name(file.name + LOCK_SUFFIX), "".join(locks))
    names = sorted(f"{provider.namespace}/{provider.name}" for provider in providers)
    return Frozen(ModuleSchema(), names, needs_cluster=bool(spec.of("Kubernetes")))


def _lock(task: ImportTask, job: JobContext, provider: Provider) -> str:
    folder = job.folder / "provider"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "main.tf.json").write_text(json.dumps(requirements([provider])), "utf-8")
    installation = ""
    if is_mirrored(provider) or toolchain.mirror_only():
        installation = toolchain.mirror_installation(names=[provider.name] if is_mirrored(provider) else [])
    command: list[str | Path] = [engine_program(task.engine, job), "init", "-backend=false", "-input=false"]
    done = job.run(command, folder, environment(job, task.access, installation), quiet=True, timeout=SECONDS)
    if done.code or not (folder / LOCK_FILE).is_file():
        job.log(f"The provider {provider.source} {provider.version} is not at hand. Each plan will lock it.")
        return ""
    job.log(f"Locked the provider {provider.source} {provider.version}.")
    return (folder / LOCK_FILE).read_text("utf-8")
