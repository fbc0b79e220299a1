import base64
import io
import json
import tarfile
import zipfile
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.wire import jobs
from groundplan_runner.masking import Secrets

SECRET = 'planted-7f3a "x" <${y}>'
MODULE = """
variable "password" {}
variable "session" { ephemeral = true }
variable "unused" {
  default   = "planted-default"
  sensitive = true
}
variable "fail" { default = false }
resource "random_password" "made" { length = 20 }
resource "terraform_data" "login" {
  input = { user = "app", password = var.password, made = random_password.made.result }
}
resource "terraform_data" "literal" { input = sensitive("planted-literal") }
resource "terraform_data" "copy" {
  input            = terraform_data.login.output
  triggers_replace = var.fail
  provisioner "local-exec" {
    command     = "echo \\"$P\\" $TOKEN; printf %s \\"user:$P\\" | base64; exit ${var.fail ? 1 : 0}"
    environment = { P = self.input.password }
  }
}
output "encoded" { value = base64encode(var.password) }
output "echoed" { value = terraform_data.login.output.made }
output "user" { value = terraform_data.login.output.user }
"""


def test_a_secret_is_in_no_log_plan_or_error(stand_in):
    stand_in.module(MODULE, {"more.tf.json": '{"output": {"in_json": {"value": "${var.password}"}}}'})
    variables = {"password": SECRET, "session": "planted-session"}
    access = jobs.Access(secret_env={"TOKEN": "planted-token"})
    outputs = stand_in.provision(
        variables=variables, sensitive=["password"], ephemeral=["session"], access=access
    ).outputs
    assert {name for name, output in outputs.items() if not output.sensitive} == {"user"}
    assert outputs["in_json"].value == SECRET and "*** ***" in stand_in.log
    with tarfile.open(fileobj=io.BytesIO(stand_in.artifacts["bundle"])) as bundle:
        files = {one.name: bundle.extractfile(one).read() for one in bundle if one.isfile()}
    with zipfile.ZipFile(io.BytesIO(files["./saved/tofu.plan"])) as plan:
        kept = b"".join([*files.values(), *map(plan.read, plan.namelist())])
    assert b"planted-7f3a" in kept
    assert not [
        one for one in (b"planted-session", b"planted-token", b"KEYFOR", b"dummy-secret") if one in kept
    ]
    stand_in.end_job()

    # The old password is now known only from state, and the new one is secret on one side alone.
    stand_in.plan(variables=variables | {"password": "planted-second", "fail": True})
    attribute = {one["path"]: one for one in stand_in.changes["terraform_data.login"]["attributes"]}
    assert attribute["input.password"]["sensitive"] and "input.user" not in attribute
    error = stand_in.apply().error
    everything = stand_in.published() + error
    assert "exit status 1" in error
    for trace in ("planted", outputs["echoed"].value, base64.b64encode(b"user:planted").decode()[8:]):
        assert trace not in everything and json.dumps(trace)[1:-1] not in everything


def test_a_secret_that_only_the_plan_showed_is_masked_by_the_job_that_applies(stand_in):
    stand_in.module("""
variable "key" {
  default   = "planted-default"
  sensitive = true
}
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo ${nonsensitive(var.key)}" }
}""")
    stand_in.plan()
    stand_in.end_job()
    assert stand_in.apply().error is None
    assert "(local-exec): ***" in stand_in.log and "planted" not in stand_in.published()


def test_a_value_that_stops_being_secret_stays_hidden_in_that_plan(stand_in):
    stand_in.module('variable "key" {}\nresource "terraform_data" "a" { triggers_replace = [var.key] }')
    stand_in.provision(variables={"key": "abc"}, sensitive=["key"])
    stand_in.plan(variables={"key": "xyz"}, sensitive=[])
    assert stand_in.changes["terraform_data.a"]["attributes"][0]["sensitive"]
    assert '"abc"' not in stand_in.published()


@pytest.mark.parametrize(
    "printed",
    [
        json.dumps(SECRET),
        r'"planted-7f3a \"x\" <$${y}>"',
        r'"planted-7f3a \"x\" \u003c${y}\u003e"',
        quote(SECRET),
        *(base64.b64encode(f"{before}{SECRET}!".encode()).decode() for before in ("", "a", "ab")),
        "key: first-line-of-key\nkey: second-line-of-key",
        "leaf-value",
    ],
)
def test_a_secret_is_masked_however_it_is_printed(printed):
    secrets = Secrets()
    secrets.add({"a": SECRET, "b": ["leaf-value", "first-line-of-key\nsecond-line-of-key"]})
    assert len(secrets.mask(printed)) <= 17 and "***" in secrets.mask(printed)


def test_trivial_values_do_not_wreck_a_log():
    secrets = Secrets()
    for value in (True, "true", 1, "", None, {"port": 5432, "on": False, "zone": "a"}, []):
        secrets.add(value)
    line = "a: Creation complete after 1s [port=5432, on=true]"
    assert secrets.mask(line) == line and not secrets.found_in(line)


def test_thousands_of_secrets_are_all_found():
    secrets = Secrets()
    for number in range(2000):
        secrets.add(f"{number:04}-generated")
    assert secrets.mask("0007-generated and 1999-generated, 2000-generated") == "*** and ***, 2000-generated"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("ab\n", min_size=4, max_size=9), max_size=3), st.lists(st.text("ab\n", max_size=7)))
def test_a_stream_is_masked_alike_wherever_it_is_split(values, pieces):
    secrets = Secrets()
    for value in values:
        secrets.add(value)
    sent = held = ""
    for piece in pieces:
        masked, held = secrets.mask_start(held + piece)
        sent += masked
    assert sent + secrets.mask(held) == secrets.mask("".join(pieces))
