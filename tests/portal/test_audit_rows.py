"""The audit log reads as sentences, with names and links."""

import re

import pytest
from markupsafe import Markup

from groundplan.domain.events.event import event
from groundplan.domain.events.types import TYPES
from groundplan.services.events import audit
from groundplan_functions.portal import event_sentences
from support import toy
from support.api import Api
from support.plain_forms import MARKUP, portal_of


@pytest.mark.parametrize("outcome", ["success", "failure"])
def test_every_type_of_event_has_a_sentence_in_which_a_name_stays_text(outcome):
    for type in TYPES:
        item = audit.view(event(type, MARKUP, "any", None, outcome, name=MARKUP, version=MARKUP))
        assert event_sentences.pattern_of(item), f"{type} needs a line in event_sentences.py"
        assert "<img" not in event_sentences.sentence(item, Markup("it"))


def test_a_runs_events_name_who_did_what_and_link_to_it(memory):
    api = Api(memory)
    resource = api.create(api.template(toy.source()), name="orders")
    run = api.plan(resource, reason=MARKUP)
    api.person("owner", name="Maria").post(f"runs/{run['id']}/reject", {"comment": "Not on a Friday"})
    title, portal = f"{resource['template']}/orders", portal_of(api)
    for path in ("/admin/audit", f"/resources/{resource['id']}/audit"):
        page = portal(path)
        assert f"admin started the provision of {title} {MARKUP}" in page.text
        assert f"Maria rejected the provision of {title}" in page.text and "Not on a Friday" in page.text
        assert page.links["provision"] == f"/runs/{run['id']}"
        assert page.links[title] == f"/resources/{resource['id']}"
        assert not re.search(r"\b(res|run)_\w{20}|status changed", page.text)
    assert "admin gave Maria the role owner on the organization" in portal("/admin/audit").text


def test_a_move_names_only_the_parents_that_the_reader_may_see(memory):
    api = Api(memory)
    top = api.template(None)
    old, new = api.create(top, name="secret-project"), api.create(top, name="shop")
    child = api.create(api.template(None, parents=[top]), old)
    api.post(f"resources/{child['id']}/move", {"parents": [new["id"]]})
    text = portal_of(api.person("read", new))(f"/resources/{child['id']}/audit").text
    assert f"{top}/shop" in text and f"{top}/secret-project" not in text


def test_a_tag_reads_as_its_value(memory):
    api = Api(memory)
    team = api.create(api.template(None), dependency_tags=[{"name": "team", "value": "shop"}])
    api.edit(team, dependency_tags=[{"name": "team", "value": "retail", "inherited_by_children": True}])
    assert "shop → retail (inherited)" in portal_of(api)(f"/resources/{team['id']}/audit").text


def test_who_is_found_in_any_case(memory):
    api = Api(memory)
    api.person("admin", name="McRae").template(None)
    for typed, meant in {"mcrae": "McRae", "Groundplan": "system", "ADMIN": "admin"}.items():
        assert {each["actor"] for each in api.all("audit", actor=typed)} == {meant}
    assert "McRae created the template" in portal_of(api)("/admin/audit?actor=MCRAE").text
