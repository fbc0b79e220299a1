"""Builds the layer, the functions and the runner as zip files, without Docker.

The same code gives the same bytes, so a deployment that changes nothing uploads and updates nothing.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from groundplan.adapters.tools import toolchain
from groundplan.domain.base.errors import Unavailable
from groundplan_infra.runtime import GLIBC_MINOR, PYTHON

REQUIREMENTS = Path(__file__).parent / "requirements"

# Unzipping loses the mode of a file, both in CodeBuild and in Python's zipfile. The runner checks that the
# module's user can change none of these files; see groundplan_runner/isolation.py.
START = f"""\
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cd "$here"
chmod -R u=rwX,go=rX .
chmod 755 bin/*
export GROUNDPLAN_MODULE_USER=nobody
export PATH="$here/bin:$PATH" PYTHONPATH="$here/python" PYTHONUNBUFFERED=1
exec python{PYTHON} -m groundplan_runner
"""


@dataclass(frozen=True)
class Recipe:
    packages: tuple[str, ...]
    folder: str = ""
    requirements: str | None = None
    programs: tuple[str, ...] = ()


RECIPES = {
    "layer": Recipe(("groundplan",), "python", "lambda.txt"),
    "functions": Recipe(("groundplan_functions",)),
    "runner": Recipe(("groundplan", "groundplan_runner"), "python", "runner.txt", ("tofu", "opa")),
}


def build(name: str, folder: Path) -> Path:
    recipe = RECIPES[name]
    bundle = folder / f"{name}.zip"
    bundle.unlink(missing_ok=True)
    if recipe.requirements:
        shutil.copyfile(_third_party(recipe, REQUIREMENTS / recipe.requirements), bundle)
    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        for package in recipe.packages:
            spec = find_spec(package)
            assert spec and spec.origin
            litter = shutil.ignore_patterns("__pycache__", ".*")
            shutil.copytree(Path(spec.origin).parent, root / recipe.folder / package, ignore=litter)
        if recipe.programs:
            (root / "start").write_text(START, newline="\n")
        _compile(root)
        _append(root, bundle)
    return bundle


def _third_party(recipe: Recipe, requirements: Path) -> Path:
    """Wheels and programs, which take most of the time and seldom change."""
    pins = [PYTHON, GLIBC_MINOR, recipe, [toolchain.TOOLS[name] for name in recipe.programs]]
    key = hashlib.sha256(repr(pins).encode() + requirements.read_bytes() + Path(__file__).read_bytes())
    cached = toolchain.cache_folder() / "bundles" / f"{requirements.stem}-{key.hexdigest()[:16]}.zip"
    cached.parent.mkdir(parents=True, exist_ok=True)
    with (cached.parent / f"{requirements.stem}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if cached.exists():
            return cached
        with TemporaryDirectory(dir=cached.parent) as temporary:
            root, partial = Path(temporary, "root"), Path(temporary, "partial.zip")
            _install(requirements, root / recipe.folder)
            for program in recipe.programs:
                (root / "bin").mkdir(exist_ok=True)
                (root / "bin" / program).symlink_to(toolchain.fetch(program, "linux-64") / "bin" / program)
            _compile(root)
            _append(root, partial)
            partial.replace(cached)
    return cached


def _install(requirements: Path, target: Path) -> None:
    # pip takes a platform literally, so each older one that still runs there must be listed.
    platforms = [f"manylinux_2_{minor}" for minor in range(GLIBC_MINOR, 4, -1)] + ["manylinux2014"]
    _run(
        f"install the wheels of {requirements.name}",
        [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"],
        ["--require-hashes", "--no-deps", "--no-compile", "--only-binary=:all:", "--no-user"],
        ["--implementation=cp", f"--python-version={PYTHON}"],
        [f"--platform={platform}_x86_64" for platform in platforms],
        ["--target", str(target), "--requirement", str(requirements)],
    )
    # Scripts name this machine's Python, and RECORD holds their hashes.
    shutil.rmtree(target / "bin", ignore_errors=True)
    for record in target.glob("*.dist-info/RECORD"):
        record.unlink()


def _compile(root: Path) -> None:
    """Lambda cannot write .pyc files, and a zip file keeps no true times to check them against."""
    _run(
        f"compile for Python {PYTHON}",
        [str(toolchain.executable("python")), "-s", "-P", "-m", "compileall", "-q"],
        ["--invalidation-mode=unchecked-hash", "-s", str(root), str(root)],
    )


def _append(root: Path, bundle: Path) -> None:
    with ZipFile(bundle, "a") as archive:
        for path in sorted(each for each in root.rglob("*") if each.is_file()):
            entry = ZipInfo(path.relative_to(root).as_posix())
            entry.external_attr = (0o100755 if path.parent == root / "bin" else 0o100644) << 16
            archive.writestr(entry, path.read_bytes(), ZIP_DEFLATED, compresslevel=3)


def _run(purpose: str, *parts: list[str]) -> None:
    # PYTHONPYCACHEPREFIX and PYTHONOPTIMIZE would put the compiled files where Lambda does not look.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(
        [argument for part in parts for argument in part],
        env=environment | {"PYTHONHASHSEED": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise Unavailable(f"Cannot {purpose}:\n{(done.stdout + done.stderr).strip()[-1500:]}")
