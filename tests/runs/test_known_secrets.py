"""A known secret is masked wherever it stands, and not only where a value is expected."""

import json

import pytest

from groundplan_cli import main as cli
from support import toy
from support.api import Api, fields, unique
from support.platform import eventually

SECRET = "Wq7-never-to-be-shown-4711"
PASSWORD = """
resource "random_password" "this" { length = 26 }
"""


def assert_never_shown(api, resource):
    here = f"resources/{resource['id']}"
    api.read(resource)
    api.all("audit", resource=resource["id"])
    for revision in api.all(f"{here}/revisions"):
        api.get(f"{here}/revisions/{revision['revision']}")
    for run in api.all(f"{here}/runs"):
        api.send("GET", f"runs/{run['id']}/plan")
        api.logs(run)
    assert [reply for reply in api.replies if SECRET.encode() in reply] == []


def test_a_secret_from_the_environment_stays_one_in_a_variable_that_is_not_marked(
    api, echo, tmp_path, monkeypatch, capsys
):
    name, file = unique(), tmp_path / "resources.yaml"
    file.write_text(json.dumps([{"name": name, "template": echo, "secrets_from_env": {"text": "THE_TEXT"}}]))
    monkeypatch.setenv("THE_TEXT", SECRET)
    monkeypatch.setenv("GROUNDPLAN_URL", api.platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", api.token)
    assert cli.run(["apply", "--yes", "-f", str(file)]) == 0
    assert SECRET not in str(capsys.readouterr())
    (resource,) = api.all("resources", q=name)
    assert_never_shown(api, resource)


def test_the_id_of_an_imported_password_is_in_no_run_event_or_mail(api):
    resource = api.create(api.template(PASSWORD))
    address = f"{unique()}@example.com"
    api.person("owner", resource, email=address)
    run = api.plan(resource, imports={"random_password.this": SECRET}, reason=f"It is {SECRET}.")

    def mails():
        texts = (path.read_text() for path in (api.platform.data / "outbox").glob("*"))
        return [text.replace("=\n", "") for text in texts if address in text]

    assert SECRET not in str(eventually(mails, "the approval mail"))
    api.finish(run)
    assert SECRET.encode() in api.platform.object("state", resource["storage_path"])
    assert_never_shown(api, resource)


@pytest.mark.parametrize("field", ["labels", "dependency_tags", "dependency_configs"])
def test_a_secret_is_refused_where_masking_would_change_what_is_applied(memory, field):
    api = Api(memory)
    resource = api.create(api.template(toy.source()), variables={"password": SECRET})
    item = SECRET if field == "labels" else {"name": "note", "value": f"is {SECRET}"}
    assert fields(api.edit(resource, 422, **{field: [item]})) == [f"{field}[0]"]
    assert_never_shown(api, resource)


def test_a_secret_is_masked_in_texts_and_makes_another_variable_secret(memory):
    api = Api(memory)
    resource = api.create(api.template(toy.source()), variables={"password": SECRET})
    api.edit(resource, description=f"Use {SECRET}", variables={"upstream": f"db://app:{SECRET}@host"})
    run = api.plan(resource, reason=f"With {SECRET}")
    api.post(f"runs/{run['id']}/reject", {"comment": f"Not with {SECRET}"})
    found = api.read(resource)
    assert (found["description"], found["variables"]["upstream"]) == ("Use ***", None)
    assert_never_shown(api, resource)
    assert SECRET not in str([list(memory.table.items()), memory.mail.sent])
