import hashlib
import io
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import pytest
from botocore.exceptions import ClientError

from groundplan.adapters.tools import toolchain
from local.harness import unique


@pytest.fixture
def s3(probed):
    return probed.aws("s3")


@pytest.fixture
def place(probed):
    return {"Bucket": probed.bucket, "Key": f"{unique()}/env:/a b+é%20.tfstate"}


def is_on_disk(platform, content):
    return any(path.read_bytes() == content for path in (platform.data / "objects").iterdir())


def test_of_simultaneous_conditional_writes_one_wins(s3, place):
    def lock(number):
        try:
            return s3.put_object(**place, Body=str(number), IfNoneMatch="*") and "won"
        except ClientError as error:
            return error.response["Error"]["Code"]

    for _ in range(2):
        with ThreadPoolExecutor(16) as pool:
            assert sorted(pool.map(lock, range(16))) == ["PreconditionFailed"] * 15 + ["won"]
        s3.delete_object(**place)


def test_versions_are_listed_newest_first_and_each_can_be_read(s3, place):
    ids = [s3.put_object(**place, Body=str(n), Metadata={"n": str(n)})["VersionId"] for n in range(4)]
    s3.delete_object(**place)
    listing = s3.list_object_versions(Bucket=place["Bucket"], Prefix=place["Key"])
    assert [each["VersionId"] for each in listing["Versions"]] == ids[::-1]
    assert [each["IsLatest"] for each in listing["DeleteMarkers"]] == [True]
    assert s3.list_objects_v2(Bucket=place["Bucket"], Prefix=place["Key"])["KeyCount"] == 0
    second = s3.get_object(**place, VersionId=ids[1])
    assert (second["Body"].read(), second["Metadata"], second["ServerSideEncryption"]) == (
        b"1",
        {"n": "1"},
        "aws:kms",
    )
    s3.copy_object(**place, CopySource=place | {"VersionId": ids[2]})
    assert s3.get_object(**place)["Body"].read() == b"2"


def test_a_deleted_version_is_gone_from_the_disk(probed, s3, place):
    secrets = [os.urandom(16) for _ in range(3)]
    ids = [s3.put_object(**place, Body=secret)["VersionId"] for secret in secrets]
    s3.delete_object(**place, VersionId=ids[2])
    s3.delete_objects(
        Bucket=place["Bucket"], Delete={"Objects": [{"Key": place["Key"], "VersionId": ids[0]}]}
    )
    assert [is_on_disk(probed, secret) for secret in secrets] == [False, True, False]
    assert s3.get_object(**place)["Body"].read() == secrets[1]


def test_every_version_can_be_deleted_while_paging(s3, place):
    for n in range(5):
        s3.put_object(**place, Body=str(n))
    listing = {"Bucket": place["Bucket"], "Prefix": place["Key"]}
    for page in s3.get_paginator("list_object_versions").paginate(**listing, MaxKeys=2):
        for version in page.get("Versions", []):
            s3.delete_object(**place, VersionId=version["VersionId"])
    assert "Versions" not in s3.list_object_versions(**listing)


@pytest.mark.parametrize("kind", ["application/zip", "application/x-www-form-urlencoded"])
def test_a_presigned_address_takes_and_gives_the_whole_body(probed, s3, place, kind):
    body = os.urandom(2_000_000)
    upload, download = (s3.generate_presigned_url(name, place) for name in ("put_object", "get_object"))
    assert probed.http.put(upload, content=body, headers={"content-type": kind}).status_code == 200
    assert probed.http.get(download).content == body
    assert probed.http.get(download, headers={"range": "bytes=10-19"}).content == body[10:20]
    head = s3.head_object(**place)
    assert (head["ContentLength"], head["ETag"]) == (len(body), f'"{hashlib.md5(body).hexdigest()}"')


def test_a_large_object_is_kept_only_if_its_condition_holds(probed, s3, place):
    kept, refused = b"k" * 2_000_000, os.urandom(2_000_000)
    assert s3.put_object(**place, Body=kept, IfNoneMatch="*")["ETag"] == s3.head_object(**place)["ETag"]
    with pytest.raises(ClientError, match="PreconditionFailed"):
        s3.put_object(**place, Body=refused, IfNoneMatch="*")
    assert not is_on_disk(probed, refused)
    s3.copy_object(**place | {"Key": f"{place['Key']}-copy"}, CopySource=place)
    assert (
        probed.inside(["s3", "get_object", place | {"Key": f"{place['Key']}-copy"}])[0]["Body"]
        == kept.decode()
    )


def test_a_large_object_passes_without_being_held_in_memory(probed, s3, place):
    body, process = os.urandom(1024) * 100 * 1024, psutil.Process(probed.process.pid)
    s3.put_object(**place, Body=b"warm")
    sizes = [process.memory_info().rss]
    with ThreadPoolExecutor(1) as pool:
        copy = pool.submit(lambda: s3.put_object(**place, Body=body) and s3.get_object(**place))
        while not wait([copy], 0.01).done:
            sizes.append(process.memory_info().rss)
    assert copy.result()["Body"].read() == body
    assert max(sizes) - sizes[0] < len(body) / 2
    s3.delete_object(**place, VersionId=copy.result()["VersionId"])


def test_a_multipart_upload_becomes_one_object(s3, place):
    body = os.urandom(9 * 1024 * 1024)
    s3.upload_fileobj(io.BytesIO(body), **place)
    assert s3.get_object(**place)["Body"].read() == body


def test_a_function_and_a_client_over_http_see_the_same_objects(probed, s3, place):
    missing, _ = probed.inside(["s3", "get_object", place], ["s3", "put_object", place | {"Body": "inside"}])
    assert missing["Error"]["Code"] == "NoSuchKey"
    assert s3.get_object(**place)["Body"].read() == b"inside"
    s3.put_object(**place, Body="outside")
    assert probed.inside(["s3", "get_object", place])[0]["Body"] == "outside"


@pytest.mark.parametrize("header", [{"host": "example.com:80"}, {"origin": "https://example.com"}])
def test_a_web_page_cannot_use_the_account(probed, header):
    assert probed.http.get(f"{probed.about['aws_url']}/{probed.bucket}", headers=header).status_code == 403


def test_opentofu_keeps_its_state_and_lock_in_the_bucket(probed, s3, tmp_path):
    key = unique()
    backend = {"bucket": probed.bucket, "key": key, "region": "us-east-1", "use_lockfile": True}
    backend |= {"endpoints": {"s3": probed.about["aws_url"]}, "use_path_style": True}
    backend |= {"access_key": "test", "secret_key": "test"}
    backend |= {"skip_credentials_validation": True, "skip_requesting_account_id": True}
    module = {
        "terraform": {"backend": {"s3": backend}},
        "resource": {"terraform_data": {"a": {"input": "kept"}}},
    }
    (tmp_path / "main.tf.json").write_text(json.dumps(module))
    environment = {"HOME": str(tmp_path), "CHECKPOINT_DISABLE": "1", "AWS_EC2_METADATA_DISABLED": "true"}

    def tofu(*arguments):
        command = [toolchain.executable("tofu"), *arguments, "-no-color"]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    for result in (tofu("init"), tofu("apply", "-auto-approve")):
        assert result.returncode == 0, result.stderr
    assert b"kept" in s3.get_object(Bucket=probed.bucket, Key=key)["Body"].read()
    s3.put_object(Bucket=probed.bucket, Key=f"{key}.tflock", Body='{"ID": "someone-else"}', IfNoneMatch="*")
    assert "someone-else" in tofu("plan").stderr
