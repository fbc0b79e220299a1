"""The program that runs a version: a build of OpenTofu or Terraform, from conda-forge or an address."""

import http.client
import re
import shutil
import tempfile
import urllib.request
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

from groundplan.adapters.tools import toolchain
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Unavailable
from groundplan.domain.base.loopback import is_loopback
from groundplan.domain.templates.engines import OLDEST_OPENTOFU, TOO_OLD, Engine, release_of
from groundplan.wire.jobs import Access
from groundplan_runner.archives import sha256_of
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.environment import environment
from groundplan_runner.isolation import as_runner

DOWNLOAD_BYTES = 500 * limits.MB


def identified(engine: Engine, job: JobContext) -> Engine:
    """The same build with its exact version, by which a later job can find it again."""
    version = engine.version or (_reported_version(engine, job) if engine.url else own_version())
    found = engine.model_copy(update={"version": version, "is_default": False})
    if found.name == "opentofu" and found.is_before(*OLDEST_OPENTOFU):
        raise TaskFailed(f"The build is {found.title}. {TOO_OLD}")
    return found


@as_runner()
def engine_program(engine: Engine, job: JobContext) -> Path:
    name = "tofu" if engine.name == "opentofu" else "terraform"
    if engine.url:
        return _from_address(engine, name, job)
    if name == "tofu" and engine.version in (None, toolchain.own_version(name)):
        return toolchain.executable(name)
    try:
        return toolchain.fetch(name, version=engine.version) / "bin" / name
    except Unavailable as failure:
        raise TaskFailed(failure.detail) from None


@as_runner()
def own_version() -> str:
    """Of the OpenTofu that comes with the runner."""
    return toolchain.own_version("tofu")


@as_runner()
def available_versions() -> list[str]:
    """Of OpenTofu, oldest first."""
    offered = {*toolchain.published_versions("tofu"), own_version()}
    return sorted((each for each in offered if release_of(each) >= OLDEST_OPENTOFU), key=release_of)


def _reported_version(engine: Engine, job: JobContext) -> str:
    command: list[str | Path] = [engine_program(engine, job), "version"]
    env = environment(job, Access())
    done = job.run(command, job.home, env, quiet=True, timeout=60)
    found = re.search(r"^(OpenTofu|Terraform) v(\d+\.\d+\.\d+)", done.tail, re.M)
    if done.code or not found or found[1] != engine.product:
        raise TaskFailed(
            f"The program that was downloaded is not {engine.product}. It said: {done.tail[-500:]}"
        )
    return found[2]


def _from_address(engine: Engine, name: str, job: JobContext) -> Path:
    sha256 = (engine.sha256 or "").removeprefix("sha256:").lower()
    if not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise TaskFailed(f"A build of {engine.product} that is given by its address needs its SHA-256 too.")
    program = toolchain.cache_folder() / "engines" / sha256 / name
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            job.log(f"Downloading {engine.product}.")
            download = _download(engine.url or "", Path(folder) / "download", job, engine.product)
            if (found := sha256_of(download)) != sha256:
                raise TaskFailed(
                    f"The {engine.product} that was downloaded has the SHA-256 {found}, not {sha256}."
                )
            binary = _unzipped(download, name)
            binary.chmod(0o755)
            binary.replace(program)
    return program


def _download(url: str, path: Path, job: JobContext, product: str) -> Path:
    local = is_loopback(urlsplit(url).hostname)
    if not (url.startswith("https://") or (url.startswith("http://") and local)):
        raise TaskFailed(f"{product}'s address must begin with https://.")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if local else None))
    try:
        with opener.open(url, timeout=60) as reply, path.open("wb") as file:
            while piece := reply.read(limits.MB):
                job.check_cancelled()
                file.write(piece)
                if file.tell() > DOWNLOAD_BYTES:
                    raise TaskFailed(f"{product}'s download is larger than {DOWNLOAD_BYTES // limits.MB} MB.")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise TaskFailed(f"{product} could not be downloaded: {error}") from None
    return path


def _unzipped(download: Path, name: str) -> Path:
    """Both makers publish zip files; anything else is taken to be the program itself."""
    with download.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return download
    binary = download.with_name(name)
    try:
        with (
            zipfile.ZipFile(download) as archive,
            archive.open(name) as source,
            binary.open("wb") as file,
        ):
            shutil.copyfileobj(source, file)
    except (KeyError, zipfile.BadZipFile):
        raise TaskFailed(f'The zip file that was downloaded holds no program named "{name}".') from None
    return binary
