"""What a version's rules do where they meet secrets, drafts, waiting plans and other versions."""

import json

import pytest

from resources.test_providers import OPEN, SECOND, aws, declare
from support import toy
from support.api import Api, fields

ARN = "arn:aws:secretsmanager:us-east-1:111111111111:secret:shop/db-AbCdEf"
PASSWORD_BY_REFERENCE = {"password": {"arn": ARN}}
SECRET = "hunter2-Value-99"


@pytest.fixture
def api(memory):
    memory.secrets.values[ARN] = SECRET
    return Api(memory)


def change_rules(api, template, **change):
    return api.patch(f"templates/{template}/versions/1", change)


def test_a_dry_run_of_a_trial_version_reads_a_secret_reference_and_outlives_the_trial(api):
    template = api.template(toy.source())
    resource = api.provisioned(template, secret_references=PASSWORD_BY_REFERENCE)
    api.version(template, toy.source("2"), "2", lifecycle="trial")
    run = api.run(resource, "dry_run", version="2")
    api.delete(f"templates/{template}/versions/2")
    assert api.get(f"runs/{run['id']}")["status"] == "done"
    assert SECRET not in json.dumps(api.get(f"runs/{run['id']}/plan"))


def test_a_new_default_cannot_change_a_frozen_variable(api):
    template = api.template(toy.source(), variables={"size": {"frozen": True}})
    resource = api.provisioned(template)
    change_rules(api, template, variables={"size": {"frozen": True, "default": "large"}})
    assert fields(api.start(resource, "update", 422)) == ["variables.size"]


def test_a_default_that_turns_secret_is_not_audited_and_makes_nothing_stale(api):
    template = api.template(toy.source(), variables={"upstream": {"default": SECRET}})
    resource = api.provisioned(template)
    change_rules(api, template, variables={"upstream": {"sensitive": True}}, replace="rules")
    (change,) = api.all("audit", type="version.updated")
    assert SECRET not in json.dumps(change)
    assert not api.read(resource)["stale"]


def test_a_preview_does_not_let_a_publisher_spell_out_a_secret(api):
    template = api.template(toy.source())
    api.provisioned(template, variables={"password": SECRET})
    publisher = api.person("write", f"template:{template}")

    def preview(person, pattern):
        change = {"variables": {"password": {"pattern": pattern}}}
        return person.post(f"templates/{template}/versions/1/rules-preview", change)

    assert preview(publisher, "h.*") == preview(publisher, "x.*")
    assert preview(api, "h.*") != preview(api, "x.*")


def test_a_secret_variable_tags_cannot_override_a_locked_tag(api):
    top = api.template(None)
    parent = api.create(top, dependency_tags=[{"name": "CostCentre", "value": "1", "locked": True}])
    refusal = api.create(
        api.template(toy.source(), [top]),
        parent,
        variables={"tags": {"CostCentre": "2"}},
        sensitive_variables=["tags"],
        status=422,
    )
    assert "lock" in refusal["errors"][0]["message"]


def test_rules_cannot_be_taken_from_a_version_that_is_still_importing(api, memory):
    template = api.template(toy.source())
    memory.hold_jobs = True
    source = {"upload": api.upload(toy.source())}
    api.post(f"templates/{template}/versions", {"version": "2", "source": source})
    new = {"version": "3", "source": source, "rules_from": "2"}
    assert fields(api.post(f"templates/{template}/versions", new, 422)) == ["rules_from"]


def test_a_provider_alias_that_a_drafted_upgrade_dropped_comes_back_with_its_version(api):
    template = api.template(toy.source())
    declare(api, template, {"aws": OPEN, "aws.peer": OPEN})
    api.version(template, toy.source("2"), "2")
    declare(api, template, {"aws": OPEN}, "2")
    peer = {"aws.peer": {"integration": aws(api, SECOND, "us-west-2")}}
    resource = api.provisioned(template, version="1", integrations=[aws(api)], providers=peer)
    api.edit(resource, version="2")
    assert api.edit(resource, version="1")["draft"] is None


def test_a_derived_name_survives_a_rename_a_recreate_and_an_upgrade(api):
    rules = {"region": {"derive": "x-{name}", "hidden": True, "frozen": True}}
    template = api.template(toy.source(), variables=rules)
    resource = api.provisioned(template, name="one")
    api.edit(resource, name="two")
    api.run(resource, "recreate")
    api.version(template, toy.source("2"), "2")
    api.edit(resource, version="2")
    api.run(resource, "update")
    assert api.outputs(resource)["address"] == "small.x-one"


def test_a_rename_mends_a_derived_name_that_breaks_its_pattern(api):
    template = api.template(toy.source())
    resource = api.create(template, name="One")
    change_rules(api, template, variables={"region": {"derive": "{name}", "pattern": "[a-z]+"}})
    api.edit(resource, name="two")
    api.run(resource)
    assert api.outputs(resource)["address"] == "small.two"


def test_a_recreate_does_not_destroy_what_a_new_rule_would_not_let_it_create(api):
    template = api.template(toy.source())
    resources = [api.provisioned(template), api.provisioned(template)]
    runs = [api.plan(each, "recreate") for each in resources]
    change_rules(api, template, variables={"size": {"unique": True}})
    for run in runs:
        api.send("POST", f"runs/{run['id']}/approve", {"plan_digest": run["plan"]["digest"]})
        api.finish(run, None)
    assert [api.read(each)["state"] for each in resources] == ["provisioned", "provisioned"]


def test_resources_that_break_a_new_rule_can_be_checked_and_destroyed(api, memory):
    template = api.template(toy.source())
    body = {"variables": {"size": "large"}, "secret_references": PASSWORD_BY_REFERENCE}
    resources = [api.provisioned(template, **body), api.provisioned(template, **body)]
    change_rules(api, template, variables={"size": {"unique": True}}, expose=["region"])
    del memory.secrets.values[ARN]
    for each in resources:
        api.run(each, "check_drift")
        api.run(each, "destroy")
    assert [api.read(each)["state"] for each in resources] == ["destroyed", "destroyed"]


def test_an_old_revision_cannot_bring_back_a_variable_that_is_now_hidden(api):
    template = api.template(toy.source())
    resource = api.provisioned(template, variables={"size": "large"})
    change_rules(api, template, expose=["region"])
    api.edit(resource, unset=["size"])
    api.run(resource, "update")
    assert fields(api.post(f"resources/{resource['id']}/revisions/1/restore", None, 422)) == [
        "variables.size"
    ]
