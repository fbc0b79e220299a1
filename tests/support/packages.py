"""Packages that tests run outside the development environment, installed once into the tools' cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys

from groundplan.adapters.tools import toolchain


def npm_packages(pins):
    """The folder whose `node_modules` holds what the `package-lock.json` in the folder `pins` names."""

    def install(folder):
        shutil.copytree(pins, folder, dirs_exist_ok=True)
        node = toolchain.executable("node")
        tools = node.parent if node.with_name("npm").exists() else toolchain.fetch("node") / "bin"
        subprocess.run(
            [tools / "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"],
            cwd=folder,
            env={**os.environ, "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"},
            check=True,
        )

    return _once(pins.name, pins / "package-lock.json", install)


def wheels(requirements, python_version):
    """A folder for the path of another Python, with the wheels that `requirements` pins by hash."""

    def install(folder):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-user"]
        exactly = ["--require-hashes", "--no-deps", "--no-compile", "--only-binary=:all:", "--upgrade"]
        where = [f"--python-version={python_version}", "--target", folder, "--requirement", requirements]
        subprocess.run([*pip, *exactly, *where], check=True)

    return _once(f"{requirements.stem}-{python_version}", requirements, install)


def _once(name, lock_file, install):
    digest = hashlib.sha256(lock_file.read_bytes()).hexdigest()[:12]
    folder = toolchain.cache_folder() / f"{name}-{digest}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "installing").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            install(folder)
            (folder / "installed").touch()
    return folder
