"""Installs a conda-forge package, or lists its versions. The toolchain runs this as a program."""

import asyncio
import hashlib
import os
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path

import rattler
from rattler.package_streaming import download_to_path

from groundplan.adapters.tools.hashes import SHA256


async def install(package: str, version: str, platform: str, here: str, prefix: str, downloads: str) -> None:
    """A version of fewer than three parts stands for its newest release."""
    exact = version.count(".") == 2
    records = await _solve(package, version, platform, downloads, exact=exact, is_here=platform == here)
    if package.startswith("terraform-provider-"):
        # A provider is a static program, and some builds would bring Terraform along.
        records = [record for record in records if record.name.normalized == package]
    await _link(records, platform, prefix, Path(downloads) / "packages")


async def archives(package: str, version: str, platform: str, downloads: str) -> None:
    """Prints the SHA-256 and the name of each archive that `install_pinned` needs."""
    for record in await _solve(package, version, platform, downloads):
        print(_sha256(record), _archive_name(record), flush=True)


async def install_pinned(
    package: str, version: str, platform: str, prefix: str, folder: str, downloads: str
) -> None:
    """Installs from the archives in `folder`, after downloading those that are absent or wrong."""
    records = await _solve(package, version, platform, downloads)
    client = rattler.Client.default_client()
    for record in records:
        archive = Path(folder, _archive_name(record))
        if not _matches(archive, record):
            await download_to_path(client, record.url, archive)
            if not _matches(archive, record):
                raise ValueError(f"{archive.name} does not have the SHA-256 that the index gives it.")
        record.url = archive.as_uri()
    await _link(records, platform, prefix, Path(folder) / "unpacked")


async def versions(package: str, platform: str, downloads: str) -> None:
    gateway = rattler.Gateway(cache_dir=Path(downloads) / "index")
    found = await gateway.query(["conda-forge"], [rattler.Subdir(platform)], [package], recursive=False)
    print(*{str(record.version) for records in found for record in records}, flush=True)


async def _solve(
    package: str, version: str, platform: str, downloads: str, *, exact: bool = True, is_here: bool = True
) -> list[rattler.RepoDataRecord]:
    if is_here:
        system = [found.into_generic() for found in rattler.VirtualPackage.detect()]
    else:
        # Another platform means Amazon Linux 2023, on which Lambda and the runner run.
        system = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(release), rattler.BuildString("0")
            )
            for name, release in (("__unix", "0"), ("__linux", "5.10"), ("__glibc", "2.34"))
        ]
    wanted = f"{package} =={version}" if exact else f"{package} {version}.*"
    if sha256 := SHA256.get(f"{package}-{version}-{platform}"):
        wanted += f"[sha256={sha256}]"
    return await rattler.solve(
        ["conda-forge"],
        [wanted],
        gateway=rattler.Gateway(cache_dir=Path(downloads) / "index"),
        platforms=[rattler.Subdir(platform), rattler.Subdir("noarch")],
        virtual_packages=system,
    )


async def _link(records: list[rattler.RepoDataRecord], platform: str, prefix: str, unpacked: Path) -> None:
    await rattler.install(
        records, prefix, cache_dir=unpacked, platform=rattler.Subdir(platform), show_progress=False
    )


def _archive_name(record: rattler.RepoDataRecord) -> str:
    return Path(record.file_name).name


def _sha256(record: rattler.RepoDataRecord) -> str:
    if not record.sha256:
        raise ValueError(f"The index gives no SHA-256 for {record.file_name}.")
    return record.sha256.hex()


def _matches(archive: Path, record: rattler.RepoDataRecord) -> bool:
    if not archive.exists():
        return False
    with archive.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == _sha256(record)


COMMANDS: dict[str, Callable[..., Coroutine[None, None, None]]] = {
    "install": install,
    "archives": archives,
    "install-pinned": install_pinned,
    "versions": versions,
}

if __name__ == "__main__":
    try:
        asyncio.run(COMMANDS[sys.argv[1]](*sys.argv[2:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    # rattler's threads can crash the interpreter while it shuts down.
    os._exit(0)
