"""The form that is generated from a module's variables."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from groundplan.domain.hcl import canonical, parse_type
from support.api import ECHO, Api, unique
from support.browser import press

MODULES = Path(__file__).parents[1] / "modules"
KINDS = {str: "string", int: "number", float: "number", bool: "bool", list: "list", dict: "map"}


def typable(type, value):
    """Whether the editors can hold it. Anything else is typed as JSON."""
    if value is None or type.kind == "tuple":
        return False
    if type.kind == "any":
        return not isinstance(value, list | dict)
    if type.kind == "object":
        members = {each.name: each.type for each in type.attributes}
        return bool(value) and all(n in members and typable(members[n], v) for n, v in value.items())
    if type.kind in ("list", "set", "map"):
        items = value.values() if isinstance(value, dict) else value
        # An empty key or item is taken for a row that was not filled in.
        return "" not in value and all(typable(type.element, item) for item in items)
    return KINDS[value.__class__] in (("bool",) if type.kind == "bool" else ("string", "number"))


def type_in(page, label, type, value):
    box, kind = page.get_by_label(label, exact=True), type.kind
    if kind == "any":
        page.get_by_label(f"Kind of {label}", exact=True).select_option(kind := KINDS[value.__class__])
    if kind == "object":
        for each in (each for each in type.attributes if each.name in value):
            type_in(page, f"{label} {each.name}", each.type, value[each.name])
    elif kind in ("list", "set", "map"):
        earlier = page.get_by_label(f"Remove {label} ")
        for _ in range(count := earlier.count()):
            earlier.first.click()
        for number, key in enumerate(value, count + 1):
            page.get_by_label(f"Add to {label}", exact=True).click()
            if kind == "map":
                page.get_by_label(f"{label} {number} key", exact=True).fill(key)
            type_in(page, f"{label} {number}", type.element, value[key] if kind == "map" else key)
    elif box.evaluate("box => box.tagName") == "SELECT":
        box.select_option(label=value if isinstance(value, str) else json.dumps(value))
    elif kind == "bool":
        box.set_checked(value)
    else:
        box.fill(str(value))
        if "\r\n" in str(value):
            page.get_by_label(f"{label}: Windows line endings").check()


def fill(page, name, variable, value):
    type = parse_type(variable["type"])
    if typable(type, value) and value in (variable["options"] or [value]):
        type_in(page, name, type, value)
    else:
        page.get_by_label(f"{name}: switch to JSON", exact=True).click()
        page.get_by_label(f"{name} as JSON", exact=True).fill(json.dumps(value))


def begin(page, template):
    page.goto(f"/catalogue/{template}/new")
    page.get_by_label("Name", exact=True).fill(unique("r"))


def saved(page, api):
    """The resource, or None if the form was refused."""
    press(page, "Save without planning")
    page.locator("#refusal:visible, #resource").wait_for()
    return api.read(page.url.split("/")[4]) if "/resources/" in page.url else None


VARIED = ("optional-objects", "sensitive-ephemeral", "untyped-any")


@pytest.mark.parametrize(
    "module",
    [
        pytest.param(name, marks=() if name in VARIED else pytest.mark.long)
        for name in sorted(path.parent.name for path in MODULES.glob("*/expected.json"))
    ],
)
def test_the_form_gives_what_the_api_gives(api, page, module):
    expected = json.loads((MODULES / module / "expected.json").read_text())
    template = api.template(MODULES / module, path=expected["dir"])
    variables = api.get(f"templates/{template}/versions/1")["variables"]

    def inputs(resource):
        values = {n: canonical(variables[n]["type"], i["value"]) for n, i in resource["inputs"].items()}
        return values, resource["missing"]

    for case in expected["cases"]:
        begin(page, template)
        for name, value in case["inputs"].items():
            fill(page, name, variables[name], value)
        by_form = saved(page, api)
        by_api = api.send(
            "POST", "resources", {"name": unique(), "template": template, "variables": case["inputs"]}
        )
        if by_api.is_success:
            assert by_form, page.locator("form#resource-form").inner_text()
            assert inputs(by_form) == inputs(by_api.json())
            assert by_form["variables"].keys() <= case["inputs"].keys()
        else:
            assert by_form is None
            expect(page.locator(f'[data-variable="{case["refused"]}"] .error').first).to_be_visible()
        # Secrets read as null, so only a run shows that they arrived.
        if "outputs" in case and any(variables[name]["sensitive"] for name in case["inputs"]):
            api.run(by_form)
            login = api.post(f"resources/{by_form['id']}/outputs/login/reveal")["value"]
            assert login == f"app:{case['inputs']['password']}"


LARGE = """
variable "region" { type = string }
variable "size" { type = number }
variable "secret" {
  type      = string
  sensitive = true
}
variable "nested" {
  type = object({ script = string, big = number, empty = string, absent = optional(string), note = string })
  default = null
}
""" + "".join(f'variable "option_{n}" {{ default = {n} }}\n' for n in range(236))


@pytest.fixture(scope="module")
def large(platform):
    api = Api(platform)
    above = api.template(None)
    configs = [{"name": "region", "value": "eu-west-1", "inherited_by_children": True}]
    return api.template(LARGE, [above]), api.create(above, dependency_configs=configs)


def test_a_refusal_marks_each_field_and_loses_nothing(api, page, large):
    template, parent = large
    begin(page, template)
    expect(page.locator("[data-variable=region]")).to_contain_text(
        f"From {parent['template']}/{parent['name']}"
    )
    expect(page.locator("[data-variable]:visible")).to_have_count(15)
    page.get_by_label("secret", exact=True).fill("hunter2")
    page.get_by_label("Search the optional variables").fill("option_235")
    page.locator("[data-variable=option_235] summary").click()
    page.get_by_label("option_235", exact=True).fill("9007199254740993")
    page.get_by_label("Search the optional variables").fill("")
    press(page, "Create and plan")
    expect(page.locator("[data-variable=size] .error")).to_contain_text("It needs a value")
    page.get_by_label("size", exact=True).fill("2")
    press(page, "Save without planning")
    page.wait_for_url("**/resources/*")
    [resource] = api.all("resources", template=template)
    assert resource["variables"] == {"secret": None, "size": 2, "option_235": 9007199254740993}
    assert resource["inputs"]["region"]["source"]["kind"] == "config"
    api.delete(f"resources/{resource['id']}")


def test_an_edit_keeps_what_was_not_touched_to_the_byte(api, page, large):
    nested = {"script": "a\r\nb\r\n", "big": 10**30 + 1, "empty": "", "note": "x"}
    own = {"nested": nested, "secret": "hunter2", "region": "us-east-1", "option_1": "a\rb\nc"}
    resource = api.create(*large, variables=own, description="one\r\ntwo")
    page.goto(f"/resources/{resource['id']}/edit")
    assert "hunter2" not in page.content()
    page.get_by_label("nested note", exact=True).fill("y")
    press(page, "Reset region")
    api.edit(resource, variables={"size": 5})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Someone else changed this resource")
    press(page, "Save")
    page.wait_for_url(f"**/{resource['id']}")
    edited = api.read(resource)
    kept = {"secret": None, "option_1": "a\rb\nc", "size": 5}
    assert edited["variables"] == {"nested": nested | {"note": "y"}, **kept}
    assert edited["description"] == "one\r\ntwo"
    api.delete(f"resources/{resource['id']}")


def test_another_parent_shows_its_values_and_keeps_what_was_typed(api, page, large):
    template, parent = large
    configs = [{"name": "region", "value": "ap-south-1", "inherited_by_children": True}]
    other = api.create(parent["template"], dependency_configs=configs)
    begin(page, template)
    page.get_by_label("size", exact=True).fill("7")
    page.get_by_label(f"Parent {parent['template']}").select_option(other["id"])
    expect(page.get_by_label("region", exact=True)).to_have_value("ap-south-1")
    page.get_by_text("Labels, tags and configs").click()
    press(page, "Add to resource tags")
    page.get_by_label("resource tags 1 name", exact=True).fill("Team")
    page.get_by_label("resource tags 1 value", exact=True).fill("shop")
    resource = saved(page, api)
    assert (resource["variables"], resource["parents"]) == ({"size": 7}, [other["id"]])
    assert resource["dependency_tags"] == [
        {"name": "Team", "value": "shop", "inherited_by_children": True, "locked": False}
    ]
    for each in (resource, other):
        api.delete(f"resources/{each['id']}")


def test_using_an_output_begins_with_the_one_of_the_same_name(api, page, echo):
    parent = api.provisioned(echo)
    begin(page, api.template(parents=[echo]))
    page.get_by_label(f"Parent {echo}").select_option(parent["id"])
    press(page, "Use an output for text")
    assert saved(page, api)["references"] == {"text": {"resource": parent["id"], "output": "text"}}


def test_no_sensitive_output_is_preselected_and_none_outlasts_its_parent(api, page):
    above = api.template('output "text" { value = "a" }\noutput "size" {\n value = 1\n sensitive = true\n}')
    first, second = (api.provisioned(above) for _ in range(2))
    page.goto(f"/catalogue/{api.template(parents=[above])}/new?parents={first['id']}")
    page.get_by_label("Name", exact=True).fill(unique())
    press(page, "Use an output for size")
    expect(page.get_by_label("Output for size").locator("option")).to_contain_text(["size (sensitive)"])
    expect(page.get_by_label("Output for size")).to_have_value("")
    press(page, "Use an output for text")
    page.get_by_label(f"Parent {above}").select_option(label=second["path"])
    expect(page.locator("#lapsed")).to_contain_text("choose the output again for: text.")
    assert saved(page, api)["references"] == {}


VALIDATED = """
variable "size" {
  type = number
  validation {
    condition     = var.size < 10
    error_message = "Use <b>fewer</b> than 10."
  }
}
"""


def test_a_form_is_quiet_until_touched_and_a_failed_validation_stands_beside_its_field(api, page):
    begin(page, api.template(VALIDATED))
    size, row = page.get_by_label("size", exact=True), page.locator("[data-variable=size]")
    expect(row).to_contain_text("Required")
    assert page.locator("form :is(.warn, .error, [aria-invalid]):visible").count() == 0
    size.focus()
    size.blur()
    expect(row.locator(".warn")).to_have_text("Required")
    size.fill("11")
    press(page, "Create and plan")
    press(page, "Edit")
    expect(row.locator(".error")).to_have_text("The last run refused this value. Use <b>fewer</b> than 10.")
    expect(size).to_be_focused()
    size.fill("2")
    press(page, "Save")
    page.locator("#resource").wait_for()
    press(page, "Edit")
    expect(size).to_have_value("2")
    assert row.locator(".error").count() == 0


COLLECTIONS = """
variable "keys" {
  type      = map(string)
  sensitive = true
}
variable "zones" {
  type    = list(string)
  default = ["a"]
}
variable "ports" {
  type    = list(number)
  default = []
}
output "keys" { value = nonsensitive(join(",", keys(var.keys))) }
"""


@pytest.fixture(scope="module")
def collections(platform):
    return Api(platform).template(COLLECTIONS)


def test_a_stored_secret_map_is_replaced_only_on_request_and_empty_rows_are_left_out(api, page, collections):
    resource = api.create(collections, variables={"keys": {"a": "1", "b": "2"}, "ports": [80]})

    def save():
        press(page, "Save")
        page.wait_for_url(f"**/{resource['id']}")

    page.goto(f"/resources/{resource['id']}/edit")
    expect(page.locator("[data-variable=keys]")).to_be_visible()
    assert page.get_by_label("Add to keys").count() == 0
    press(page, "Replace all of keys")
    expect(page.locator("[data-variable=keys]")).to_contain_text("replaces the whole secret")
    for name in ("keys", "zones", "ports", "ports"):
        press(page, f"Add to {name}")
    page.get_by_label("ports 3", exact=True).fill("443")
    save()
    assert api.read(resource)["variables"] == {"keys": None, "ports": [80, 443]}
    assert list(api.get(f"resources/{resource['id']}/revisions/1/compare")["changes"]) == ["variables.ports"]

    page.goto(f"/resources/{resource['id']}/edit")
    press(page, "Replace all of keys")
    press(page, "Add to keys")
    page.get_by_label("keys 1", exact=True).fill("3")
    press(page, "Save")
    expect(page.locator("[data-variable=keys] .error")).to_have_text("Give it a key.")
    page.get_by_label("keys 1 key", exact=True).fill("c")
    save()
    api.run(resource)
    assert api.outputs(resource) == {"keys": "c"}


def test_each_conflict_shows_the_other_change_and_keeps_both(api, page, echo):
    resource = api.create(echo, labels=["old", "dropped"])
    page.goto(f"/resources/{resource['id']}/edit")
    page.get_by_label("text", exact=True).fill("mine")
    page.get_by_text("Labels, tags and configs").click()
    press(page, "Add to resource labels")
    page.get_by_label("resource labels 3", exact=True).fill("mine")
    for size in (41, 42):
        api.edit(resource, variables={"size": size}, labels=["old", "theirs"])
        press(page, "Save")
        expect(page.locator("#meanwhile .after").last).to_contain_text(str(size))
        expect(page.get_by_label("size", exact=True)).to_have_value(str(size))
    press(page, "Save")
    page.wait_for_url(f"**/{resource['id']}")
    edited = api.read(resource)
    assert (edited["variables"], edited["labels"]) == (
        {"size": 42, "text": "mine"},
        ["old", "theirs", "mine"],
    )


def test_a_curated_form_has_the_exposed_fields_under_their_titles(api, page, tree):
    rules = {
        "size": {"title": "<b>Size</b>", "group": "Capacity", "max": 5},
        "text": {"derive": "x-{name}", "locked": True},
    }
    template = api.template(
        ECHO + 'variable "other" { default = 1 }', expose=["size", "text"], variables=rules
    )
    page.goto(f"{api.platform.url}/catalogue/{template}/new")
    expect(page.locator(".variable .title, h3.group")).to_have_text(["text", "Capacity", "<b>Size</b>"])
    expect(page.locator("[data-variable=text]")).to_contain_text(["Locked by the template"])
    expect(page.locator("[data-variable=text] :is(input, textarea)")).to_have_count(0)
    page.get_by_label("Name", exact=True).fill(name := unique())
    page.get_by_label("size", exact=True).fill("6")
    press(page, "Save without planning")
    expect(page.locator("[data-variable=size] .error")).to_contain_text("at most 5")
    page.get_by_label("size", exact=True).fill("5")
    press(page, "Save without planning")
    expect(page.locator("#overview")).to_contain_text(f"x-{name}")


def test_the_form_offers_the_sources_that_may_be_used_nearest_first(api, visit, tree):
    top, below = tree
    far_team, team, closed_team = (api.create(top) for _ in range(3))
    sources = [api.create(below, each, version="1") for each in (far_team, team, closed_team)]
    for run in [api.start(each) for each in sources]:
        api.finish(run)
    far, near, _ = sources
    coming = api.create(below, team, version="1", name=unique("upcoming"))
    rule = {"text": {"reference": {"template": below, "output": "stored"}, "required": True}}
    template = api.template(parents=[top], variables=rule)
    developer = api.person("create", team)
    for role, scope in (("create", far_team), ("read", closed_team)):
        api.post("grants", {"principal": developer.name, "role": role, "scope": scope["id"]})
    page = visit(developer)
    page.goto(f"{api.platform.url}/catalogue/{template}/new?parents={team['id']}")

    choice = page.get_by_label("Output for text")
    offered = [f"{each['path']}: stored" for each in (near, far)]
    offered.insert(1, f"{coming['path']} (not provisioned yet): stored")
    expect(choice.locator("option")).to_have_text(
        [f"Choose the output stored of a {below}…", *offered, "Another resource…"]
    )
    page.get_by_label("Name", exact=True).fill(unique())
    choice.select_option(label=offered[2])
    page.get_by_label("text: part of the output").fill("[0]")
    press(page, "Save without planning")
    expect(page.locator("[data-variable=text] .error").first).to_contain_text("no part [0]")
    page.get_by_label("text: part of the output").fill("")
    press(page, "Save without planning")
    expect(page.get_by_role("region", name="Refers to")).to_contain_text(far["name"])

    page = visit(api)
    page.goto(f"{api.platform.url}/resources/{far['id']}/referrers")
    press(page, "Sever")
    expect(page.get_by_text("Nothing refers to it")).to_be_visible()
