import json
import os
import signal
import subprocess
import sys

import pytest

from groundplan.adapters.tools import toolchain
from support.api import ECHO, unique
from support.platform import eventually

PET = """
variable "length" {
  type    = number
  default = 2
}
resource "random_pet" "this" { length = var.length }
output "name" { value = random_pet.this.id }
"""
TAGGED = """
variable "name" { type = string }
resource "aws_ssm_parameter" "this" {
  name           = var.name
  type           = "String"
  insecure_value = "a"
}
"""


class Plain:
    """A module's folder in which tofu or terraform is run by hand."""

    def __init__(self, program, folder, module, **environment):
        self.program, self.folder = program, folder
        folder.mkdir()
        (folder / "main.tf").write_text(module)
        (folder / "rc").write_text(toolchain.mirror_installation())
        self.environment = {**os.environ, "TF_CLI_CONFIG_FILE": str(folder / "rc"), **environment}
        self.run("init")

    def run(self, *arguments):
        done = subprocess.run(
            [self.program, *arguments], cwd=self.folder, env=self.environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()

    def state(self, *variables):
        self.run("apply", "-auto-approve", *(f"-var={each}" for each in variables))
        state = (self.folder / "terraform.tfstate").read_bytes()
        (self.folder / "terraform.tfstate").unlink()
        return state


def command(api, manifest, *flags):
    environment = {"GROUNDPLAN_URL": api.platform.url, "GROUNDPLAN_TOKEN": api.token}
    arguments = [sys.executable, "-m", "groundplan_cli", "adopt", manifest, "--json", *flags]
    return subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def adopt(api, manifest, *flags, code=0):
    process = command(api, manifest, *flags)
    printed = process.communicate()[0]
    assert process.returncode == code, printed
    return json.loads(printed)


def legacy_storage(api):
    """A bucket outside the platform's account, with a workspace prefix and the old pipelines' lock table."""
    name = unique("legacy")
    api.platform.cloud("s3").create_bucket(Bucket=name)
    key = {"AttributeName": "LockID"}
    api.platform.cloud("dynamodb").create_table(
        TableName=name,
        KeySchema=[{**key, "KeyType": "HASH"}],
        AttributeDefinitions=[{**key, "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    config = {"bucket": name, "region": "us-east-1", "workspace_key_prefix": "stages", "dynamodb_table": name}
    api.post("storages", {"name": name, "kind": "s3", "integration": "sandbox", "config": config})
    return name


@pytest.mark.parametrize(("count", "by_tofu"), [(6, 4), pytest.param(50, 46, marks=pytest.mark.long)])
def test_states_of_tofu_and_terraform_are_adopted_with_an_interruption_halfway(api, tmp_path, count, by_tofu):
    toolchain.provider_mirror("random")
    storage, top = legacy_storage(api), api.template(None)
    echo, pet = api.template(ECHO, [top]), api.template(PET, [top])
    tofu = Plain(toolchain.executable("tofu"), tmp_path / "tofu", ECHO)
    terraform = Plain(
        toolchain.fetch("terraform", version="1.15.5") / "bin" / "terraform", tmp_path / "terraform", PET
    )
    rows, outputs = [f"estate;{top};;;;;;"], {}
    for n in range(count):
        state = tofu.state(f"size={n}") if n < by_tofu else terraform.state("length=3")
        workspace = "blue" if n % 2 else ""
        key = f"stages/blue/s{n}.tfstate" if workspace else f"s{n}.tfstate"
        api.platform.cloud("s3").put_object(Bucket=storage, Key=key, Body=state)
        outputs[f"s{n}"] = {name: output["value"] for name, output in json.loads(state)["outputs"].items()}
        template, cells = (echo, f"{n};") if n < by_tofu else (pet, ";3")
        rows += [f"s{n};{template};estate;{storage};s{n}.tfstate;{workspace};{cells}", ";;;;;;;"]
    manifest = tmp_path / "estate.csv"
    header = "Name;Template;Parents;Storage;Storage Path;Workspace;VAR.SIZE;VAR.LENGTH"
    manifest.write_text("\r\n".join([header, *rows]), encoding="utf-8-sig", newline="")

    assert [(row["status"], row["objects"]) for row in adopt(api, manifest, "--preview")] == [
        ("ready", None)
    ] + [("ready", 1)] * count
    assert api.all("resources", template=top) == []

    interrupted = command(api, manifest)
    eventually(lambda: len(api.all("resources", template=echo)) >= count / 2, "half of them", 600)
    interrupted.send_signal(signal.SIGKILL)
    interrupted.communicate()

    assert [(row["status"], row["verdict"]) for row in adopt(api, manifest)[1:]] == [
        ("adopted", "no_changes")
    ] * count
    (estate,) = api.all("resources", template=top)
    children = api.all("resources", parent=estate["id"])
    assert {
        each["name"]: {name: output["value"] for name, output in each["outputs"].items()} for each in children
    } == outputs
    assert {len(api.all(f"resources/{each['id']}/runs")) for each in children} == {1}


@pytest.mark.long
def test_tags_differences_and_a_missing_state_are_each_reported_and_nothing_is_applied_unasked(api, tmp_path):
    toolchain.provider_mirror("aws")
    storage, top, name = legacy_storage(api), api.template(None), unique()
    tagged, echo = api.template(TAGGED, [top]), api.template(ECHO, [top])
    tofu = toolchain.executable("tofu")
    states = {
        "tagged": Plain(tofu, tmp_path / "a", TAGGED, AWS_ENDPOINT_URL=api.platform.cloud_url).state(
            f"name={name}"
        ),
        "differs": Plain(tofu, tmp_path / "b", ECHO).state("size=5"),
    }
    for key, state in states.items():
        api.platform.cloud("s3").put_object(Bucket=storage, Key=key, Body=state)
    parent = api.create(
        top, dependency_tags=[{"name": "Team", "value": "shop", "inherited_by_children": True}]
    )
    api.patch(f"resources/{parent['id']}/settings", {"approval": {"required": False}})
    common = {"parents": [parent["name"]], "storage": storage}
    rows = [
        {
            **common,
            "name": "tagged",
            "template": tagged,
            "storage_path": "tagged",
            "variables": {"name": name},
        },
        {**common, "name": "differs", "template": echo, "storage_path": "differs"},
        {**common, "name": "missing", "template": echo, "storage_path": "missing"},
    ]
    manifest = tmp_path / "estate.yaml"
    manifest.write_text("".join(f"- {json.dumps(row)}\n" for row in rows))

    found = adopt(api, manifest, code=1)
    assert [(row["status"], row["verdict"]) for row in found] == [
        ("approval_pending", "only_tags"),
        ("approval_pending", "differences"),
        ("error", None),
    ]
    assert (found[2]["line"], found[2]["detail"]) == (3, f"There is no state at s3://{storage}/missing.")
    assert api.read(parent)["child_count"] == 2

    manifest.write_text(json.dumps([rows[0], {**rows[1], "variables": {"size": 5}}]))
    assert [row["verdict"] for row in adopt(api, manifest, "--approve-tags")] == ["only_tags", "no_changes"]
    tags = api.platform.cloud("ssm").list_tags_for_resource(ResourceType="Parameter", ResourceId=name)[
        "TagList"
    ]
    assert tags == [{"Key": "Team", "Value": "shop"}]

    # The bucket keeps no versions, so a repair leaves a copy of the state that it began with.
    (adopted,) = api.all("resources", template=echo)
    before = api.platform.cloud("s3").get_object(Bucket=storage, Key="differs")["Body"].read()
    run = api.run(adopted, "update", replace=["terraform_data.this"], reason="It is broken")
    assert run["state_version_before"] == f"s3://{storage}/differs.before-{run['id']}"
    assert (
        api.platform.cloud("s3").get_object(Bucket=storage, Key=f"differs.before-{run['id']}")["Body"].read()
        == before
    )
