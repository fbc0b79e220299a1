import pytest

from support.api import ECHO, Api, fields
from support.platform import eventually

PARENT = ECHO + 'output "secret" {\n  value = "hidden-${var.text}-value"\n  sensitive = true\n}\n'
CHILD = """
variable "a" { default = "module" }
variable "b" { default = "module" }
variable "c" { default = "module" }
variable "d" { default = "module" }
variable "e" { default = "module" }
variable "tags" {
  type    = map(string)
  default = { Kept = "module", Team = "module" }
}
resource "terraform_data" "this" { input = var.e }
output "all" { value = [var.a, var.b, var.c, var.d, var.e] }
output "tags" { value = var.tags }
"""


def passed(**values):
    return [{"name": name, "value": value, "inherited_by_children": True} for name, value in values.items()]


def sources(values):
    return {
        name: (each["value"], each["source"]["kind"], each["source"]["resource"])
        for name, each in values.items()
    }


@pytest.fixture(scope="module")
def estate(platform):
    api = Api(platform)
    account = api.template(None)
    network = api.template(PARENT, [account])
    reference = {"reference": {"template": network, "output": "stored"}}
    rules = {
        "a": reference,
        "b": reference,
        "c": {"default": "version"},
        "d": {"default": "version", "frozen": True},
    }
    return account, network, api.template(CHILD, [network], variables=rules)


def test_values_come_in_the_stated_order_and_a_change_above_makes_the_child_stale(api, estate):
    private = [{"name": "Private", "value": "x"}]
    account = api.create(
        estate[0],
        dependency_tags=passed(Team="far", Cost="1") + private,
        dependency_configs=passed(a="far", b="far", c="far"),
    )
    from_output = [{"name": "c", "from_output": "text", "inherited_by_children": True}]
    network = api.provisioned(
        estate[1], account, dependency_tags=passed(Team="near"), dependency_configs=from_output
    )
    child = api.create(estate[2], network, variables={"a": "own"})
    bystander = api.create(estate[2], network)
    tags = {"Kept": "module", "Team": "near", "Cost": "1"}
    assert sources(child["inputs"]) == {
        "a": ("own", "own", child["id"]),
        "b": ("hello:1", "version_reference", network["id"]),
        "c": ("hello", "config", network["id"]),
        "d": ("version", "version_default", None),
        "e": ("module", "module_default", None),
        "tags": (tags, "tags", None),
    }
    assert sources(child["tags"]) == {
        "Team": ("near", "inherited", network["id"]),
        "Cost": ("1", "inherited", account["id"]),
    }
    api.run(child)
    assert api.outputs(child) == {"all": ["own", "hello:1", "hello", "version", "module"], "tags": tags}

    api.edit(account, dependency_configs=passed(a="shadowed", unused="x"))
    assert not api.read(child)["stale"]

    api.edit(network, variables={"size": 2})
    update = api.plan(network, "update")
    assert [each["resource"] for each in update["plan"]["reaches"]] == [child["id"]]
    api.finish(update)
    assert [api.read(each)["stale"] for each in (child, bystander)] == [True, False]
    assert api.outputs(child)["all"][1] == "hello:1"
    eventually(
        lambda: api.all("resources", stale=True, ancestor=account["id"]), "the list of stale resources"
    )

    waiting = api.plan(child, "update")
    editor = api.person("write")
    editor.edit(account, dependency_tags=passed(Cost="2"))
    assert api.approve(waiting, 409)["code"] == "plan_outdated"
    assert editor.name in api.run(child, "update")["requesters"]
    assert (api.outputs(child)["all"][1], api.outputs(child)["tags"]["Cost"]) == ("hello:2", "2")
    assert not api.read(child)["stale"]
    changes = api.all("audit", resource=child["id"], type="resource.stale_changed")
    assert [event["changes"]["stale"]["after"] for event in changes] == [True, False]

    api.edit(account, dependency_configs=passed(d="thawed"))
    assert "frozen" in api.start(child, "update", 422)["detail"]
    assert api.edit(child, variables={"d": "version"})["draft"]
    api.run(child, "destroy")


def test_a_sensitive_output_stays_sensitive_needs_admin_and_never_feeds_a_config(api, estate):
    network = api.provisioned(estate[1], api.create(estate[0]))
    config = [{"name": "e", "from_output": "secret", "inherited_by_children": True}]
    assert fields(api.edit(network, 422, dependency_configs=config)) == ["dependency_configs[0].from_output"]

    def referring(output, resource=network):
        return {"references": {"e": {"resource": resource["id"], "output": output}}}

    writer = api.person("write", network)
    writer.create(estate[2], network, status=403, **referring("secret"))
    assert (
        'Did you mean "text"?' in writer.create(estate[2], network, status=422, **referring("txet"))["detail"]
    )
    child = writer.create(estate[2], network, **referring("text"))
    assert fields(api.create(estate[2], network, status=422, **referring("text", child))) == ["references.e"]

    assert api.edit(child, **referring("secret"))["inputs"]["e"]["sensitive"]
    run = api.run(child)
    api.all(f"runs/{run['id']}/plan")
    assert api.read(child)["outputs"]["all"]["sensitive"]
    assert b"hidden-hello-value" not in b"".join(api.replies) + api.logs(run).encode()
    assert api.post(f"resources/{child['id']}/outputs/all/reveal")["value"][4] == "hidden-hello-value"


def test_parents_that_disagree_are_both_named_unless_the_resource_decides(api):
    left, right = api.template(None), api.template(None)
    template = api.template(ECHO, [left, right])
    one = api.create(
        left, dependency_tags=passed(Team="a"), dependency_configs=passed(text="a", size=1, unneeded="a")
    )
    two = api.create(
        right, dependency_tags=passed(Team="b"), dependency_configs=passed(text="b", size=1, unneeded="b")
    )
    refused = api.create(template, one, two, status=422)
    assert fields(refused) == ["dependency_tags.Team", "variables.text"]
    assert all(parent["name"] in error["message"] for parent in (one, two) for error in refused["errors"])

    child = api.create(template, one, two, variables={"text": "mine"}, dependency_tags=passed(Team="mine"))
    api.edit(two, dependency_configs=passed(size=2))
    assert fields(api.start(child, status=422)) == ["variables.size"]
    assert "disagree" in api.read(child)["warnings"][0]
