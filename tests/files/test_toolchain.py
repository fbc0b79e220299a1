import socket
import subprocess
import sys

import pytest

from groundplan.adapters.tools import toolchain
from groundplan.adapters.tools.hashes import SHA256
from groundplan.domain.base.errors import Invalid, Unavailable


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, and a network that refuses every connection."""
    monkeypatch.setenv("GROUNDPLAN_CACHE", str(tmp_path / "cache"))
    for name in ("NO_PROXY", "no_proxy", "GROUNDPLAN_PROVIDERS"):
        monkeypatch.delenv(name, raising=False)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        yield


def put_on_path(folder, monkeypatch, release):
    program = folder / "tofu"
    program.write_text(f"#!/bin/sh\necho asked >> {folder}/calls\necho OpenTofu v{release}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    return program


def test_a_program_on_path_is_used_and_asked_for_its_release_once(cache, tmp_path, monkeypatch):
    program = put_on_path(tmp_path, monkeypatch, "1.12.0")
    assert [toolchain.executable("tofu") for _ in range(3)] == [program] * 3
    assert (tmp_path / "calls").read_text() == "asked\n"


def test_an_old_program_is_passed_over_and_a_failed_download_says_why(cache, tmp_path, monkeypatch, capsys):
    put_on_path(tmp_path, monkeypatch, "1.9.1")
    with pytest.raises(Unavailable, match=r"(?s)Cannot fetch opentofu.*network connection"):
        toolchain.executable("tofu")
    assert "Fetching opentofu" in capsys.readouterr().err


def test_a_version_cannot_name_another_folder(cache):
    with pytest.raises(Invalid):
        toolchain.fetch("terraform", version="../1")


def test_a_warm_call_does_not_import_rattler():
    toolchain.executable("tofu")
    code = "from groundplan.adapters.tools.toolchain import *; executable('tofu')"
    code += "; print('rattler' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False\n", "")


@pytest.mark.parametrize(("version", "mirrored"), [(toolchain.PROVIDERS["random"], True), ("3.1.0", False)])
def test_the_mirror_serves_a_provider_only_at_its_pinned_version(tmp_path, monkeypatch, version, mirrored):
    lock_file = tmp_path / ".terraform.lock.hcl"
    lock_file.write_text(
        f'provider "registry.opentofu.org/hashicorp/random" {{\n  version = "{version}"\n}}\n'
    )
    monkeypatch.delenv("GROUNDPLAN_PROVIDERS", raising=False)
    settings = toolchain.mirror_installation(lock_file)
    assert ("hashicorp/random" in settings, "direct {" in settings) == (mirrored, True)
    monkeypatch.setenv("GROUNDPLAN_PROVIDERS", "mirror")
    assert "direct {" not in toolchain.mirror_installation(lock_file)


def test_every_exact_pin_has_a_hash():
    pins = [pin[:2] for pin in toolchain.TOOLS.values() if pin.version.count(".") == 2]
    pins += [(f"terraform-provider-{name}", version) for name, version in toolchain.PROVIDERS.items()]
    # The older engine that docs/engines.md names as pinned.
    pins.append(("opentofu", "1.9.1"))
    assert {f"{package}-{version}-linux-64" for package, version in pins} == SHA256.keys()
