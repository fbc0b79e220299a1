import json

from groundplan_cli.main import run
from support.api import unique

ROLE = "arn:aws:iam::210987654321:role/"


def test_the_portal_and_the_cli_give_the_template_that_reads_secrets(
    api, portal, platform, monkeypatch, capsys
):
    name = unique()
    config = {"region": "us-east-1", "role_arn": f"{ROLE}deploy", "read_only_role_arn": f"{ROLE}read"}
    api.post("integrations", {"name": name, "kind": "aws", "config": config})
    wanted = api.get(f"integrations/{name}/role-template", read_secrets="true")["template"]

    links = portal(f"/admin/integrations/{name}").links
    assert portal.visitor.get(links["Download a template in which it can"]).json() == wanted
    assert "GetSecretValue" not in portal.visitor.get(links["Download as CloudFormation"]).text

    monkeypatch.setenv("GROUNDPLAN_URL", platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", platform.token)
    assert run(["integration", "role-template", name, "--read-secrets"]) == 0
    assert json.loads(capsys.readouterr().out) == wanted
    api.delete(f"integrations/{name}")
