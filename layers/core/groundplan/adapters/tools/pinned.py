"""Any conda-forge package at an exact version, with what it depends on. The tools of checks are such."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from groundplan.adapters.tools import toolchain
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.checks.tools import Tool


class PackageCache(Protocol):
    """Keeps packages' archives for other machines."""

    def restore(self, sha256: str, archive: Path) -> bool:
        """Whether it has written the archive that has this hash."""

    def keep(self, sha256: str, archive: Path) -> None: ...


def fetch(tool: Tool, cache: PackageCache | None = None, give_up: Callable[[], None] | None = None) -> Path:
    """The prefix that holds the tool. `give_up` is called all along, and raises to end the download."""
    platform = toolchain.this_platform()
    prefix = toolchain.cache_folder() / "pinned" / f"{tool.package}-{tool.version}-{platform}"

    def ask(command: str, *arguments: str) -> str:
        try:
            return toolchain.ask_conda_forge(command, *tool, platform, *arguments, give_up=give_up)
        except Unavailable as failure:
            raise Unavailable(f"Cannot fetch {tool} from conda-forge: {failure.detail}") from None

    def install() -> None:
        with tempfile.TemporaryDirectory(dir=prefix.parent) as folder:
            if cache is None:
                ask("install-pinned", str(prefix), folder)
                return
            missed = {}
            for sha256, name in map(str.split, ask("archives").splitlines()):
                if not cache.restore(sha256, Path(folder, name)):
                    missed[sha256] = Path(folder, name)
            ask("install-pinned", str(prefix), folder)
            for sha256, archive in missed.items():
                cache.keep(sha256, archive)

    return toolchain.install_once(prefix, tool.package, tool.version, install)
