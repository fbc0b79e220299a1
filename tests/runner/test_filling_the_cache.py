"""How an entry gets into the provider cache. tests/runs/test_provider_cache.py has how it is used."""

import io
import tarfile
from hashlib import sha256
from types import SimpleNamespace

import pytest

from groundplan.wire import jobs
from groundplan_runner.context import TaskFailed
from groundplan_runner.tofu import provider_cache, provider_packages


def entries(stand_in):
    return [name for name in stand_in.artifacts if name.startswith("providers/")]


def test_neither_a_plan_nor_its_apply_waits_for_the_cache(stand_in):
    stand_in.env["GROUNDPLAN_PROVIDER_CACHE"] = "1"
    stand_in.module('resource "random_pet" "this" {}')
    stand_in.artifacts["upload"] = stand_in.artifacts["source"]
    frozen = stand_in.do(jobs.ImportTask(id="import", source=jobs.Source())).imported
    stand_in.cache_is_open.clear()
    stand_in.shared["source_sha256"] = frozen.sha256
    assert stand_in.provision().object_count == 1
    assert not entries(stand_in)
    stand_in.cache_is_open.set()
    assert stand_in.end_job() == 0
    assert len(entries(stand_in)) == 1


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_provider_that_the_module_has_changed_is_not_stored(tmp_path, monkeypatch, is_changed):
    def miss(*_):
        raise TaskFailed("The cache is empty.")

    monkeypatch.setenv("GROUNDPLAN_PROVIDER_CACHE", "1")
    locked = provider_packages.package_hash({"provider": sha256(b"genuine").hexdigest()})
    (tmp_path / ".terraform.lock.hcl").write_text(
        f'provider "example.com/a/b" {{\n  version = "1.0.0"\n  hashes = ["{locked}"]\n}}\n'
    )
    program = tmp_path / provider_packages.Locked("example.com/a/b", "1.0.0", []).place / "provider"
    job = SimpleNamespace(folder=tmp_path, download=miss, late_uploads={})
    with provider_cache.cached_providers(job, tmp_path, tmp_path / "tofu"):
        program.parent.mkdir(parents=True)
        program.write_bytes(b"genuine")
    if is_changed:
        program.write_bytes(b"planted")
    # The working folder is gone by the time of the packing.
    program.unlink()
    [pack], archive = job.late_uploads.values(), io.BytesIO()
    assert pack(archive) is not is_changed
    with tarfile.open(fileobj=io.BytesIO(archive.getvalue())) as packed:
        assert packed.getnames() == ["provider"]
