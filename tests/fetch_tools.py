"""Fetches the programs that the tests need, once, before the workers start."""

import os
import shutil
import subprocess
import sys

from groundplan.adapters.tools import pinned, toolchain
from groundplan.domain.checks.tools import Tool
from support.browser import find_chromium


def install_chromium():
    if shutil.which("apt-get") and os.geteuid() == 0:
        quiet = {"env": {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}, "stdout": subprocess.DEVNULL}
        for arguments in (["update"], ["install", "-y", "chromium"]):
            subprocess.run(["apt-get", "-qq", *arguments], check=True, **quiet)
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


if __name__ == "__main__":
    for name in ("tofu", "opa", "node"):
        toolchain.executable(name)
    toolchain.provider_mirror("aws", "random", "null", "time", "local")
    if "--fast" not in sys.argv:
        for name in ("etcd", "gitea", "kubernetes-server"):
            toolchain.fetch(name)
        toolchain.fetch("tofu", version="1.9.1")
        for name in ("tflint", "trivy"):
            pinned.fetch(Tool(name, toolchain.TOOLS[name].version))
        if not find_chromium():
            install_chromium()
