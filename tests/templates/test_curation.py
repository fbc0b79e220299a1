"""A version's rules hold however a value arrives."""

import pytest

from support import toy
from support.api import Api, fields


@pytest.fixture
def api(memory):
    return Api(memory)


def config(name, value, **more):
    return {"name": name, "value": value, "inherited_by_children": True, **more}


def values(resource):
    return {name: each["value"] for name, each in resource["inputs"].items()}


def set_rules(api, template, status=None, label="1", **change):
    return api.patch(f"templates/{template}/versions/{label}", change, status)


def preview(api, template, **change):
    return api.post(f"templates/{template}/versions/1/rules-preview", change)


@pytest.mark.parametrize("rules", [{"expose": ["region"]}, {"variables": {"size": {"locked": True}}}])
def test_a_hidden_or_locked_variable_is_out_of_reach_by_every_route(api, rules):
    top = api.template(toy.source())
    template = api.template(toy.source(), [top], **rules)
    parent = api.provisioned(top, dependency_configs=[config("size", "huge", locked=True)])
    reference = {"size": {"resource": parent["id"], "output": "address"}}
    secret = {"size": {"arn": "arn:aws:ssm:us-east-1:123456789012:parameter/size"}}

    assert fields(api.create(template, parent, variables={"size": "large"}, status=422)) == ["variables.size"]
    child = api.provisioned(template, parent, variables={"region": "north"})
    assert api.outputs(child)["address"] == "small.north"
    assert fields(api.edit(child, 422, references=reference)) == ["references.size"]
    assert "secret_references.size" in fields(api.edit(child, 422, secret_references=secret))
    assert set(fields(api.edit(child, 422, variables={"size": "large"}))) == {"variables.size"}
    assert set(fields(api.start(child, "dry_run", 422, variables={"size": "large"}))) == {"variables.size"}


def test_exposed_variables_come_first_in_the_publishers_order(api):
    rules = {"size": {"title": "Size", "group": "Capacity", "description": "How big."}}
    template = api.template(toy.source(), expose=["upstream", "size"], variables=rules)
    variables = api.get(f"templates/{template}/versions/1")["variables"]
    assert [name for name, each in variables.items() if not each["hidden"]] == ["upstream", "size"]
    assert rules["size"].items() <= variables["size"].items()
    inputs = api.create(template)["inputs"]
    assert list(inputs)[:2] == list(variables)[:2] == ["upstream", "size"]
    assert inputs["region"]["hidden"]


def test_a_pattern_holds_for_typed_inherited_and_restored_values(api):
    top = api.template(None)
    template = api.template(toy.source(), [top])
    parent = api.create(top)
    child = api.create(template, parent, variables={"size": "huge"})
    api.edit(child, unset=["size"])
    set_rules(api, template, variables={"size": {"pattern": "small|large"}})

    assert "pattern" in api.edit(child, 422, variables={"size": "smallest"})["detail"]
    assert fields(api.post(f"resources/{child['id']}/revisions/1/restore", status=422)) == ["variables.size"]
    api.edit(parent, dependency_configs=[config("size", "tiny")])
    assert "comes from a config" in api.start(child, status=422)["detail"]
    assert "pattern" in api.read(child)["warnings"][0]


def test_a_modules_default_that_breaks_a_limit_makes_the_variable_required(api):
    template = api.template(toy.source(), variables={"region": {"pattern": "eu-.+"}})
    assert api.create(template)["missing"] == ["region"]


def test_a_derived_name_is_worked_out_once(api):
    top = api.template(None)
    rules = {"upstream": {"derive": f"{{{top}}}-{{name}}", "pattern": "[a-z{}-]+", "locked": True}}
    template = api.template(toy.source(), [top], variables=rules)
    parent = api.create(top, name="prod", dependency_configs=[config("upstream", "other")])
    assert "derived from names" in api.create(template, parent, name="Orders", status=422)["detail"]
    assert values(api.create(template, parent, name="{name}"))["upstream"] == "prod-{name}"
    child = api.provisioned(template, parent, name="orders")

    api.edit(child, name="invoices")
    api.edit(parent, name="live")
    api.version(template, toy.source("2"), "2")
    assert not api.read(child)["stale"]
    upgraded = api.edit(child, version="2")
    assert values(upgraded)["upstream"] == "prod-orders"
    assert upgraded["inputs"]["upstream"]["source"]["kind"] == "derived"


@pytest.mark.parametrize(
    ("rules", "field"),
    [
        ({"pattern": "a)|(b"}, "pattern"),
        ({"pattern": "(?=a)a"}, "pattern"),
        ({"min": 2, "max": 1}, "min"),
        ({"max": 1}, "max"),
        ({"derive": "{nothing}-x"}, "derive"),
        ({"derive": "{name"}, "derive"),
        ({"derive": "{name}", "default": "x"}, "derive"),
        ({"derive": "{name}", "sensitive": True}, "derive"),
        ({"pattern": "[0-9]+", "default": "x"}, "default"),
        ({"pattern": "[0-9]+", "options": ["1", "x"]}, "options[1]"),
        ({"required": True, "hidden": True}, ""),
    ],
)
def test_rules_that_cannot_hold_are_refused(api, rules, field):
    template = api.template(toy.source())
    refusal = set_rules(api, template, 422, variables={"size": rules})
    assert fields(refusal) == [f"variables.size.{field}".rstrip(".")]


def test_rules_are_tightened_in_use_and_who_breaks_them_can_be_checked_and_destroyed(api):
    template = api.template(toy.source())
    fitting, breaking = (api.provisioned(template, variables={"size": size}) for size in ("large", "huge"))
    plans = []
    for resource in (fitting, breaking):
        api.edit(resource, variables={"region": "north"})
        plans.append(api.plan(resource, "update"))
    change = {"variables": {"size": {"options": ["small", "large"]}}}

    [affected] = preview(api, template, **change)["affected"]
    assert (affected["id"], affected["breaks"][0]["field"]) == (breaking["id"], "variables.size")
    publisher = api.person("write", f"template:{template}")
    assert preview(publisher, template, **change) == {
        "examined": 2,
        "affected": [],
        "unnamed": 1,
        "next": None,
    }
    assert api.get(f"templates/{template}/versions/1")["rules"] == {}

    set_rules(publisher, template, **change)
    api.finish(plans[0])
    assert api.approve(plans[1], 409)["code"] == "plan_outdated"
    assert fields(api.start(breaking, "update", 422)) == ["variables.size"]
    api.run(breaking, "check_drift")
    api.run(breaking, "destroy")


def test_who_changes_a_default_in_use_is_an_author_of_the_runs_that_apply_it(api):
    template = api.template(toy.source())
    resource = api.provisioned(template)
    owner, developer = api.person("owner"), api.person("write")
    change = {"variables": {"size": {"default": "large"}}}
    assert preview(owner, template, **change)["affected"][0]["changes"] == ["size"]
    set_rules(owner, template, **change)

    [reason] = api.read(resource)["stale_reasons"]
    assert (reason["name"], reason["after"], reason["by"]) == ("size", "large", owner.name)
    assert [each["id"] for each in api.all("resources", stale=True)] == [resource["id"]]
    api.patch("settings", {"approval": {"allow_self": False}})
    assert owner.approve(developer.plan(resource, "update"), 403)["code"] == "self_approval"


def test_unique_and_sensitive_reach_the_resources_that_exist(api):
    template = api.template(toy.source())
    first, second = (
        api.create(template, variables={"region": "north", "upstream": "a-private-host"}) for _ in "12"
    )
    change = {"variables": {"region": {"unique": True}, "upstream": {"sensitive": True}}}
    assert len(preview(api, template, **change)["affected"]) == 1

    set_rules(api, template, **change)
    assert api.create(template, variables={"region": "north"}, status=409)["code"] == "value_taken"
    for resource in (first, second):
        assert "a-private-host" not in api.send("GET", f"resources/{resource['id']}").text


def test_one_rule_can_be_changed_and_a_secret_default_never_comes_out(api):
    secret = {"sensitive": True, "default": "a-secret-default"}
    template = api.template(toy.source(), expose=["size"], variables={"upstream": secret})
    changed = set_rules(api, template, replace="rules", variables={"upstream": {"hidden": False}})
    assert changed["expose"] == ["size", "upstream"]
    assert changed["variables"]["upstream"]["sensitive"]
    for replace in ("rules", "all"):
        refusal = set_rules(api, template, 422, replace=replace, variables={"upstream": {"sensitive": False}})
        assert fields(refusal) == ["variables.upstream.default"]
    api.version(template, toy.source("2"), "2")
    assert api.create(template, version="2")["inputs"]["upstream"]["source"]["kind"] == "version_default"
    api.all("audit")
    assert not any(b"a-secret-default" in reply for reply in api.replies)


def test_rules_carry_over_unless_the_request_has_its_own(api):
    template = api.template(toy.source(), expose=["size"], variables={"size": {"frozen": True}})
    api.patch(f"templates/{template}/versions/1", {"lifecycle": "deprecated"})
    carried = api.version(template, toy.source(), "2")
    assert (carried["expose"], carried["variables"]["size"]["frozen"]) == (["size"], True)
    widened = api.version(template, toy.source(), "3", expose=["size", "region"])
    assert (widened["expose"], widened["variables"]["size"]["frozen"]) == (["size", "region"], True)
    bare = api.version(template, toy.source(), "4", variables={})
    assert (bare["expose"], bare["rules"]) == (None, {})
    assert api.version(template, toy.source(), "5", rules_from="1")["expose"] == ["size"]
    assert (
        'Did you mean "size"'
        in api.version(template, toy.source(), "6", expose=["sise"], expect="failed")["error"]
    )
