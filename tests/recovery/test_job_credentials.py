"""The test takes the place of a runner that is slow to start, on its own platform."""

import json

import boto3
import pytest
from botocore.exceptions import ClientError

from recovery.scenes import held_at_the_gate, lock_of
from support.api import Api
from support.failures import inject, record
from support.platform import eventually


def claim_of(api, run):
    def started():
        job = record(api.platform, "job", record(api.platform, "run", run["id"])["job"])
        return job["compute_id"] and job

    job = eventually(started, "the job to start")
    (build,) = api.platform.aws("codebuild").batch_get_builds(ids=[job["compute_id"]])["builds"]
    variables = {each["name"]: each["value"] for each in build["environment"]["environmentVariables"]}
    return {"job": job["id"], "code": variables["GROUNDPLAN_CLAIM_CODE"], "nonce": "mine"}


def s3_with(api, credentials):
    keys = [credentials[name] for name in ("AccessKeyId", "SecretAccessKey", "SessionToken")]
    return boto3.Session(*keys, api.platform.region).client("s3", endpoint_url=api.platform.aws_url)


def test_a_token_serves_one_living_job_and_a_plan_cannot_write_state(api, echo, slow_start):
    resource = api.provisioned(echo)
    slow_start.touch()
    run, other_run = api.start(resource, "update"), api.start(api.create(echo))
    mine, other = claim_of(api, run), claim_of(api, other_run)
    api.post("runner/claim", {**mine, "job": other["job"]}, 401)
    tokens = api.post("runner/claim", mine)
    api.post("runner/claim", {**mine, "nonce": "a duplicate"}, 409)
    job, lesser = Api(api.platform, tokens["token"]), Api(api.platform, tokens["credentials_token"])
    other_job = Api(api.platform, api.post("runner/claim", other)["token"])
    task, other_task = (each.post("runner/task", {})["task"]["id"] for each in (job, other_job))

    for route in ("heartbeat", "result", "transfer"):
        job.post(f"runner/{route}", {"task": other_task}, 403)
        lesser.post(f"runner/{route}", {"task": task}, 401)
    job.post("runner/transfer", {"task": task, "put": ["errored.tfstate"]}, 403)
    job.get(f"resources/{resource['id']}", 401)
    Api(api.platform, job.token.replace(mine["job"], other["job"])).post("runner/task", {}, 401)
    api.post("runner/task", {}, 401)

    s3 = s3_with(api, lesser.post("runner/credentials", {"purpose": "backend"}))
    bucket, key = api.platform.environment["GROUNDPLAN_STATE_BUCKET"], resource["storage_path"]
    assert json.load(s3.get_object(Bucket=bucket, Key=key)["Body"])["resources"]
    for write in (s3.put_object, s3.delete_object):
        with pytest.raises(ClientError, match="AccessDenied"):
            write(Bucket=bucket, Key=key)

    for each in (run, other_run):
        api.post(f"runs/{each['id']}/cancel")
    job.post("runner/heartbeat", {"task": task}, 401)
    lesser.post("runner/credentials", {"purpose": "backend"}, 401)
    api.post("runner/claim", mine, 409)


def test_credentials_may_expire_before_the_approval_and_during_the_apply(api, gated, echo, gate):
    inject(api.platform, {"kind": "short_session"})
    resource = api.create(gated, variables=gate.variables)
    # Its credentials are older than those of the apply below, so they have expired when those have.
    pending = api.plan(api.create(echo))
    run = held_at_the_gate(api, resource, gate)
    (kept,) = (api.platform.data / "work").glob("*/work/home/aws-backend.json")
    s3 = s3_with(api, json.loads(kept.read_text())["credentials"])

    def expired():
        try:
            s3.list_objects_v2(Bucket=api.platform.environment["GROUNDPLAN_STATE_BUCKET"], MaxKeys=1)
        except ClientError as error:
            return error.response["Error"]["Code"] == "ExpiredToken"

    eventually(expired, "the apply's credentials to expire")
    gate.open()
    api.wait(run, "done")
    assert lock_of(api, resource) is None
    assert len(json.loads(api.platform.object("state", resource["storage_path"]))["resources"]) == 3
    api.finish(pending)
