import json
import os
import stat
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.adapters.state_backends.s3 import session_policy
from groundplan.domain.storages import LONGEST_PATH, AzureBlobConfig, S3Config, check_path, check_workspace
from integrations.making import aws, bucket, git, messages, storage
from support import toy
from support.api import Api, fields, unique

S3 = {"bucket": "states", "region": "us-east-1"}


@pytest.mark.parametrize(
    "path",
    [
        "/a",
        "a/",
        "a//b",
        "a/../b",
        "./a",
        "env:/blue/a",
        "a.tflock",
        "a*",
        "a?",
        "${x}",
        "a-md5",
        "a\n",
        "a" * 256,
    ],
    ids=lambda path: repr(path[:12]),
)
def test_a_path_that_could_reach_another_file_is_refused(api, echo, path):
    assert fields(api.create(echo, storage_path=path, status=422)) == ["storage_path"]


paths = st.lists(st.sampled_from(["a", "b", "/", ".", "env", ":", ".tflock", "-md5"]), max_size=6).map(
    "".join
)
workspaces = st.sampled_from(["default", "a", "b", "a.tflock", "a/b", "..", "env:"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.tuples(paths, workspaces), max_size=40))
def test_accepted_paths_and_workspaces_share_no_file_lock_or_checksum(places):
    accepted = [(path, space) for path, space in places if not (check_path(path) or check_workspace(space))]
    keys = [S3Config(**S3).key(*place) + end for place in accepted for end in ("", ".tflock", "-md5")]
    blobs = [
        AzureBlobConfig(storage_account_name="abc", container_name="abc").key(*place) for place in accepted
    ]
    assert (len(set(keys)), len(set(blobs))) == (len(keys), len(blobs))


def test_a_path_or_workspace_that_overfills_the_session_policy_is_refused_when_it_is_chosen(memory):
    api = Api(memory)
    config = {"bucket": "b" * 63, "region": "us-east-1", "dynamodb_table": "t" * 255}
    place = {"storage": storage(api, "s3", "sandbox", config)["name"]}
    template = api.template(toy.source())
    refusal = api.create(template, status=422, storage_path="p" * LONGEST_PATH, **place)
    assert messages(refusal).startswith("storage_path: With this storage")
    resource = api.create(template, storage_path="p" * 130, **place)
    assert messages(api.edit(resource, 422, workspace="w" * 90)).startswith("workspace: With this storage")


def test_the_longest_path_fits_in_a_session_policy():
    config = S3Config(bucket="b" * 63, region="ap-southeast-2")
    policy = session_policy(config, config.key("p" * LONGEST_PATH, "w" * 90), "aws-us-gov", True, True)
    assert len(json.dumps(policy, separators=(",", ":"))) <= 2048


def test_two_storages_that_reach_one_file_cannot_both_use_it(api, echo):
    first = bucket(api, workspace_key_prefix="spaces")
    second = bucket(api, name=first["config"]["bucket"])
    api.create(echo, storage=first["name"], storage_path="a.tfstate", workspace="blue")
    refused = api.create(echo, storage=second["name"], storage_path="spaces/blue/a.tfstate", status=409)
    assert refused["code"] == "state_path_taken"


def test_a_storage_in_use_is_neither_moved_nor_deleted(api, echo):
    name = bucket(api)["name"]
    path, resource = f"storages/{name}", api.create(echo, storage=name)
    for config in ({"bucket": "another"}, {"workspace_key_prefix": "spaces"}):
        assert resource["name"] in api.patch(path, {"config": config}, 409)["detail"]
    assert api.delete(path, 409)["code"] == "in_use"
    api.patch(path, {"integration": aws(api)["name"], "config": {"encrypt": True}})
    api.delete(f"resources/{resource['id']}")
    assert api.patch(path, {"config": {"bucket": "another"}})["config"]["bucket"] == "another"
    api.delete(path, 204)


def test_a_bad_storage_is_refused_with_its_cause(api, platform):
    artifacts = {**S3, "bucket": platform.environment["GROUNDPLAN_ARTIFACT_BUCKET"]}
    team = api.create(api.template(None))
    for kind, through, config, said in (
        ("s3", "sandbox", artifacts, "the platform's own files"),
        ("s3", "sandbox", {**S3, "bucket": "s3://states"}, "without s3://"),
        ("s3", "sandbox", {**S3, "workspace_key_prefix": "*"}, "config.workspace_key_prefix"),
        ("s3", "sandbx", S3, 'Did you mean "sandbox"'),
        ("s3", git(api)["name"], S3, "kind aws"),
        ("s3", aws(api, scope=team["id"])["name"], S3, "only within"),
        ("gcs", "sandbox", {"bucket": "states"}, "kind google"),
    ):
        assert said in messages(storage(api, kind, through, config, 422))
    assert "integration" in fields(api.patch("storages/default", {"config": artifacts}, 422))


def test_a_storage_is_used_only_within_its_scope_and_managed_by_admins(api, echo):
    name, member = bucket(api)["name"], api.person("write")
    member.patch(f"storages/{name}", {"description": "mine"}, 403)
    member.delete(f"storages/{name}", 403)
    storage(member, "s3", "sandbox", S3, 403)
    assert member.get(f"storages/{name}")["config"] is None
    api.patch(f"storages/{name}", {"scope": api.create(api.template(None))["id"]})
    assert fields(member.create(echo, storage=name, status=422)) == ["storage"]


def test_a_missing_bucket_is_not_taken_for_a_missing_state(api, echo):
    name = bucket(api, name=unique("absent"))["name"]
    refused = api.create(echo, storage=name, storage_path="a.tfstate", status=409)
    assert (refused["code"], "NoSuchBucket" in refused["detail"]) == ("storage_failed", True)


def test_an_admin_goes_back_to_an_earlier_state_and_all_of_it_is_audited(api, echo):
    resource = api.provisioned(echo)
    state = f"resources/{resource['id']}/state"
    first = api.all(f"{state}/versions")[0]["id"]
    api.edit(resource, variables={"text": "changed"})
    api.run(resource, "update")
    before, writer = api.all(f"{state}/versions"), api.person("write", resource)
    writer.get(f"{state}/versions", 403)
    for verb, body in (("download", {}), ("restore", {"version": first}), ("unlock", {"lock_id": "x"})):
        writer.post(f"{state}/{verb}", body, 403)

    admin = api.person("admin", resource)
    earlier = api.http.get(admin.post(f"{state}/download", {"version": first})["url"]).json()
    assert earlier["outputs"]["text"]["value"] == "hello"
    admin.post(f"{state}/restore", {"version": first, "reason": "The update was a mistake."})
    assert [each["id"] for each in api.all(f"{state}/versions", limit=1)][1:] == [
        each["id"] for each in before
    ]
    assert api.run(resource, "dry_run")["plan"]["summary"]["change"] == 1
    assert admin.post(f"{state}/unlock", {"lock_id": "x"}, 409)["code"] == "not_locked"
    done = [each for each in api.all("audit", resource=resource["id"]) if each["actor"] == admin.name]
    assert [each["type"].rpartition(".")[2] for each in done] == [
        "state_downloaded",
        "state_restored",
        "outputs_changed",
    ]
    assert done[1]["changes"]["state_version"] == {
        "before": before[0]["id"],
        "after": first,
        "sensitive": False,
    }


def test_the_commands_add_a_storage_and_repair_its_state(api, platform, echo, tmp_path):
    def groundplan(*arguments, stdin="", code=0):
        env = {
            **os.environ,
            "GROUNDPLAN_URL": platform.url,
            "GROUNDPLAN_TOKEN": platform.token,
            "ID": "AKIAX",
        }
        command = [sys.executable, "-m", "groundplan_cli", *map(str, arguments)]
        done = subprocess.run(command, env=env, input=stdin, capture_output=True, text=True)
        assert bool(done.returncode) == bool(code), done.stderr
        return done.stdout + done.stderr

    name, s3, region = unique("cli"), platform.cloud("s3"), "--set=region=us-east-1"
    s3.create_bucket(Bucket=name)
    adding = ("integration", "create", name, "aws", region, "--secret=access_key_id=env:ID")
    assert "history" in groundplan(*adding, "--secret=secret_access_key=typed", code=1)
    groundplan(*adding, "--secret=secret_access_key=@-", stdin="piped-secret\n")
    assert "123456789012" in groundplan("integration", "check", name)
    groundplan("storage", "create", name, "s3", "--integration", name, f"--set=bucket={name}", region)

    resource, file = api.create(echo, storage=name, storage_path="a"), tmp_path / "state"
    s3.put_object(Bucket=name, Key="a", Body=b'{"serial": 7}')
    s3.put_object(Bucket=name, Key="a.tflock", Body=b"not what tofu writes")
    groundplan("state", "download", resource["name"], file)
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b'{"serial": 7}', 0o600)
    groundplan("state", "unlock", resource["name"], "--yes")
    assert [each["Key"] for each in s3.list_objects_v2(Bucket=name)["Contents"]] == ["a"]
    unlocked = api.all("audit", resource=resource["id"])[-1]
    assert unlocked["type"] == "groundplan.resource.state_unlocked"
