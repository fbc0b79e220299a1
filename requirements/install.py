"""Installs a file of pins, and the clone itself, into `.venv`. It needs only the standard library.

uv does that several times faster than pip, but reads none of pip's settings. So they are handed over here,
and pip does the work where one of them cannot be, or where uv fails.
"""

import ast
import os
import re
import subprocess
import sys
import venv
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

BIN = Path(".venv/bin")
INSTALLER = Path(__file__).with_name("installer.txt")

# For each of pip's settings: uv's variable, and what separates a list in it. None if it has no
# bearing on what is installed.
_FOR_UV = {
    "index-url": ("UV_INDEX_URL", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cache-dir": None,
    "default-timeout": None,
    "disable-pip-version-check": None,
    "progress-bar": None,
    "retries": None,
    "root-user-action": None,
    "timeout": None,
}


def pip_settings(listed: str) -> dict[str, str]:
    """Those that `pip install` follows, from what `pip config list` prints."""
    entries = [line.partition("=") for line in listed.splitlines()]
    return {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for key, _, value in entries
        if key.startswith(section) and value != "''"
    }


def _names(requirements: str) -> set[str]:
    """The first word of each line, spelt as in the files of pins. That of an option starts with a dash."""
    return {re.sub(r"[_.]", "-", name) for name in re.findall(r"^\s*([\w.-]+)", requirements.lower(), re.M)}


def _may_constrain(file: Path, pins: str) -> bool:
    if not file.is_file():
        return True
    names = _names(file.read_text("utf-8", "replace"))
    return bool(names & _names(pins)) or any(name.startswith("-") for name in names)


def uv_variables(settings: Mapping[str, str], pins: str) -> dict[str, str] | None:
    """What makes uv take packages from where pip would. None if a setting cannot be handed over."""
    # Like pip, look in every index. The hashes decide what may be installed.
    variables = {"UV_NO_CONFIG": "1", "UV_INDEX_STRATEGY": "unsafe-best-match"}
    for name, value in settings.items():
        if name == "cert":
            variables["SSL_CERT_FILE"] = value
        elif name == "constraint":  # Together with hashes, uv accepts no range of versions.
            if any(_may_constrain(Path(file), pins) for file in value.split()):
                return None
        elif name not in _FOR_UV:
            return None
        elif counterpart := _FOR_UV[name]:
            variable, separator = counterpart
            variables[variable] = separator.join(value.split())
    return variables


def _pip() -> list[str | Path]:
    """This Python's own pip will do at first, which saves the seconds that a new one takes to compile."""
    if not (BIN / "python").exists():
        venv.create(BIN.parent, symlinks=True)
    if not (BIN / "pip").exists():
        if find_spec("pip"):
            return [sys.executable, "-m", "pip", "--python", BIN / "python"]
        subprocess.run([BIN / "python", "-m", "ensurepip", "--default-pip"], check=True)
    return [BIN / "python", "-m", "pip"]


def _installs(
    installer: list[str | Path], *steps: list[str], variables: Mapping[str, str] | None = None
) -> bool:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    environment |= variables or {}
    return all(
        subprocess.run([*installer, "--quiet", "--no-deps", *step], env=environment).returncode == 0
        for step in steps
    )


def install(file: str) -> bool:
    steps = ["--require-hashes", "-r", file], ["--no-build-isolation", "--editable", "."]
    pip = _pip()
    listed = subprocess.run([*pip, "config", "list"], stdout=subprocess.PIPE, text=True)
    pins = Path(file).read_text("utf-8")
    variables = None if listed.returncode else uv_variables(pip_settings(listed.stdout), pins)
    pip += ["install", "--no-compile"]
    if variables and _installs(pip, ["--require-hashes", "--only-binary", ":all:", "-r", str(INSTALLER)]):
        uv: list[str | Path] = [BIN / "uv", "pip", "install", "--python", BIN / "python"]
        if _installs(uv, *steps, variables=variables):
            return True
    print("Installing with pip, which takes a minute or more.", flush=True)
    return _installs(pip, *steps)


if __name__ == "__main__":
    sys.exit(0 if install(sys.argv[1]) else 1)
