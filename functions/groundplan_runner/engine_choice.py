"""Chooses an OpenTofu that a module accepts, when its version names none."""

import json
import re
from contextlib import suppress
from pathlib import Path

from groundplan.adapters.files.modules.blocks import read_blocks
from groundplan.adapters.files.modules.files import configuration_files
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.hcl.version_constraints import satisfies
from groundplan.domain.templates.engines import Engine
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.engines import available_versions, identified

# OpenTofu refuses a constraint such as `>= 1.6.0-beta1`, and says why better than "nothing fits" would.
_PRERELEASE = re.compile(r"(?<=\d)[-+][\w.+-]+")
_OBJECTION = re.compile(r"^(.+?) line \d+: Unsupported OpenTofu Core version", re.M)


def choose_engine(asked: Engine, job: JobContext, folders: set[Path]) -> tuple[Engine, list[str]]:
    """The exact build for the modules in `folders`, with a warning if it replaces the default."""
    engine = identified(asked, job)
    # From 1.12 on, OpenTofu takes a constraint in a .tf file to be meant for Terraform, and ignores it.
    dialects = {".tf", ".tofu"} if engine.is_before(1, 12) else {".tofu"}
    required = _required_versions(folders, dialects) if asked.is_default else ""
    if satisfies(engine.version or "", required):
        return engine, []
    excluded = f'The module\'s required_version "{required}" excludes the default, {engine.title}.'
    try:
        usable = available_versions()
    except Unavailable as failure:
        raise TaskFailed(f"{excluded} {failure.detail}") from None
    fitting = [each for each in usable if satisfies(each, required)]
    if not fitting:
        raise TaskFailed(
            f"{excluded} None of the available versions fits: {', '.join(usable)}. Loosen the constraint, or "
            "import the module with another engine: a build of OpenTofu by `url` and `sha256`, or Terraform."
        )
    chosen = Engine(version=fitting[-1])
    return chosen, [f"{excluded} It runs on {chosen.title}, the highest available version that fits."]


def frozen_folders(module: Path) -> set[Path]:
    """Of an imported module and of all that it calls."""
    folders = {module}
    with suppress(OSError, ValueError, KeyError, TypeError):
        calls = json.loads((module / ".terraform/modules/modules.json").read_bytes())["Modules"]
        folders |= {module / call["Dir"] for call in calls}
    return folders


def objecting_folders(module: Path, errors: str) -> set[Path]:
    """Of the modules that refused the engine. When one does, tofu writes no list of what it has fetched."""
    return {(module / file).parent for file in _OBJECTION.findall(errors)}


def _required_versions(folders: set[Path], dialects: set[str]) -> str:
    found = [each for folder in sorted(folders) if folder.is_dir() for each in _constraints(folder, dialects)]
    return ", ".join(dict.fromkeys(found))


def _constraints(folder: Path, dialects: set[str]) -> list[str]:
    found: list[str] = []
    files = [
        path for path in configuration_files(folder) if path.is_file() and _name(path).suffix in dialects
    ]
    # Parsing all of a large module would slow every plan.
    mentioning = [path for path in files if b"required_version" in path.read_bytes()]
    for block in read_blocks(folder, mentioning):
        constraint = block.constant("required_version") if block.kind == "terraform" else None
        if isinstance(constraint, str) and constraint.strip():
            stem = _name(block.file).stem
            if stem == "override" or stem.endswith("_override"):
                found.clear()
            found.append(_PRERELEASE.sub("", constraint).strip())
    return found


def _name(file: Path) -> Path:
    return Path(file.name.removesuffix(".json"))
