import json
import os
import subprocess
from functools import partial

import pytest

from groundplan.adapters.tools import toolchain
from support.api import ECHO, fields, unique
from support.gates import GATED
from support.races import at_once, statuses

# An object outside the state, of which a twin would have another name.
ONE_FILE = """
resource "terraform_data" "name" {}
resource "local_file" "object" {
  filename = "%s/${terraform_data.name.id}"
  content  = "a"
}
"""


def test_two_resources_never_share_a_state_file(api, echo):
    path = f"{unique()}/main.tfstate"
    bodies = ({"name": unique(), "template": echo, "storage_path": path} for _ in range(8))
    assert (
        statuses(at_once(*(partial(api.send, "POST", "resources", body) for body in bodies)))
        == [201] + [409] * 7
    )

    blue = api.create(echo, storage_path=path, workspace="blue")
    assert api.edit(blue, 409, workspace="default")["code"] == "state_path_taken"


@pytest.mark.parametrize("path", ["env:/blue/a", "a.tflock", "a*", "a?", "${x}", "../a", "/a", ""])
def test_a_path_that_could_reach_another_state_is_refused(api, echo, path):
    assert fields(api.create(echo, storage_path=path, status=422)) == ["storage_path"]


def test_what_plain_tofu_applied_is_adopted_by_an_admin_with_a_plan_that_changes_nothing(api, echo, tmp_path):
    platform, path = api.platform, f"{unique()}/plain.tfstate"
    backend = {
        "bucket": platform.environment["GROUNDPLAN_STATE_BUCKET"],
        "key": path,
        "region": platform.region,
        "endpoints": {"s3": platform.aws_url},
        **dict.fromkeys(
            ("use_path_style", "skip_credentials_validation", "skip_requesting_account_id"), True
        ),
    }
    (tmp_path / "main.tf").write_text(ECHO)
    (tmp_path / "backend.tf.json").write_text(json.dumps({"terraform": {"backend": {"s3": backend}}}))
    for command in (["init"], ["apply", "-auto-approve", "-var=size=5"]):
        subprocess.run(
            [toolchain.executable("tofu"), *command],
            cwd=tmp_path,
            env=os.environ,
            check=True,
            capture_output=True,
        )

    assert api.person("write").create(echo, storage_path=path, status=403)["code"] == "adoption_needs_admin"
    resource = api.create(echo, storage_path=path, variables={"size": 5})
    assert resource["adopted"]
    assert not any(api.wait(api.start(resource), "done")["plan"]["summary"].values())
    assert (api.read(resource)["state"], api.outputs(resource)["stored"]) == ("provisioned", "hello:5")


def test_a_workspace_move_switches_only_on_success_and_resumes_after_an_interruption(api, gate, tmp_path):
    def ids(workspace):
        key = (
            resource["storage_path"] if workspace is None else f"env:/{workspace}/{resource['storage_path']}"
        )
        state = json.loads(api.platform.object("state", key))
        return {block["name"]: block["instances"][0]["attributes"]["id"] for block in state["resources"]}

    gate.open()
    (cloud := tmp_path / "cloud").mkdir()
    resource = api.provisioned(api.template(GATED + ONE_FILE % cloud), variables=gate.variables)
    made, (file,) = ids(None), cloud.iterdir()
    gate.close()
    api.edit(resource, workspace="blue", variables={"text": "b"})
    run = api.plan(resource, "update")
    assert run["plan"]["summary"]["add"] == 0
    api.approve(run)
    gate.reached()
    api.post(f"runs/{run['id']}/cancel")
    api.wait(run, "cancelled")
    assert (api.read(resource)["workspace"], ids(None)) == (None, made)

    gate.open()
    resumed = api.run(resource, "update")
    assert "terraform_data.first" not in [each["address"] for each in api.all(f"runs/{resumed['id']}/plan")]
    assert api.read(resource)["workspace"] == "blue"
    assert (ids("blue")["first"], ids("blue")["third"]) == (made["first"], made["third"])
    assert list(cloud.iterdir()) == [file]

    api.run(resource, "destroy")
    assert (ids("blue"), list(cloud.iterdir())) == ({}, [])
