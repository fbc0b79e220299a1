"""Secret references, their prefixes and run options, in the browser and on the command line."""

from playwright.sync_api import expect

from groundplan_cli.main import run
from support import toy
from support.api import unique
from support.browser import press

PREFIX = "arn:aws:secretsmanager:us-east-1:123456789012:secret:shop/"
PARAMETERS = "arn:aws:ssm:us-east-1:123456789012:parameter/shop/"


def test_the_forms_and_the_command_line_set_the_same_settings(api, page, platform, monkeypatch, capsys):
    integration, template = unique(), api.template(toy.source())
    config = {"region": "us-east-1", "role_arn": "arn:aws:iam::123456789012:role/shop"}
    api.post("integrations", {"name": integration, "kind": "aws", "config": config})
    for typed in (f"{PREFIX}\n{PARAMETERS}", None):
        page.goto(f"/admin/integrations/{integration}/edit")
        if typed:
            page.get_by_label("Secret prefixes").fill(typed)
        press(page, "Save")
        expect(page.get_by_label("Details")).to_contain_text(PARAMETERS)
    assert api.get(f"integrations/{integration}")["config"]["secret_prefixes"] == [PREFIX, PARAMETERS]

    monkeypatch.setenv("GROUNDPLAN_URL", platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", platform.token)
    name = unique()
    flags = ["--integration", integration, "--secret-reference", f"region={PARAMETERS}region"]
    assert run(["create", template, name, *flags, "--log-level", "info"]) == 0
    (resource,) = api.all("resources", template=template)

    page.goto(f"/resources/{resource['id']}/edit")
    press(page, "Use an AWS secret for password")
    page.get_by_label("ARN for password").fill(PREFIX.replace("shop", "bank") + "db")
    page.get_by_label("JSON key for password").fill("password")
    page.get_by_label("Parallelism").fill("4")
    press(page, "Save")
    expect(page.locator("[data-variable=password]")).to_contain_text("not under the secret_prefixes")
    page.get_by_label("ARN for password").fill(f"{PREFIX}db")
    press(page, "Save")
    expect(page.get_by_label("Inputs")).to_contain_text(f"{PREFIX}db#password")
    saved = api.read(resource)
    assert list(saved["secret_references"]) == ["region", "password"]
    assert saved["run_options"] == {"parallelism": 4, "log_level": "info"}
    page.goto(f"/resources/{resource['id']}/revisions/2")
    expect(page.get_by_label("Differences")).to_contain_text("Secret reference password")

    flags = ["--secret-reference", f"size={PREFIX}db#size", "--unset", "region"]
    assert run(["edit", name, *flags, "--unset-run-option", "log_level"]) == 0
    saved = api.read(resource)
    assert list(saved["secret_references"]) == ["password", "size"]
    assert saved["run_options"] == {"parallelism": 4, "log_level": None}
    assert run(["show", name]) == 0
    assert "parallelism 4" in capsys.readouterr().out
