import base64
import hashlib
import io
import json
import socket
import subprocess
import sys
import zipfile

import pytest

from groundplan.adapters.tools import toolchain
from groundplan.wire import jobs

MODULE = """
terraform {
  backend "http" {}
}
variable "key" {}
resource "terraform_data" "a" { input = var.key }
output "key" { value = var.key }
"""
GCS = """
import sys
from gcp_storage_emulator.server import create_server
create_server("127.0.0.1", int(sys.argv[1]), in_memory=True, default_bucket="state").start()
print(flush=True)
sys.stdin.read()
import os; os._exit(0)
"""


@pytest.fixture
def gcs():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", GCS, str(port)], **pipes) as process:
        process.stdout.readline()
        yield f"http://127.0.0.1:{port}"


def test_a_workspace_has_a_state_of_its_own(stand_in):
    key = f"env:/blue/{stand_in.key}"
    empty = {"version": 4, "serial": 0, "lineage": "seeded", "outputs": {}, "resources": []}
    stand_in.cloud.s3.put_object(Bucket="state", Key=key, Body=json.dumps(empty))
    stand_in.shared["backend"].workspace = "blue"
    stand_in.module('output "workspace" { value = terraform.workspace }')
    assert stand_in.provision().outputs["workspace"].value == "blue"
    assert stand_in.state_files() == [key]


def test_state_is_kept_in_gcs(stand_in, gcs):
    stand_in.env = {"HTTPS_PROXY": stand_in.url}
    config = {"bucket": "state", "prefix": "shop", "storage_custom_endpoint": f"{gcs}/storage/v1/"}
    backend = jobs.Backend(type="gcs", config=config, secret_env={"GOOGLE_OAUTH_ACCESS_TOKEN": "dummy-token"})
    stand_in.module(MODULE)
    assert stand_in.provision(backend=backend, variables={"key": 1}).object_count == 1
    assert stand_in.plan().planned.summary.changes_nothing


def test_tofu_accepts_an_azure_backend_and_turns_to_its_account(stand_in):
    stand_in.env = {"HTTPS_PROXY": stand_in.url}
    config = {"storage_account_name": "shop", "container_name": "state", "key": "shop.tfstate"}
    secret_env = {"ARM_ACCESS_KEY": base64.b64encode(b"dummy-key").decode()}
    backend = jobs.Backend(type="azurerm", config=config, secret_env=secret_env)
    stand_in.module(MODULE)
    stand_in.start(jobs.PlanTask(id="plan", **stand_in.shared | {"backend": backend}))
    stand_in.wait_until(lambda: "CONNECT" in dict(stand_in.requests) or not stand_in.reports.empty())
    assert dict(stand_in.requests).get("CONNECT") == "shop.blob.core.windows.net:443", stand_in.log


def test_terraform_can_be_the_engine(stand_in):
    stand_in.module(MODULE, {"terraform.tfvars": 'key = "own"'})
    engine = jobs.Engine(name="terraform", version=toolchain.TOOLS["terraform"].version)
    applied = stand_in.provision(engine=engine, variables={"key": "planted-key"}, sensitive=["key"])
    assert applied.outputs == {"key": jobs.OutputValue(value="planted-key", sensitive=True)}
    assert "planted" not in stand_in.published()
    state = json.load(stand_in.cloud.s3.get_object(Bucket="state", Key=stand_in.key)["Body"])
    assert state["terraform_version"] == engine.version


def test_an_engine_from_an_address_runs_only_if_its_hash_matches(stand_in):
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("terraform", "#!/bin/sh\necho the given engine ran; exit 1\n")
    stand_in.artifacts["terraform.zip"] = zipped.getvalue()
    stand_in.env = {"GROUNDPLAN_CACHE": str(stand_in.folder / "cache")}
    stand_in.module(MODULE)

    def error(sha256):
        engine = jobs.Engine(name="terraform", url=f"{stand_in.url}/terraform.zip", sha256=sha256)
        return stand_in.plan(engine=engine).error

    assert f"not {'0' * 64}" in error("0" * 64)
    assert "the given engine ran" in error(hashlib.sha256(zipped.getvalue()).hexdigest())
