import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def deploy(plain_moto, tmp_path):
    def run(*arguments):
        done = subprocess.run(
            [Path(sys.executable).with_name("groundplan"), "deploy", *arguments],
            env=plain_moto | {"COLUMNS": "300"},
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.mark.long
def test_a_dry_run_publishes_all_that_the_template_names_and_leaves_no_stack(deploy, session, tmp_path):
    fargate = "runner: fargate\nvpc: {id: vpc-1a, subnets: [subnet-1a]}\n"
    (tmp_path / "settings.yaml").write_text(f"max_jobs: 7\n{fargate}")
    done = deploy(
        "--dry-run", "--settings", "settings.yaml", "--ignore-checks", "--json", "--opentofu-version=1.12.0"
    )
    assert done.returncode == 0, done.stderr
    failed = [each["check"] for each in json.loads(done.stdout)["checks"] if each["status"] == "failed"]
    assert failed == ["ECS role"]

    s3, bucket = session.client("s3"), "groundplan-code-123456789012-eu-west-1"
    keys = sorted((each["Key"] for each in s3.list_objects_v2(Bucket=bucket)["Contents"]), key=len)
    *bundles, template = keys
    body = s3.get_object(Bucket=bucket, Key=template)["Body"].read().decode()
    assert len(bundles) == 3 and all(key in body for key in bundles)
    assert '"GROUNDPLAN_MAX_JOBS": "7"' in body
    assert '"GROUNDPLAN_OPENTOFU_VERSION": "1.12.0"' in body
    kept = json.loads(json.loads(body)["Metadata"]["GroundplanSettings"])
    assert kept["opentofu"] == {"version": "1.12.0"}
    added = {change["name"] for change in json.loads(done.stdout)["changes"] if change["action"] == "add"}
    assert added == json.loads(body)["Resources"].keys()
    stacks = session.client("cloudformation").list_stacks()["StackSummaries"]
    assert {stack["StackStatus"] for stack in stacks} == {"DELETE_COMPLETE"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--yes"),
        (["--yes", "--name", "My Stack"], "--name takes"),
        (["--yes", "--settings", "absent.yaml"], "Cannot read absent.yaml"),
        (["--yes", "--aws-profile", "absent"], "(absent) could not be found"),
        (["--yes", "--opentofu-version", "1.7.0"], "1.8 or newer"),
        (["--yes", "--email", "nobody"], "--email"),
    ],
)
def test_a_mistake_is_named_before_anything_is_built(deploy, arguments, cause):
    done = deploy(*arguments)
    assert done.returncode != 0
    assert cause in done.stderr and "Bundling" not in done.stderr


def test_a_failed_check_says_what_to_do_and_creates_nothing(deploy, session):
    done = deploy("--yes", "--region", "ca-west-1")
    assert done.returncode != 0
    assert "ca-west-1 has no CodeBuild" in done.stderr and "runner: fargate" in done.stderr
    assert "Nothing was created" in done.stderr and "Bundling" not in done.stderr
    assert session.client("cloudformation", region_name="ca-west-1").list_stacks()["StackSummaries"] == []
    assert not [
        each for each in session.client("s3").list_buckets()["Buckets"] if "ca-west-1" in each["Name"]
    ]
