"""The program that runs a version: OpenTofu, or a Terraform that the user has chosen."""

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
from groundplan.domain.base.loopback import is_loopback
from groundplan.wire.jobs import Engine
from groundplan_runner.archives import sha256_of
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.isolation import as_runner

DOWNLOAD_BYTES = 500 * limits.MB


@as_runner()
def engine_program(engine: Engine, job: JobContext) -> Path:
    if engine.name == "opentofu":
        return toolchain.executable("tofu")
    if not engine.url:
        return toolchain.fetch("terraform", version=engine.version) / "bin" / "terraform"
    sha256 = (engine.sha256 or "").removeprefix("sha256:").lower()
    if not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise TaskFailed("A Terraform that is given by its address needs its SHA-256 too.")
    program = toolchain.cache_folder() / "engines" / sha256 / "terraform"
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            job.log("Downloading Terraform.")
            download = _download(engine.url, Path(folder) / "download", job)
            if (found := sha256_of(download)) != sha256:
                raise TaskFailed(f"The Terraform that was downloaded has the SHA-256 {found}, not {sha256}.")
            binary = _unzipped(download)
            binary.chmod(0o755)
            binary.replace(program)
    return program


def _download(url: str, path: Path, job: JobContext) -> Path:
    local = is_loopback(urlsplit(url).hostname)
    if not (url.startswith("https://") or (url.startswith("http://") and local)):
        raise TaskFailed("Terraform's address must begin with https://.")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if local else None))
    try:
        with opener.open(url, timeout=60) as reply, path.open("wb") as file:
            while piece := reply.read(limits.MB):
                job.check_cancelled()
                file.write(piece)
                if file.tell() > DOWNLOAD_BYTES:
                    raise TaskFailed(f"Terraform's download is larger than {DOWNLOAD_BYTES // limits.MB} MB.")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise TaskFailed(f"Terraform could not be downloaded: {error}") from None
    return path


def _unzipped(download: Path) -> Path:
    """HashiCorp publishes a zip file; anything else is taken to be the program itself."""
    with download.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return download
    binary = download.with_name("terraform")
    try:
        with (
            zipfile.ZipFile(download) as archive,
            archive.open("terraform") as source,
            binary.open("wb") as file,
        ):
            shutil.copyfileobj(source, file)
    except (KeyError, zipfile.BadZipFile):
        raise TaskFailed('The zip file at Terraform\'s address holds no program named "terraform".') from None
    return binary
