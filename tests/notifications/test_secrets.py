"""A secret that no module marks is searched for in all that the platform shows, sends and stores."""

import json
import os
import subprocess

import pytest

from groundplan.adapters.tools import toolchain
from groundplan_cli.main import run as run_command
from support.api import unique
from support.outbox import mail
from support.platform import eventually

UNMARKED = """
variable "key" { type = string }
variable "size" { default = 1 }
resource "terraform_data" "this" { input = { key = var.key, size = var.size } }
output "url" { value = "https://app:${var.key}@example.com" }
"""
PASSWORD = """
resource "random_password" "this" { length = 24 }
output "password" {
  value     = random_password.this.result
  sensitive = true
}
"""


def everything_read(api, resource):
    path = f"resources/{resource['id']}"
    runs = api.all(f"{path}/runs")
    read = [api.read(resource), runs, api.all("audit", resource=resource["id"])]
    read += [api.send("GET", f"{path}/{part}").text for part in ("draft", "revisions", "orphans", "graph")]
    for run in runs:
        read += [
            api.logs(run),
            *(api.send("GET", f"runs/{run['id']}/{part}").text for part in ("plan", "graph")),
        ]
    return json.dumps(read)


@pytest.fixture
def places(api, platform, slack, team, owner, receiver, subscribe, log):
    """Finishes a run that waits, and gives each place where its secrets could be, by name."""
    approver, hook = owner(team, slack=True), receiver()
    subscription = subscribe(hook.url, team)

    def finish(run):
        letter = mail(platform, approver.email)
        page = api.http.get(letter.link).text
        asked = json.dumps(eventually(lambda: slack.sent_to(approver.slack), "the Slack message"))
        api.finish(run)
        eventually(lambda: any(b"run.applied" in call.body for call in hook.calls), "the last webhook")
        eventually(lambda: not platform.keys("artifact", f"bundles/{run['id']}"), "the bundle to go")
        files = (key for key in platform.keys("artifact") if key.startswith(("tasks/", "blobs/")))
        return {
            "API": everything_read(api, {"id": run["resource"]}),
            "mail": letter.text + letter.html,
            "mail link": page,
            "Slack": asked + json.dumps(slack.sent_to(approver.slack)),
            "webhooks": json.dumps([log(subscription), [call.body.decode() for call in hook.calls]]),
            "table": json.dumps(platform.items(), default=str),
            "function logs": (platform.data / "platform.log").read_text(),
            "artifacts": "".join(platform.object("artifact", key).decode(errors="replace") for key in files),
        }

    return finish


def holding(places, secret):
    return [name for name, text in places.items() if secret in text]


@pytest.mark.parametrize("command", ["apply", pytest.param("adopt", marks=pytest.mark.long)])
def test_a_secret_from_the_environment_is_secret_in_a_variable_that_is_not_marked(
    api, platform, folder, team, places, command, tmp_path, monkeypatch, capsys
):
    secret, name, template = unique("from-env"), unique(), api.template(UNMARKED, [folder])
    entry = {
        "name": name,
        "template": template,
        "parents": [team["id"]],
        "secrets_from_env": {"key": "THE_KEY"},
    }
    if command == "adopt":
        entry["storage_path"] = f"before/{name}.tfstate"
        platform.aws("s3").put_object(
            Bucket=platform.environment["GROUNDPLAN_STATE_BUCKET"],
            Key=entry["storage_path"],
            Body=plain_state(tmp_path, secret),
        )
    file = tmp_path / "resources.yaml"
    file.write_text(json.dumps([entry]))
    monkeypatch.setenv("GROUNDPLAN_URL", platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", platform.token)
    monkeypatch.setenv("THE_KEY", secret)
    line = ["apply", "-f", str(file)] if command == "apply" else ["adopt", str(file)]
    assert run_command([*line, "--preview"]) == 0
    run_command(line)

    [resource] = api.all("resources", q=name)
    found = places(api.wait(resource["run"], "approval_pending")) | {"CLI": str(capsys.readouterr())}
    assert holding(found, secret) == []
    assert api.read(resource)["outputs"]["url"]["sensitive"]
    assert secret.encode() in platform.object("state", resource["storage_path"])


def plain_state(folder, key):
    """Of another size than the default, so that its adoption has a plan to approve."""
    (folder / "main.tf").write_text(UNMARKED)
    apply = [toolchain.executable("tofu"), "apply", "-auto-approve", "-var=size=2"]
    subprocess.run(apply, cwd=folder, env=os.environ | {"TF_VAR_key": key}, capture_output=True, check=True)
    return (folder / "terraform.tfstate").read_bytes()


def test_the_id_of_an_imported_password_is_nowhere_in_clear(api, platform, folder, team, places):
    secret = unique("imported-secret")
    resource = api.create(api.template(PASSWORD, [folder]), team)
    run = api.plan(resource, imports={"random_password.this": secret}, reason=f"It has been {secret} so far.")
    found = places(run)
    assert holding(found, secret) == []
    assert {"mail", "Slack"} <= {*holding(found, "import (sensitive) as random_password.this")}
    assert (
        json.loads(platform.object("state", resource["storage_path"]))["outputs"]["password"]["value"]
        == secret
    )


@pytest.mark.long
def test_a_variable_that_becomes_secret_leaves_the_outputs_plans_and_logs_of_its_past(api):
    first, second = unique("first"), unique("second")
    resource = api.provisioned(api.template(UNMARKED), variables={"key": first})
    api.edit(resource, variables={"key": second})
    api.run(resource, "update")
    assert first in everything_read(api, resource)

    api.edit(resource, sensitive_variables=["key"])
    read = everything_read(api, resource)
    api.run(resource, "update")
    read += everything_read(api, resource)
    assert first not in read
    assert second not in read
    assert api.read(resource)["outputs"]["url"]["sensitive"]
