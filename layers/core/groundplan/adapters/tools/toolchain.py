"""The programs that Groundplan runs: taken from PATH, or fetched from conda-forge into a user cache."""

import fcntl
import hashlib
import json
import os
import platform as host
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from groundplan.adapters.files.text import decode_text
from groundplan.domain.base.errors import Invalid, Unavailable


class Pin(NamedTuple):
    package: str
    version: str
    # The oldest release on PATH that will do. Without one, PATH is not looked at.
    oldest: tuple[int, ...] | None = None
    version_argument: str = "--version"


LAMBDA_PYTHON = "3.13"
TOOLS = {
    "tofu": Pin("opentofu", "1.11.5", (1, 11)),
    "opa": Pin("opa", "1.17.0", (1, 0), "version"),
    "node": Pin("nodejs", "22", (20,)),
    "python": Pin("python", LAMBDA_PYTHON),
    "terraform": Pin("terraform", "1.15.5"),
    "etcd": Pin("etcd", "3.4.16"),
    "kubernetes-server": Pin("kubernetes-server", "1.34.3"),
    "gitea": Pin("gitea", "1.25.5"),
    # Those of the example checks.
    "tflint": Pin("tflint", "0.62.1"),
    "trivy": Pin("trivy", "0.70.0"),
}
# All are in the namespace `hashicorp`.
PROVIDERS = {
    "aws": "6.46.0",
    "azurerm": "4.74.0",
    "google": "7.33.0",
    "kubernetes": "3.1.0",
    "local": "2.9.0",
    "null": "3.3.0",
    "random": "3.9.0",
    "time": "0.14.0",
}
REGISTRIES = ("registry.opentofu.org", "registry.terraform.io")

_LOCKED = re.compile(r'^provider\s+"([^/"]+)/hashicorp/([^/"]+)"\s*\{\s*version\s*=\s*"([^"]+)"', re.M)


def cache_folder() -> Path:
    if chosen := os.environ.get("GROUNDPLAN_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "groundplan"


def command_user() -> int | None:
    """The `user` of a subprocess. An isolated runner must not pass its real user on to a command."""
    return None if os.geteuid() == os.getuid() else os.geteuid()


def executable(name: str) -> Path:
    """The program on PATH if it is new enough, otherwise the pinned build."""
    pin = TOOLS[name]
    found = shutil.which(name) if pin.oldest else None
    if found and pin.oldest and _release(Path(found), pin.version_argument) >= pin.oldest:
        return Path(found).absolute()
    return fetch(name) / "bin" / name


def own_version(name: str) -> str:
    """The version of `executable(name)`."""
    return ".".join(map(str, _release(executable(name), TOOLS[name].version_argument))) or TOOLS[name].version


def published_versions(name: str) -> list[str]:
    """The releases of a tool that conda-forge has for this machine, without pre-releases."""
    package = TOOLS[name].package
    try:
        printed = ask_conda_forge("versions", package, this_platform())
    except Unavailable as failure:
        raise Unavailable(f"Cannot list conda-forge's versions of {package}: {failure.detail}") from None
    return [each for each in printed.split() if re.fullmatch(r"\d+\.\d+\.\d+", each)]


def fetch(name: str, platform: str | None = None, *, version: str | None = None) -> Path:
    """The prefix that holds a tool's pinned build. `platform` is conda's name for one, such as `linux-64`."""
    pin = TOOLS[name]
    if version is not None and not re.fullmatch(r"\d+(\.\d+){0,2}", version):
        raise Invalid.field("version", f"A version of {name} looks like {pin.version}.")
    return _prefix(pin.package, version or pin.version, platform or this_platform())


def provider_mirror(*names: str) -> Path:
    """A filesystem mirror that holds these pinned providers, beside any that were fetched earlier."""
    mirror = cache_folder() / "providers"
    mirror.mkdir(parents=True, exist_ok=True)
    for name in names:
        if _is_mirrored(name):
            continue
        prefix = _prefix(f"terraform-provider-{name}", PROVIDERS[name], this_platform())
        build = next(path for path in prefix.glob(f"**/{name}/{PROVIDERS[name]}/*_*") if path.is_dir())
        for registry in REGISTRIES:
            link = mirror / registry / "hashicorp" / name / PROVIDERS[name] / build.name
            link.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(os.path.relpath(build, link.parent))
    return mirror


def mirror_installation(lock_file: Path | None = None, *, names: Iterable[str] | None = None) -> str:
    """CLI configuration that takes some providers from the mirror and all others from their registries.

    The mirror serves `names`; or those that `lock_file` locks at the pinned version; or else all it holds.
    With GROUNDPLAN_PROVIDERS=mirror no registry is asked.
    """
    if names is None and lock_file is not None:
        locked = (
            _LOCKED.findall(decode_text(lock_file.read_bytes(), lock_file.name))
            if lock_file.is_file()
            else []
        )
        names = [name for at, name, version in locked if at in REGISTRIES and PROVIDERS.get(name) == version]
    served = sorted(set(filter(_is_mirrored, PROVIDERS) if names is None else names))
    path = json.dumps(str(provider_mirror(*served)), ensure_ascii=False)
    patterns = json.dumps([f"{registry}/hashicorp/{name}" for name in served for registry in REGISTRIES])
    if mirror_only():
        methods = [f"filesystem_mirror {{\n    path = {path}\n  }}"]
    elif served:
        methods = [
            f"filesystem_mirror {{\n    path = {path}\n    include = {patterns}\n  }}",
            f"direct {{\n    exclude = {patterns}\n  }}",
        ]
    else:
        methods = ["direct {}"]
    return "provider_installation {\n" + "".join(f"  {method}\n" for method in methods) + "}\n"


def mirror_only() -> bool:
    return os.environ.get("GROUNDPLAN_PROVIDERS") == "mirror"


def _is_mirrored(name: str) -> bool:
    folders = [cache_folder() / "providers" / at / "hashicorp" / name / PROVIDERS[name] for at in REGISTRIES]
    return all(any(link.exists() for link in folder.glob("*_*")) for folder in folders)


def this_platform() -> str:
    arm = host.machine().lower() in ("arm64", "aarch64")
    if sys.platform == "darwin":
        return "osx-arm64" if arm else "osx-64"
    return "linux-aarch64" if arm else "linux-64"


def _release(program: Path, argument: str) -> tuple[int, ...]:
    """Remembered for as long as the file stays the same, because starting tofu takes a while."""
    status = program.stat()
    identity = f"{program.resolve()} {status.st_size} {status.st_mtime_ns}"
    note = cache_folder() / "releases" / hashlib.sha256(identity.encode()).hexdigest()[:32]
    printed = ""
    with suppress(OSError):
        printed = note.read_text("utf-8")
    if not printed:
        with suppress(OSError, subprocess.SubprocessError):
            printed = subprocess.run(
                [program, argument],
                env={**os.environ, "CHECKPOINT_DISABLE": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=60,
                user=command_user(),
                check=True,
            ).stdout
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(printed, "utf-8")
    number = re.search(r"(\d+)\.(\d+)\.(\d+)", printed)
    return tuple(map(int, number.groups())) if number else ()


def _prefix(package: str, version: str, platform: str) -> Path:
    prefix = cache_folder() / "tools" / f"{package}-{version}-{platform}"
    return install_once(prefix, package, version, lambda: _install(package, version, platform, prefix))


def install_once(prefix: Path, package: str, version: str, install: Callable[[], None]) -> Path:
    """Calls `install` to fill the prefix, unless this or another process has done so."""
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / f"{prefix.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                # One write, because two threads may be fetching.
                sys.stderr.write(f"Fetching {package} {version} from conda-forge, once...\n")
                sys.stderr.flush()
                # Packages record their prefix, so they cannot be built elsewhere and renamed into place.
                shutil.rmtree(prefix, ignore_errors=True)
                install()
                _keep_others_from_writing(prefix)
                complete.touch()
    except OSError as error:
        raise Unavailable(
            f"Cannot keep {package} in {cache_folder()}: {error.strerror}. "
            "Set GROUNDPLAN_CACHE to a folder that can be written."
        ) from error
    return prefix


def _keep_others_from_writing(prefix: Path) -> None:
    """Many packages let the group write their files, and modules and checks have the runner's group."""
    for path in prefix.rglob("*"):
        mode = path.lstat().st_mode
        if mode & 0o022 and not stat.S_ISLNK(mode):
            path.chmod(mode & 0o755)


def _install(package: str, version: str, platform: str, prefix: Path) -> None:
    try:
        ask_conda_forge("install", package, version, platform, this_platform(), str(prefix))
    except Unavailable as failure:
        raise Unavailable(
            f"Cannot fetch {package} {version} for {platform} from conda-forge: {failure.detail}\n"
            "The first use needs a network connection; later ones do not."
        ) from None


def ask_conda_forge(*arguments: str, give_up: Callable[[], None] | None = None) -> str:
    """In a process of its own: the caller may have an event loop, and rattler's threads outlive a call."""
    downloads = str(cache_folder() / "downloads")
    with subprocess.Popen(
        [sys.executable, "-m", "groundplan.adapters.tools.conda_forge", *arguments, downloads],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        user=command_user(),
    ) as process:
        try:
            printed, complaint = _communicate(process, give_up)
        finally:
            process.kill()
    if process.returncode:
        raise Unavailable(" ".join(complaint.split())[-400:] or f"exit status {process.returncode}")
    return printed


def _communicate(process: "subprocess.Popen[str]", give_up: Callable[[], None] | None) -> tuple[str, str]:
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.2)
        if give_up:
            give_up()
