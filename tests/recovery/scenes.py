"""What several of these tests do."""

import json
import os
import subprocess
import sys
import uuid
from datetime import UTC, datetime

from support.failures import kill_runner
from support.platform import eventually


def groundplan(api, *arguments):
    env = {**os.environ, "GROUNDPLAN_URL": api.platform.url, "GROUNDPLAN_TOKEN": api.token}
    done = subprocess.run(
        [sys.executable, "-m", "groundplan_cli", *arguments], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def held_at_the_gate(api, resource, gate, action="provision", begun="terraform_data.second"):
    """Until the platform has heard of the object that waits, and so of all before it."""
    run = api.approve(api.plan(resource, action))
    gate.reached()
    eventually(lambda: f"{begun}: Provisioning" in api.logs(run), "the live log")
    return run


def killed_at_the_gate(api, resource, gate, action="provision"):
    run = held_at_the_gate(api, resource, gate, action)
    kill_runner(api.platform, run)
    return api.wait(run, "error")


def orphans(api, resource):
    return {each["address"]: each for each in api.all(f"resources/{resource['id']}/orphans")}


def lock_of(api, resource):
    return api.get(f"resources/{resource['id']}/state")["lock"]


def write_state_file(api, resource, content, suffix=""):
    bucket = api.platform.environment["GROUNDPLAN_STATE_BUCKET"]
    key = resource["storage_path"] + suffix
    api.platform.aws("s3").put_object(Bucket=bucket, Key=key, Body=json.dumps(content))


def take_lock(api, resource, who, created=None):
    moment = (created or datetime.now(UTC)).isoformat()
    lock = {"ID": str(uuid.uuid4()), "Who": who, "Operation": "OperationTypeApply", "Created": moment}
    write_state_file(api, resource, lock, ".tflock")
    return lock["ID"]


def events(api, resource, type):
    return api.all("audit", resource=resource["id"], type=f"groundplan.{type}")


def runs(api, resource):
    return api.all(f"resources/{resource['id']}/runs")
