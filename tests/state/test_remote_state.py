"""Plain OpenTofu reads a resource's outputs, and can do nothing else there."""

import base64
import json
import os
import subprocess

import pytest

from groundplan.adapters.tools import toolchain
from groundplan_cli.main import run
from support import toy
from support.api import Api

OUTPUTS = """
output "text"    { value = "naïve $${not} \\"HCL\\"" }
output "subnets" { value = tolist(["a", "b"]) }
output "sizes"   { value = tomap({ small = 1.5, large = 20 }) }
output "mixed"   { value = { on = true, nothing = null, deep = [[], {}, null, 1, "1"] } }
output "big"     { value = 123456789012345678901234567890 }
"""
SECRETS = """
variable "password" {
  default   = "correct-horse-battery"
  sensitive = true
}
output "password" {
  value     = var.password
  sensitive = true
}
output "url" { value = "db://${nonsensitive(var.password)}@host" }
"""


def basic(token):
    return {"Authorization": "Basic " + base64.b64encode(f"anyone:{token}".encode()).decode()}


def tofu(folder, token, *words):
    environment = {
        "PATH": os.defpath,
        "HOME": str(folder),
        "CHECKPOINT_DISABLE": "1",
        "TF_HTTP_PASSWORD": token,
    }
    command = [toolchain.executable("tofu"), *words, "-no-color"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def test_opentofu_reads_the_public_outputs_and_cannot_write(api, platform, tmp_path, monkeypatch, capsys):
    resource = api.provisioned(api.template(OUTPUTS + SECRETS), variables={"password": "a-secret-of-its-own"})
    reader, route = api.person("read", resource), f"resources/{resource['id']}/remote-state"
    monkeypatch.setenv("GROUNDPLAN_URL", platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", reader.token)
    assert run(["state", "remote", resource["path"]]) == 0
    block = capsys.readouterr().out
    label = block.split('"')[3]
    (tmp_path / "main.tf").write_text(
        f'{block}output "all" {{ value = data.terraform_remote_state.{label}.outputs }}'
    )
    applied = tofu(tmp_path, reader.token, "apply", "-auto-approve")
    assert applied.returncode == 0, applied.stderr
    assert json.loads(tofu(tmp_path, "", "output", "-json").stdout)["all"]["value"] == {
        "text": 'naïve ${not} "HCL"',
        "subnets": ["a", "b"],
        "sizes": {"small": 1.5, "large": 20},
        "mixed": {"on": True, "nothing": None, "deep": [[], {}, None, 1, "1"]},
        "big": 123456789012345678901234567890,
    }
    assert reader.token not in (tmp_path / "terraform.tfstate").read_text()
    assert "requires auth" in tofu(tmp_path, "wrong", "plan").stderr
    assert "No stored state was found" in tofu(tmp_path, api.person().token, "plan").stderr

    before = api.get(route)
    for method in ("POST", "PUT", "PATCH", "DELETE", "LOCK", "UNLOCK"):
        reply = api.send(method, route, {"version": 4}, headers=basic(api.token))
        assert (reply.status_code, reply.headers["allow"]) == (405, "GET")
    assert api.get(route) == before and before["resources"] == []


@pytest.mark.parametrize(
    "header", ["", "Basic", "Basic !", "Basic /w==", "Basic bm8tY29sb24=", "Bearer wrong"]
)
def test_a_request_without_a_valid_token_is_asked_for_a_password(memory, header):
    reply = Api(memory).send("GET", "resources/res_x/remote-state", headers={"Authorization": header})
    assert (reply.status_code, reply.headers["www-authenticate"]) == (401, 'Basic realm="Groundplan"')


def test_only_a_provisioned_resource_has_one_and_no_other_route_takes_a_password(memory):
    api = Api(memory)
    resource = api.create(api.template(toy.source()), variables={"size": "later-a-secret"})
    route = f"resources/{resource['id']}/remote-state"
    assert (
        api.get(f"resources/{api.create(api.template(None))['id']}/remote-state", 404)["code"] == "no_outputs"
    )
    assert api.get(route, 404)["code"] == "no_outputs"
    api.run(resource)
    assert list(api.get(route, headers=basic(api.token))["outputs"]) == ["address"]
    api.get(f"resources/{resource['id']}", 401, headers=basic(api.token))
    api.edit(resource, sensitive_variables=["size"])
    assert api.get(route)["outputs"] == {}
    api.run(resource, "destroy")
    assert api.get(route, 404)["code"] == "no_outputs"
