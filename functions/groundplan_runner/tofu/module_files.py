"""The folders of a module and of those that it calls, and the override files that the runner adds there."""

import json
from pathlib import Path

from groundplan.domain.base.model import Json
from groundplan_runner.environment import write_private


def module_folders(module: Path) -> list[Path]:
    """The import has put every called module into the source, and listed it."""
    manifest = module / ".terraform/modules/modules.json"
    calls = json.loads(manifest.read_bytes())["Modules"] if manifest.is_file() else []
    return sorted({module.resolve(), *((module / call["Dir"]).resolve() for call in calls)})


def override_path(folder: Path) -> Path:
    """A name for a new override file. tofu merges these in the order of their names, so it sorts last."""
    last = max((path.name for path in folder.glob("*override.t*")), default="")
    prefix = f"{last}_" if last > "zz" else ""
    return folder / f"{prefix}zz_groundplan_override.tf.json"


def write_override(path: Path, content: dict[str, Json]) -> None:
    write_private(path, json.dumps(content, indent=2, ensure_ascii=False))
