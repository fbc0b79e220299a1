import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from support.api import ECHO, Api, unique
from support.issuer import SUBJECT, Issuer, new_key

WORKFLOW = Path(__file__).parents[2] / "examples" / "ci" / "github-actions.yml"


@pytest.fixture(scope="module")
def issuer():
    with Issuer() as running:
        yield running


def service(api, issuer, role, subject, scope="organization"):
    name = api.person(role, scope, kind="service").name
    api.patch(
        f"principals/{name}",
        {"trusts": [{"issuer": issuer.url, "audience": api.platform.url, "subject": subject}]},
    )
    return name


def test_only_a_live_token_with_the_trusted_issuer_audience_and_subject_is_exchanged(api, issuer):
    name, audience = service(api, issuer, "owner", SUBJECT), api.platform.url

    def exchange(token, status=401, principal=name):
        return Api(api.platform, token).post("token-exchange", {"principal": principal}, status)

    assert "subject" in exchange(issuer.token(audience, sub=SUBJECT + "x"))["detail"]
    assert "audience" in exchange(issuer.token("another"))["detail"]
    assert "expired" in exchange(issuer.token(audience, exp=time.time() - 600))["detail"]
    assert "signed" in exchange(issuer.token(audience, new_key()))["detail"]
    exchange(issuer.token(audience, iss=issuer.url + "/other"))
    exchange(issuer.token(audience), principal="admin")
    exchange(api.token)
    assert len(api.all("audit", actor=name, outcome="refused")) == 3

    issued = exchange(issuer.token(audience), 201)
    job = Api(api.platform, issued["token"])
    assert (job.get("me")["name"], issued["expires_at"] is not None) == (name, True)
    job.post("tokens", {"principal": "admin"}, 403)
    api.patch(f"principals/{name}", {"disabled": True})
    job.get("me", 401)
    exchange(issuer.token(audience))


@pytest.mark.parametrize(
    ("kind", "subject"), [("person", SUBJECT), ("service", "*"), ("service", "repo:example*")]
)
def test_a_trust_is_for_a_service_and_names_a_whole_project(api, issuer, kind, subject):
    trusts = [{"issuer": issuer.url, "audience": "a", "subject": subject}]
    api.patch(f"principals/{api.person(kind=kind).name}", {"trusts": trusts}, 422)


def test_the_example_pipeline_plans_a_pull_request_and_requests_the_merge(api, issuer, tmp_path):
    template = api.template()
    resource = api.create(template, name="main")
    waiting = api.plan(resource)
    name = service(api, issuer, "write", "repo:example/infra:*", resource)
    api.post("grants", {"principal": name, "role": "write", "scope": f"template:{template}"})
    (tmp_path / "module").mkdir()
    (tmp_path / "module" / "main.tf").write_text(ECHO.replace("hello", "```\\n# <b>@everyone"))
    (tmp_path / "resources.yaml").write_text(
        f"- {{name: main, template: {template}, variables: {{size: 2}}}}"
    )
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GROUNDPLAN_URL": api.platform.url,
        "ACTIONS_ID_TOKEN_REQUEST_URL": f"{issuer.url}/token?api-version=2.0",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "request",
        "GITHUB_ENV": str(tmp_path / "env"),
        "GITHUB_RUN_NUMBER": "8",
        "GITHUB_RUN_ID": "1",
        "GITHUB_RUN_ATTEMPT": "1",
    }
    steps = {
        step.get("name"): step.get("run")
        for step in yaml.safe_load(WORKFLOW.read_text())["jobs"]["groundplan"]["steps"]
    }

    def step(title):
        script = steps[title].replace("deployer", name).replace("shop", template)
        done = subprocess.run(
            ["bash", "-e", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    step("Sign in")
    environment.update([(tmp_path / "env").read_text().strip().split("=", 1)])
    step("Plan")
    html = MarkdownIt().render((tmp_path / "plan.md").read_text())
    assert "1 to add" in html and "<h3>Forecast: 1 to add" in html
    assert "+ terraform_data.this" in html
    assert (html.count("<pre>"), "<b>" in html, "@everyone" in html.partition("</pre>")[2]) == (
        2,
        False,
        False,
    )
    assert (api.read(resource)["run"], api.read(resource)["version"]) == (waiting["id"], "1")

    step("Apply")
    (batch,) = [each for each in api.all("batches", waiting=True) if each["requester"] == name]
    (member,) = api.all(f"batches/{batch['id']}/members")
    assert api.read(resource)["variables"] == {"size": 2}
    assert member["forecast"]["version"].startswith("1.8.")
    published = api.all(f"templates/{template}/versions")
    assert [each["lifecycle"] for each in published] == ["active", "trial", "active"]


def test_a_disabled_principal_loses_its_vote_and_leaves_a_list(api, echo):
    group = unique()
    shared, alone = api.create(echo), api.create(echo)
    leaver, colleague = api.person("owner", shared), api.person(groups=[group])
    api.post("grants", {"principal": leaver.name, "role": "owner", "scope": alone["id"]})
    api.post("grants", {"group": group, "role": "owner", "scope": shared["id"]})
    api.patch(f"resources/{shared['id']}/settings", {"approval": {"approvers": 2}})
    run = api.plan(shared)
    assert len(leaver.approve(run)["decisions"]) == 1

    api.patch(f"principals/{leaver.name}", {"disabled": True})
    assert api.get(f"runs/{run['id']}")["decisions"] == []
    assert colleague.approve(run)["status"] == "approval_pending"
    assert [(each["resource"], each["role"]) for each in api.all(f"principals/{leaver.name}/ownerless")] == [
        (alone["id"], "owner")
    ]
