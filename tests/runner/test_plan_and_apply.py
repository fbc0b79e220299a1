import json
from datetime import UTC, datetime, timedelta

from groundplan.domain.base import limits
from groundplan.wire import jobs
from runner.stand_in import JOB_TOKEN, LESSER_TOKEN

NETWORK = """
variable "name" {}
variable "session" { ephemeral = true }
terraform {
  cloud { organization = "elsewhere" }
}
resource "terraform_data" "network" { triggers_replace = var.name }
resource "terraform_data" "subnet" {
  for_each = toset(["a:1", "b.$${x}"])
  input    = terraform_data.network.id
}
resource "terraform_data" "route" {
  for_each = terraform_data.subnet
  input    = each.value.id
}
output "name" { value = var.name }
"""
SIZED = """
variable "size" { default = 1 }
resource "terraform_data" "disk" { input = var.size }
"""


def test_a_plan_writes_no_state_and_is_applied_by_another_job(stand_in):
    name = 'two\n"lines" ${x} %{y}'
    stand_in.module(NETWORK, {"terraform.tfvars": 'name = "own"', "terraform.tfstate": '{"version": 4}'})
    planned = stand_in.plan(variables={"name": name, "session": "s"}, ephemeral=["session"]).planned
    assert (planned.summary.add, planned.summary.outputs, planned.object_count) == (5, 1, 0)
    assert stand_in.state_files() == []
    expected = stand_in.read("planned-objects")
    assert stand_in.end_job() == 0

    applied = stand_in.apply().applied
    assert applied.outputs["name"] == jobs.OutputValue(value=name)
    assert stand_in.state_files() == [stand_in.key]
    prefix = "builtin:terraform:terraform_data:"
    for objects in (expected, stand_in.read("objects")):
        edges = {one["id"]: one["depends_on"] for one in objects}
        assert len(edges) == applied.object_count == 5
        assert edges[prefix + 'subnet["b.$${x}"]'] == [prefix + "network"]
        assert [one for one in edges[prefix + 'route["a:1"]'] if "subnet" in one] == [
            prefix + 'subnet["a:1"]'
        ]

    planned = stand_in.plan(variables={"name": "other", "session": "s"}).planned
    assert planned.replaced == ["terraform_data.network"] == list(stand_in.changes)[:1]
    forcing = stand_in.changes["terraform_data.network"]["attributes"][0]
    assert (forcing["before"], forcing["after"], forcing["forces_replacement"]) == (name, "other", True)
    assert stand_in.provision(mode="destroy") == jobs.Applied()


def test_only_the_approved_plan_is_applied_and_only_once(stand_in):
    stand_in.module(SIZED)
    stand_in.plan(tags={"team": "a"}, integrations=["aws"])
    for other in ({"tags": {"team": "b"}}, {"integrations": []}, {"digest": "sha256:" + "0" * 64}):
        report = stand_in.apply(**other)
        assert report.untouched and "not the ones that were approved" in report.error
    bundle = stand_in.artifacts["bundle"]
    stand_in.artifacts["bundle"] += b"\0"
    assert stand_in.apply().untouched
    assert stand_in.state_files() == []

    stand_in.artifacts["bundle"] = bundle
    assert stand_in.apply().applied.object_count == 1
    again = stand_in.apply()
    assert again.untouched and "stale" in again.error


def test_an_absolute_path_is_the_same_in_the_next_job_and_nothing_is_left_there(stand_in):
    stand_in.env = {"GROUNDPLAN_WORK_FOLDER": str(stand_in.folder / "work")}
    stand_in.module('resource "terraform_data" "a" { input = abspath(path.module) }')
    stand_in.plan()
    stand_in.end_job()
    assert stand_in.apply().error is None
    stand_in.end_job()
    assert list((stand_in.folder / "work").iterdir()) == []


def test_a_failed_apply_reports_its_cause_and_what_exists(stand_in):
    stand_in.module("""
resource "terraform_data" "good" {}
resource "terraform_data" "bad" {
  input = terraform_data.good.id
  provisioner "local-exec" { command = "echo no capacity; exit 3" }
}""")
    stand_in.plan()
    report = stand_in.apply()
    assert "(terraform_data.bad, main.tf line 5)" in report.error and "no capacity" in report.error
    assert not report.untouched and report.applied.orphans == []
    assert {one["name"]: one["status"] for one in stand_in.read("objects")} == {
        "good": "applied",
        "bad": "tainted",
    }


def test_a_module_gets_neither_the_jobs_token_nor_the_runners_role(stand_in):
    stand_in.env = {"AWS_ACCESS_KEY_ID": "ROLEKEY", "AWS_SECRET_ACCESS_KEY": "role-secret"}
    stand_in.env["GROUNDPLAN_SIGN_CLAIM"], stand_in.env["AWS_REGION"] = "1", "eu-north-1"
    stand_in.expiration = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
    seen = stand_in.folder / "seen"
    stand_in.module(f"""
resource "terraform_data" "look" {{
  provisioner "local-exec" {{ command = "(env; cat $HOME/* $KEY_FILE) > {seen}" }}
}}""")
    access = jobs.Access(secret_files={"KEY_FILE": "file-content"}, aws_region="eu-west-1")
    stand_in.provision(access=access, tags={"cost center": "42"})
    text = seen.read_text()
    assert "file-content" in text and "AWS_REGION=eu-west-1" in text
    assert not [one for one in (JOB_TOKEN, "ROLEKEY", "role-secret", "code-91d7") if one in text]
    assert "/eu-north-1/execute-api/aws4_request" in dict(stand_in.requests)["claim"]
    # Credentials near their end are renewed by tofu's own process.
    assert ("credentials", f"Bearer {LESSER_TOKEN}") in stand_in.requests


def test_a_large_plan_is_paged_and_a_long_value_is_cut_where_it_differs(stand_in):
    stand_in.module("""
variable "ending" {}
variable "text" {}
resource "terraform_data" "long" { triggers_replace = "${var.text}${var.ending}" }
resource "terraform_data" "many" { count = var.ending == "new" ? 150 : 0 }
""")
    stand_in.provision(variables={"ending": "old", "text": "x" * 900_000})
    assert stand_in.plan(variables={"ending": "new", "text": "x" * 900_000}).planned.pages == [100, 51]
    change = stand_in.changes["terraform_data.long"]
    attribute = change["attributes"][0]
    assert attribute["truncated"] and (attribute["before"][-4:], attribute["after"][-4:]) == ("xold", "xnew")
    assert len(json.dumps(change)) < 2000


def test_outputs_past_the_limit_are_refused_before_anything_is_applied(stand_in):
    stand_in.module('variable "text" {}\noutput "huge" { value = [var.text, var.text, var.text] }')
    report = stand_in.plan(variables={"text": "x" * (limits.OUTPUTS_BYTES // 3 + 1)})
    assert 'The largest is "huge"' in report.error


def test_drift_is_what_changed_outside_and_would_be_put_back(stand_in):
    stand_in.module(f"""
variable "size" {{}}
resource "local_file" "note" {{
  filename = "{stand_in.folder}/note"
  content  = "applied"
}}
resource "terraform_data" "disk" {{ input = var.size }}
""")
    stand_in.provision(variables={"size": 1})
    assert stand_in.plan(mode="drift", will_apply=False, variables={"size": 2}).planned.drifted == 0
    (stand_in.folder / "note").unlink()
    planned = stand_in.plan(mode="drift", will_apply=False).planned
    assert (planned.drifted, planned.object_count, list(stand_in.changes)) == (1, 2, ["local_file.note"])
