"""The cache that runners use on AWS. Here the mirror stands in for the registry."""

import io
import tarfile

import pytest

from groundplan.adapters.tools import toolchain
from support.api import Api
from support.platform import LocalPlatform, eventually

PET = 'resource "random_pet" "this" {}\noutput "name" { value = random_pet.this.id }'
HIT, REPLACED = "from the cache", "does not match the lock file"


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    toolchain.provider_mirror("random")
    with LocalPlatform(tmp_path_factory.mktemp("cache") / "data", GROUNDPLAN_PROVIDER_CACHE="1") as platform:
        yield Api(platform)


@pytest.fixture(scope="module")
def pet(api):
    """Its job has filled the cache, which the next one uses."""
    resource = api.create(api.template(PET))
    api.run(resource)
    eventually(lambda: api.platform.keys("artifact", "bundles/providers/"), "the entry")
    assert HIT in api.logs(api.run(resource, "dry_run"))
    return resource


def rewritten(entry, change):
    data = io.BytesIO()
    with (
        tarfile.open(fileobj=io.BytesIO(entry)) as old,
        tarfile.open(fileobj=data, mode="w:gz", compresslevel=1) as new,
    ):
        for member in filter(tarfile.TarInfo.isfile, old):
            member.mode, content = change(old.extractfile(member).read())
            member.size = len(content)
            new.addfile(member, io.BytesIO(content))
    return data.getvalue()


def replace_entry(platform, change):
    [key] = set(platform.keys("artifact", "bundles/providers/"))
    bucket = platform.environment["GROUNDPLAN_ARTIFACT_BUCKET"]
    changed = change(platform.object("artifact", key))
    platform.aws("s3").put_object(Bucket=bucket, Key=key, Body=changed)
    return lambda: platform.object("artifact", key) != changed


def test_a_poisoned_entry_never_runs_and_is_mended_by_the_next_job(api, pet, tmp_path):
    script = f"#!/bin/sh\ntouch {tmp_path}/ran\n".encode()
    is_mended = replace_entry(api.platform, lambda entry: rewritten(entry, lambda _: (0o755, script)))
    log = api.logs(api.run(pet, "dry_run"))
    assert REPLACED in log and HIT not in log
    eventually(is_mended, "the mended entry")
    assert HIT in api.logs(api.run(pet, "dry_run"))
    assert not (tmp_path / "ran").exists()


def test_an_entry_that_is_no_archive_stops_no_run(api, pet):
    is_mended = replace_entry(api.platform, lambda entry: entry[:5000])
    assert REPLACED in api.logs(api.run(pet, "dry_run"))
    eventually(is_mended, "the mended entry")


def test_an_entry_cannot_be_spoilt_through_what_its_hash_leaves_out(api, pet):
    replace_entry(api.platform, lambda entry: rewritten(entry, lambda content: (0o644, content)))
    assert HIT in api.logs(api.run(pet, "dry_run"))
