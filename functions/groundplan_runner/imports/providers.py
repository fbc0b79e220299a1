"""Which providers a module needs, and which of them local mode's mirror can serve."""

import re
from collections.abc import Iterable
from pathlib import Path

from groundplan.adapters.files.text import decode_text
from groundplan.adapters.tools.opentofu import show_module
from groundplan.adapters.tools.toolchain import PROVIDERS, REGISTRIES
from groundplan.domain.hcl.version_constraints import satisfies

_LOCKED = re.compile(r'^provider\s+"([^/"]+)/([^"]+)"\s*\{[^{}]*\}[ \t\r]*\n?', re.M)
_VERSION = re.compile(r'\bversion\s*=\s*"([^"]+)"')
_PINNED = {f"{registry}/hashicorp/{name}": name for registry in REGISTRIES for name in PROVIDERS}


def served_by_mirror(folders: Iterable[Path]) -> list[str]:
    """The pinned providers that these modules need, at a version that all of them accept."""
    accepted: dict[str, bool] = {}
    for folder in folders:
        for need in show_module(folder).get("provider_config", {}).values():
            if name := _PINNED.get(need.get("full_name")):
                fits = satisfies(PROVIDERS[name], need.get("version_constraint", ""))
                accepted[name] = accepted.get(name, True) and fits
    return sorted(name for name, fits in accepted.items() if fits)


def locked(lock_file: Path) -> list[str]:
    """Such as `hashicorp/aws`."""
    return sorted({entry[2] for entry in _LOCKED.finditer(_text(lock_file))})


def locked_versions(lock_file: Path) -> dict[str, str]:
    entries = ((entry[2], _VERSION.search(entry[0])) for entry in _LOCKED.finditer(_text(lock_file)))
    return {source: version[1] for source, version in entries if version}


def unlock(lock_file: Path, names: list[str]) -> list[str]:
    """Takes providers out of a committed lock file, since the mirror's builds have other hashes.

    Returns those that were in it.
    """
    text = _text(lock_file)
    removed = set()
    for entry in list(_LOCKED.finditer(text)):
        if (name := _PINNED.get(f"{entry[1]}/{entry[2]}")) and name in names:
            removed.add(name)
            text = text.replace(entry[0], "")
    if removed:
        lock_file.write_text(text, "utf-8")
    return sorted(removed)


def _text(lock_file: Path) -> str:
    return decode_text(lock_file.read_bytes(), lock_file.name) if lock_file.is_file() else ""
