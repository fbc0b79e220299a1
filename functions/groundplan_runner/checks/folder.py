"""The files of one check: its own copy of the source, the redacted plan, and a home."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from groundplan.wire.jobs import PlanTask
from groundplan_runner import archives
from groundplan_runner.working_folder import remove


class CheckFolder:
    def __init__(self, root: Path, task: PlanTask) -> None:
        self.source = root / "source"
        self.home = root / "home"
        self.temporary = root / "tmp"
        self.plan = root / "plan.json"
        self.stdout = root / "stdout"
        self.sarif = root / "report.sarif"
        template = self.source / task.path
        # A Spec is a file.
        self.module = template.parent if task.template_kind == "spec" else template


@contextmanager
def check_folder(task: PlanTask, source: IO[bytes], plan: bytes) -> Iterator[CheckFolder]:
    """Its name is random, so that neither a module nor an earlier check can have prepared it."""
    root = Path(tempfile.mkdtemp(prefix="groundplan-check-")).resolve()
    try:
        folder = CheckFolder(root, task)
        archive = root / "source.tar.gz"
        source.seek(0)
        with archive.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        archives.unpack(archive, folder.source)
        archive.unlink()
        folder.plan.write_bytes(plan)
        folder.home.mkdir()
        folder.temporary.mkdir()
        yield folder
    finally:
        remove(root)
