"""From a pull request to a provisioned resource, with real OpenTofu and the command line."""

import json
import subprocess
import sys

import pytest

from support.api import ECHO, Api, unique
from support.platform import eventually


@pytest.mark.long
@pytest.mark.parametrize("with_webhooks", [True, False])
def test_a_repository_drives_an_estate(platform, host, tmp_path, with_webhooks, monkeypatch):
    api, name = Api(platform), unique("infra")

    def groundplan(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "groundplan_cli", *arguments], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def comment_with(words, number=1):
        def look():
            # A local platform's own poll comes once a minute, and this is the same.
            if not with_webhooks:
                api.post(f"repositories/{name}/sync")
            return [each for each in repository.comments(number).values() if words in each]

        return eventually(look, f"a comment with {words}")[0]

    def file(text):
        entry = {"name": name, "template": template, "integrations": [], "variables": {"text": text}}
        return {"estate/all.yaml": json.dumps({"resources": [entry]})}

    monkeypatch.setenv("GROUNDPLAN_URL", platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", platform.token)
    *_, secret = host.credentials
    monkeypatch.setenv("THE_SECRET", host.credentials[secret])
    template, service = api.template(), api.person("admin", kind="service").name
    repository = host.repository(tmp_path / "clone", {"module/main.tf": ECHO})
    publisher = api.person("write", f"template:{template}").name
    groundplan("principal", "edit", publisher, "--git-account", f"{host.url}/publisher")
    app = ["--app-id", host.credentials["app_id"]] if host.kind == "github" else []
    options = [*app, "--secret", f"{secret}=env:THE_SECRET", "--json"]
    made = json.loads(groundplan("git-host", "create", name, host.kind, host.url, *options))
    if with_webhooks:
        repository.send_webhooks_to(made["webhook_url"], made["webhook_secret"])
    options = ["--as", service, "--path", "estate", "--module", f"{template}=module", "--host", name]
    groundplan("repository", "connect", name, repository.url, *options)

    repository.commit("change", file("first"))
    repository.open("change")
    assert "1 to add" in comment_with('"first:1"')
    repository.commit("change", file("second"))
    comment_with('"second:1"')
    assert len(repository.comments(1)) == 1 and "1 to add" in groundplan(
        "repository", "pull-request", name, "1"
    )
    repository.merge(1)
    comment_with("waiting for approval")
    batch = json.loads(groundplan("repository", "merge", name, "--json"))["batch"]
    groundplan("batch", "approve", batch, "--yes")
    comment_with("Merged and applied")
    assert api.outputs(api.all("resources", q=name)[0])["stored"] == "second:1"

    repository.commit("module", {"module/main.tf": ECHO.replace(":${var.size}", "/${var.size}")}, "publisher")
    repository.open("module", "publisher")
    assert '"second:1" -> "second/1"' in comment_with("Dry runs on 1 resource", 2)
    repository.merge(2)
    repository.tag("v2.0.0")
    versions = f"templates/{template}/versions"
    eventually(
        lambda: any((each["version"], each["status"]) == ("v2.0.0", "ready") for each in api.all(versions)),
        "the tag",
    )
    assert (
        api.run(api.all("resources", q=name)[0], "dry_run", version="v2.0.0")["plan"]["summary"]["change"]
        == 1
    )

    batches = len(api.all("batches"))
    _, commit = repository.open_from_fork(file("forked"))
    groundplan("repository", "sync", name)
    assert "fork" in eventually(lambda: repository.statuses(commit))[-1][1]
    assert len(api.all("batches")) == batches and "Nothing runs for a fork" in groundplan(
        "repository", "show", name
    )
    groundplan("repository", "disconnect", name, "--yes")
    groundplan("git-host", "delete", name, "--yes")
    api.patch(f"principals/{publisher}", {"git_accounts": []})
