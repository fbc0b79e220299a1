"""Locks a frozen source's providers again, at the same versions: a mirror's builds have other hashes."""

import json
import os
import re
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from groundplan.adapters.files.text import decode_text
from groundplan.adapters.tools import toolchain
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.templates.template import Version
from groundplan_runner import archives
from groundplan_runner.specs.terraform import LOCK_SUFFIX
from groundplan_runner.tofu.setup import LOCK_FILE

_ENTRY = re.compile(r'^provider\s+"([^"]+)"\s*\{[^{}]*?\bversion\s*=\s*"([^"]+)"[^{}]*\}', re.MULTILINE)
_HASHES = re.compile(r"[ \t]*hashes\s*=\s*\[[^\]]*\]\s*?\n")
_MIRRORED = {
    (f"{registry}/hashicorp/{name}", version)
    for registry in toolchain.REGISTRIES
    for name, version in toolchain.PROVIDERS.items()
}


class Relocking:
    def __init__(self, *, from_local: bool, to_local: bool) -> None:
        self._from_local, self._to_local = from_local, to_local
        self._hashes = cache(self._lock)
        # The providers that could not be fetched from here.
        self.unhashed: set[str] = set()

    def concerns(self, version: Version) -> bool:
        names = {provider.removeprefix("hashicorp/") for provider in version.providers}
        return (self._from_local or self._to_local) and not names.isdisjoint(toolchain.PROVIDERS)

    def source(self, version: Version, frozen: bytes) -> bytes:
        with TemporaryDirectory() as folder:
            archive, tree = Path(folder, "source.tar.gz"), Path(folder, "tree")
            archive.write_bytes(frozen)
            archives.unpack(archive, tree)
            lock = tree / (version.path + (LOCK_SUFFIX if version.kind == "spec" else f"/{LOCK_FILE}"))
            if not (lock.is_file() and lock.resolve().is_relative_to(tree.resolve())):
                return frozen
            lock.write_text(_ENTRY.sub(self._entry, decode_text(lock.read_bytes(), lock.name)), "utf-8")
            archives.pack(tree, archive)
            return archive.read_bytes()

    def _entry(self, entry: re.Match[str]) -> str:
        address, version = entry[1], entry[2]
        # The origin's release may have mirrored another version than this one does.
        once_mirrored = self._from_local and any(address == known for known, _ in _MIRRORED)
        if not (once_mirrored or (address, version) in _MIRRORED):
            return entry[0]
        return _HASHES.sub(lambda _: self._hashes(address, version), entry[0])

    def _lock(self, address: str, version: str) -> str:
        """Without hashes, tofu still takes that version, and checks it against its registry's signature."""
        name = address.rpartition("/")[2]
        needs = {"terraform": {"required_providers": {name: {"source": address, "version": version}}}}
        with TemporaryDirectory() as folder:
            Path(folder, "main.tf.json").write_text(json.dumps(needs), "utf-8")
            try:
                mirrored = toolchain.mirror_only() or (self._to_local and (address, version) in _MIRRORED)
                where = (
                    f"-fs-mirror={toolchain.provider_mirror(name)}" if mirrored else "-platform=linux_amd64"
                )
                subprocess.run(
                    [toolchain.executable("tofu"), "providers", "lock", where],
                    cwd=folder,
                    env={**os.environ, "CHECKPOINT_DISABLE": "1"},
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=900,
                    check=True,
                )
                if hashes := _HASHES.search(Path(folder, LOCK_FILE).read_text("utf-8")):
                    return hashes[0]
            except (OSError, subprocess.SubprocessError, Unavailable):
                pass
        self.unhashed.add(f"{name} {version}")
        return ""
