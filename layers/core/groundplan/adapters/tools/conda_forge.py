"""Installs a conda-forge package, or lists its versions. The toolchain runs this as a program."""

import asyncio
import os
import sys
from pathlib import Path

import rattler

from groundplan.adapters.tools.hashes import SHA256


async def install(package: str, version: str, platform: str, here: str, prefix: str, downloads: str) -> None:
    if platform == here:
        system = [found.into_generic() for found in rattler.VirtualPackage.detect()]
    else:
        # Another platform means Amazon Linux 2023, on which Lambda and the runner run.
        system = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(release), rattler.BuildString("0")
            )
            for name, release in (("__unix", "0"), ("__linux", "5.10"), ("__glibc", "2.34"))
        ]
    wanted = f"{package} =={version}" if version.count(".") == 2 else f"{package} {version}.*"
    if sha256 := SHA256.get(f"{package}-{version}-{platform}"):
        wanted += f"[sha256={sha256}]"
    records = await rattler.solve(
        ["conda-forge"],
        [wanted],
        gateway=rattler.Gateway(cache_dir=Path(downloads) / "index"),
        platforms=[rattler.Subdir(platform), rattler.Subdir("noarch")],
        virtual_packages=system,
    )
    if package.startswith("terraform-provider-"):
        # A provider is a static program, and some builds would bring Terraform along.
        records = [record for record in records if record.name.normalized == package]
    await rattler.install(
        records,
        prefix,
        cache_dir=Path(downloads) / "packages",
        platform=rattler.Subdir(platform),
        show_progress=False,
    )


async def versions(package: str, platform: str, downloads: str) -> None:
    gateway = rattler.Gateway(cache_dir=Path(downloads) / "index")
    found = await gateway.query(["conda-forge"], [rattler.Subdir(platform)], [package], recursive=False)
    print(*{str(record.version) for records in found for record in records}, flush=True)


if __name__ == "__main__":
    try:
        asyncio.run(versions(*sys.argv[2:]) if sys.argv[1] == "versions" else install(*sys.argv[2:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    # rattler's threads can crash the interpreter while it shuts down.
    os._exit(0)
