"""What stays out of a frozen source."""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from groundplan.domain.templates.aws_providers import AwsProviders
from groundplan.domain.templates.module_schema import ModuleSchema
from groundplan_runner import archives

_STATE = re.compile(r".*\.tfstate(\.d|(\.\d+)?\.backup|\.lock\.info)?", re.S)
# An init would fetch the modules and providers of these, and no run uses them.
_TEST = re.compile(r".*\.(tf|tofu)test\.(hcl|json)", re.S)


class Frozen(NamedTuple):
    module: ModuleSchema
    providers: list[str]
    generator: bool = False
    needs_cluster: bool = False
    warnings: Sequence[str] = ()
    aws_providers: AwsProviders | None = None
    # The OpenTofu that was chosen because the module excludes the default.
    engine_version: str | None = None


def is_leftover(name: str) -> bool:
    """Of somebody's own work with git or tofu. State holds secrets, and would be taken for a resource's."""
    return name in (".git", ".terraform") or bool(_STATE.fullmatch(name) or _TEST.fullmatch(name))


def prune(tree: Path, unwanted: Callable[[str], bool], *, max_bytes: int) -> list[str]:
    """Removes what has an unwanted name, and links that would let a module read the runner's own files.

    Returns a warning for each such link.
    """
    warnings = []
    doomed: list[Path] = []

    def leave_out(path: PurePosixPath) -> bool:
        if not unwanted(path.name):
            if not ((tree / path).is_symlink() and archives.leads_outside(tree, tree / path)):
                return False
            warnings.append(f"Left out the link {path}, which leads outside the source.")
        doomed.append(tree / path)
        return True

    size = 0
    for count, path in enumerate(archives.walk(tree, leave_out), 1):
        size += (tree / path).lstat().st_size if not (tree / path).is_dir() else 0
        archives.check_size(size, count, max_bytes)
    for each in doomed:
        if each.is_dir() and not each.is_symlink():
            shutil.rmtree(each)
        else:
            each.unlink()
    return warnings
