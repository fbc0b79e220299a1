"""A page says what is so, and its buttons act only on what it showed."""

import json

import pytest

from support.api import unique
from support.forecasts import Change
from support.plain_forms import MARKUP, portal_of
from support.platform import eventually


@pytest.fixture
def team(api, tree):
    passed = [{"name": "text", "value": "theirs", "inherited_by_children": True}]
    return api.create(tree[0], dependency_configs=passed)


@pytest.fixture
def resource(api, tree, team):
    return api.provisioned(tree[1], team, version="1")


def turn_approval_off(api, team):
    api.patch(f"resources/{team['id']}/settings", {"approval": {"required": False}})


def runs(api, resource):
    return len(api.all(f"resources/{resource['id']}/runs"))


def test_no_button_starts_or_discards_a_draft_that_was_edited_after_the_page_showed_it(
    api, portal, team, resource
):
    here, colleague = f"/resources/{resource['id']}", api.person("write", team)
    without_draft = portal(here)
    api.edit(resource, variables={"size": 2})
    dry_run = api.run(resource, "dry_run")
    tried = api.run(resource, "dry_run", variables={"size": 9})
    assert "Submit the draft" not in portal(f"/runs/{tried['id']}").buttons
    assert "Update" not in portal(here).buttons
    presses = [
        (without_draft, "Update", {}),
        (portal(f"/runs/{dry_run['id']}"), "Submit the draft", {}),
        (portal(f"{here}/draft"), "Submit the draft", {}),
        (portal(f"{here}/draft"), "Discard", {}),
        (portal(f"{here}/recreate"), "Plan to recreate", {"name": resource["name"]}),
        (portal(f"{here}/destroy"), "Plan to destroy", {"name": resource["name"]}),
        (portal(f"{here}/repair"), "Plan it", {"replace": "terraform_data.this", "reason": "Broken"}),
    ]
    colleague.edit(resource, variables={"text": MARKUP})
    before = runs(api, resource)
    for page, button, typed in presses:
        refused = page.press(button, typed)
        assert refused.status == 412, button
        assert f"{colleague.name} changed this" in refused.text and MARKUP in refused.text
    assert runs(api, resource) == before
    assert api.read(resource)["draft"]["variables"] == {"size": 2, "text": MARKUP}


def test_a_repair_and_a_file_take_a_colleagues_draft_only_when_asked(api, portal, team, resource):
    colleague = api.person("write", team)
    colleague.edit(resource, variables={"size": 2})
    form = portal(f"/resources/{resource['id']}/repair")
    assert f"It has a draft by {colleague.name}" in form.text
    refused = form.press("Plan it", replace="terraform_data.this", reason="Broken")
    assert (refused.status, runs(api, resource)) == (409, 1)
    run = api.wait(refused.press("Plan it", take_draft="true").path.removeprefix("/runs/"))
    api.post(f"runs/{run['id']}/cancel", {})
    api.wait(run, "cancelled")

    file = json.dumps(
        [{**{name: resource[name] for name in ("name", "template", "parents")}, "labels": ["a"]}]
    )
    preview = portal("/admin/apply").press("Preview", manifest=file)
    assert f"a draft by {colleague.name}" in preview.links and "Refused: 1" in preview.text
    colleague.edit(resource, variables={"size": 3})
    unseen = preview.press("Apply", manifest=file, take_draft="true")
    assert unseen.errors["manifest"] and api.read(resource)["draft"]["variables"] == {"size": 3}
    taken = unseen.press("Preview", manifest=file).press("Apply", manifest=file)
    Change.at(api, taken.path).rest("done")
    assert api.read(resource)["labels"] == ["a"]


def test_no_button_says_plan_where_it_applies_at_once(api, portal, tree, team, resource):
    here = f"/resources/{resource['id']}"
    promised = portal(f"{here}/destroy")
    turn_approval_off(api, team)
    refused = promised.press("Plan to destroy", name=resource["name"])
    assert "Approval was turned off" in refused.text and "Destroy now" in refused.buttons
    assert runs(api, resource) == 1
    for page in (f"{here}/recreate", f"{here}/repair", f"/catalogue/{tree[1]}/new?parents={team['id']}"):
        assert [
            each for each in portal(page).buttons if "plan" in each.lower() and "without" not in each
        ] == []


def test_the_reason_for_a_rejection_outlasts_a_dry_run(api, portal, tree, team):
    rego = 'package groundplan\ndeny contains "Not on Fridays" if true\n'
    api.post("policies", {"name": unique(), "rego": rego, "scope": team["id"]})
    resource = api.create(tree[1], team)
    denied = api.run(resource, expect="rejected")
    api.run(resource, "dry_run")
    page = portal(f"/resources/{resource['id']}")
    assert "Not on Fridays" in page.text and page.links["See the run"] == f"/runs/{denied['id']}"


def test_a_stale_resource_and_its_plan_say_what_changed_where_and_by_whom(api, portal, team, resource):
    here, editor, owner = f"/resources/{resource['id']}", api.person("owner", team), api.person("owner", team)
    writer = api.person("write", resource)
    api.patch(f"resources/{team['id']}/settings", {"approval": {"allow_self": False}})
    tag = {"name": "Cost", "value": "1", "inherited_by_children": True}
    config = {"name": "text", "value": MARKUP, "inherited_by_children": True}
    editor.edit(team, dependency_configs=[config], dependency_tags=[tag])
    stale = portal(here)
    assert (
        f"Variable text Last applied theirs New {MARKUP} In {team['name']} , by {editor.name}" in stale.text
    )
    assert f"In an ancestor, by {editor.name}" in portal_of(writer)(here).text

    api.edit(resource, protected=True, dependency_tags=[{"name": "Cost", "value": "2"}])
    run = api.plan(resource, "update", replace=["terraform_data.this"], reason="Broken")
    path = f"/{team['name']}/{resource['name']}"
    for page in (portal_of(owner)(each) for each in ("/", f"/runs/{run['id']}")):
        assert f"{path} is protected, and this plan destroys 1 of its objects" in page.text
        assert f"Its own tag Cost stands in place of the one from {team['name']}" in page.text
        assert f"by {editor.name}" in page.text

    listed = portal_of(writer)(f"/runs/{run['id']}").follow("See who can approve").text
    assert owner.name in listed and editor.name not in listed


def test_a_batchs_decision_names_each_path_and_what_changed(api, portal, team, resource):
    api.edit(team, dependency_configs=[{"name": "text", "value": "new", "inherited_by_children": True}])
    path = portal(f"/batches/cascade?root={team['id']}").press("Start the cascade").path
    page = eventually(lambda: "waits for approval" in (found := portal(path)).text and found, "the plan")
    assert f"/{team['name']}/{resource['name']} Variable text by admin" in page.text
