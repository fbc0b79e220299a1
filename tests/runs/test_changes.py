"""What a run changes, who changed it, and what follows for approval. Through the API."""

import pytest

from support.api import ECHO, Api, unique
from support.gates import GATED
from support.platform import eventually

NO_REPLACING_PRODUCTION = """package groundplan
deny contains "not in production" if {
	"production" in input.labels
	input.summary.replace > 0
}
"""


def config(value, name="text"):
    return [{"name": name, "value": value, "inherited_by_children": True}]


def brief(changes):
    return [(each["name"], each["before"], each["after"], each["by"]) for each in changes]


@pytest.fixture(scope="module")
def templates(platform):
    api = Api(platform)
    top = api.template(None)
    return top, api.template(ECHO, [top])


class Team:
    """A subtree in which nobody approves their own change."""

    def __init__(self, api, templates):
        self.api, self.template = api, templates[1]
        self.top = api.create(templates[0], dependency_configs=config("first"))
        self.settings(allow_self=False)
        self.owner, self.other = api.person("owner", self.top), api.person("owner", self.top)
        self.developer = api.person("admin", self.top)

    def settings(self, **approval):
        self.api.patch(f"resources/{self.top['id']}/settings", {"approval": approval})

    def provisioned(self, template=None, *parents, **body):
        resource = self.developer.create(template or self.template, *(parents or [self.top]), **body)
        self.other.finish(self.developer.start(resource))
        return self.api.read(resource)


@pytest.fixture
def team(api, templates):
    return Team(api, templates)


def test_whoever_removes_an_inherited_config_is_named_and_cannot_approve(team):
    child = team.provisioned()
    team.owner.edit(team.top, dependency_configs=[])

    (reason,) = team.api.read(child)["stale_reasons"]
    assert brief([reason]) == [("text", "first", "hello", team.owner.name)]
    assert (reason["kind"], reason["resource"]) == ("variable", team.top["id"])
    run = team.developer.plan(child, "update")
    assert run["changes"] == [reason]
    assert run["resource_path"] == f"/{team.top['name']}/{child['name']}"
    assert team.owner.approve(run, 403)["code"] == "self_approval"
    team.other.finish(run)
    assert team.api.read(child)["stale_reasons"] == []

    team.developer.edit(child, variables={"size": 2})
    team.owner.finish(team.developer.start(child, "update"))


def test_an_edit_during_the_childs_apply_is_still_its_authors(team, api, templates, gate):
    child = team.developer.create(api.template(GATED, [templates[0]]), team.top, variables=gate.variables)
    run = team.developer.plan(child)
    team.other.approve(run)
    gate.reached()
    team.owner.edit(team.top, dependency_tags=[{"name": "Team", "value": "a", "inherited_by_children": True}])
    gate.open()
    api.wait(run, "done")
    assert brief(api.read(child)["stale_reasons"]) == [("Team", None, "a", team.owner.name)]
    assert team.owner.name in team.developer.start(child, "dry_run")["requesters"]


def test_a_change_that_arrives_as_an_output_keeps_its_author(team, api):
    parent = team.provisioned()
    reference = {"text": {"resource": parent["id"], "output": "stored"}}
    child = team.provisioned(api.template(ECHO, [team.template]), parent, references=reference)
    team.owner.edit(parent, variables={"size": 5})
    team.other.finish(team.owner.start(parent, "update"))
    run = team.developer.plan(child, "update")
    assert brief(run["changes"]) == [("text", "first:1", "first:5", team.owner.name)]
    assert run["changes"][0]["output"] == "stored"
    team.owner.approve(run, 403)


def test_the_second_half_of_a_recreate_learns_of_an_edit_made_during_the_first(team):
    child = team.provisioned()
    destroying = team.developer.plan(child, "recreate")
    team.owner.edit(team.top, dependency_configs=config("second"))
    team.other.approve(destroying)
    creating = team.api.wait(destroying, "approval_pending")
    assert brief(creating["changes"]) == [("text", "first", "second", team.owner.name)]
    team.owner.approve(creating, 403)


def test_an_own_value_in_place_of_an_inherited_one_is_shown_as_an_override(team):
    run = team.developer.plan(team.developer.create(team.template, team.top, variables={"text": "mine"}))
    assert run["overrides"] == [{"kind": "variable", "name": "text", "resource": team.top["id"]}]
    assert ("text", None, "mine", team.developer.name) in brief(run["changes"])


def test_dropping_a_label_that_a_policy_reads_needs_approval_even_where_approval_is_off(team):
    child = team.provisioned(labels=["production", "other"])
    team.developer.edit(child, labels=["production"])
    team.api.wait(team.developer.start(child, "update"), "done")

    policy = {"name": unique(), "scope": team.top["id"], "rego": NO_REPLACING_PRODUCTION}
    team.api.post("policies", policy)
    team.settings(required=False)
    team.developer.edit(child, labels=[])
    run = team.developer.plan(child, "update")
    assert run["approval_reason"] == f"It changes the labels, which the policy {policy['name']} reads."


def test_an_edit_of_an_integration_voids_a_plan_and_makes_its_users_stale(team, api):
    name = unique()
    api.post("integrations", {"name": name, "kind": "variables", "config": {"COLOUR": "red"}})
    child = team.provisioned(integrations=[name])
    run = team.developer.plan(child, "destroy")
    api.patch(f"integrations/{name}", {"description": "This changes no run."})
    assert not api.read(child)["stale"]
    api.patch(f"integrations/{name}", {"config": {"COLOUR": "blue"}})

    refusal = team.other.approve(run, 409)
    assert (refusal["code"], f"the integration {name}" in refusal["detail"]) == ("plan_outdated", True)
    assert brief(api.read(child)["stale_reasons"]) == [(name, 0, 1, "admin")]
    eventually(lambda: api.all("resources", stale=True, ancestor=team.top["id"]))
    eventually(lambda: api.all("audit", resource=child["id"], type="resource.stale_changed"))


def test_a_start_a_discard_a_repair_and_a_file_take_no_draft_unseen(team):
    child = team.provisioned()
    team.owner.edit(child, variables={"size": 3})
    developer, draft = team.developer, f"resources/{child['id']}/draft"

    developer.start(child, "update", 412, revision=child["revision"])
    developer.call("DELETE", draft, None, 412, headers={"If-Match": f'"{child["revision"]}"'})
    repair = {"replace": ["terraform_data.this"], "reason": "It is broken."}
    refusal = developer.start(child, "update", 409, **repair)
    assert (refusal["code"], team.owner.name in refusal["detail"]) == ("open_draft", True)
    row = {"resource": {"name": child["name"], "template": team.template, "parents": [team.top["id"]]}}
    refused = developer.post("resources/apply", row)
    assert (refused["result"], team.owner.name in refused["detail"]) == ("refused", True)
    assert developer.read(child)["draft"]["variables"] == {"size": 3}

    assert team.owner.name in developer.start(child, "update", take_draft=True, **repair)["requesters"]


def test_a_plan_goes_on_when_its_votes_become_enough(team):
    team.settings(approvers=2)
    run = team.developer.plan(team.developer.create(team.template, team.top))
    team.owner.approve(run)
    team.settings(approvers=1)
    assert team.api.get(f"runs/{run['id']}")["approvers_needed"] == 1
    eventually(lambda: team.api.get(f"runs/{run['id']}")["status"] == "done")


def test_a_vote_lapses_with_its_voters_role(team, api):
    team.settings(approvers=2)
    run = team.developer.plan(team.developer.create(team.template, team.top))
    team.owner.approve(run)
    api.post("grants", {"principal": team.owner.name, "role": "read", "scope": team.top["id"]})
    assert api.get(f"runs/{run['id']}")["decisions"] == []
    (event,) = eventually(lambda: api.all("audit", resource=run["resource"], type="approval.withdrawn"))
    assert f"{team.owner.name} is no longer an owner" in event["details"]["comment"]
    assert team.other.approve(run)["status"] == "approval_pending"
