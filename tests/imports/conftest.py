import itertools
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from groundplan.adapters.tools import toolchain
from groundplan.wire.jobs import Imported, ImportTask, Pulse, Source
from groundplan_runner import archives
from groundplan_runner.context import JobContext
from groundplan_runner.imports import run_import
from support.git_server import GitServer, write_files


class Platform:
    """The other end of a job: it keeps artifacts in a folder, and the log in a string."""

    def __init__(self, folder):
        self.folder, self.log = folder, ""

    def call(self, route, heartbeat, reply):
        self.log += heartbeat.log
        return Pulse()

    def download(self, task, name, path, check_cancelled):
        shutil.copy(self.folder / name, path)

    def upload(self, task, files):
        for name, path in files.items():
            shutil.copy(path, self.folder / name)


@dataclass
class Version:
    imported: Imported
    tree: Path
    log: str

    @property
    def files(self):
        """All but the list of modules that every init writes."""
        paths = (path for path in self.tree.rglob("*") if path.is_file() and path.name != "modules.json")
        return {path.relative_to(self.tree).as_posix() for path in paths}

    def outputs(self):
        """Applies the frozen source as a run does, without fetching any module."""
        settings = self.tree.parent / "cli.tfrc"
        settings.write_text(toolchain.mirror_installation())
        env = {"HOME": str(self.tree.parent), "TF_CLI_CONFIG_FILE": str(settings), "CHECKPOINT_DISABLE": "1"}
        for arguments in ("init -get=false -lockfile=readonly", "apply -auto-approve"):
            command = [toolchain.executable("tofu"), *arguments.split(), "-no-color"]
            done = subprocess.run(command, cwd=self.tree / self.imported.path, env=env, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().rpartition("Outputs:")[2].strip()


@pytest.fixture
def freeze(tmp_path, monkeypatch):
    """Imports a git address, or uploads a folder or a dict of files."""
    monkeypatch.setenv("GROUNDPLAN_PROVIDERS", "mirror")
    numbers = itertools.count()

    def run(origin, *, ref=None, path=".", include=(), **task):
        folder = tmp_path / f"import-{next(numbers)}"
        for name in ("job", "given"):
            (folder / name).mkdir(parents=True)
        if not isinstance(origin, str):
            given = origin if isinstance(origin, Path) else write_files(folder / "given", origin)
            archives.pack(given, folder / "upload")
        source = Source(git=origin if isinstance(origin, str) else None, ref=ref, path=path, include=include)
        platform = Platform(folder)
        job = JobContext(platform, "import", folder / "job")
        try:
            imported = run_import(ImportTask(id="import", source=source, **task), job)
        finally:
            job.heartbeats.close()
        assert archives.sha256_of(folder / "source") == imported.sha256
        archives.unpack(folder / "source", folder / "frozen")
        return Version(imported, folder / "frozen", platform.log)

    return run


@pytest.fixture
def public(tmp_path):
    with GitServer(tmp_path / "public") as server:
        yield server


@pytest.fixture
def private(tmp_path):
    with GitServer(tmp_path / "private", token="git-token-7f3a91c2") as server:
        yield server
