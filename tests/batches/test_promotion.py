"""Carrying versions and values from one subtree to another."""

import pytest

from support import toy
from support.forecasts import Change


@pytest.fixture
def stages(shop):
    """Staging is a version ahead, has another size and region, and a secret."""
    production = shop.built("prod", region="us")
    shop.admin.version("network", toy.source("2"), "2")
    return shop.built("staging", size="large", region="eu", password="only-for-staging"), production


def promotion(**more):
    return {"source": "/retail/staging", "target": "/retail/prod", **more}


def test_two_subtrees_are_set_side_by_side_without_their_secrets(shop, stages):
    shop.developer.create("service", stages[0]["staging-net"], name="experiment")

    pairs = shop.developer.get("promotions", **promotion())["pairs"]

    assert {(each["source"]["name"], each["target"] and each["target"]["name"]) for each in pairs} == {
        ("staging", "prod"),
        ("staging-net", "prod-net"),
        ("staging-db", "prod-db"),
        ("staging-app", "prod-app"),
        ("experiment", None),
    }
    assert (pairs[1]["source"]["version"], pairs[1]["target"]["version"]) == ("2", "1")
    assert [(each["name"], each["source"], each["target"]) for each in pairs[1]["values"]] == [
        ("password", None, None),
        ("region", "eu", "us"),
        ("size", "large", None),
    ]


def test_versions_and_the_chosen_values_are_carried_through_a_forecast(shop, stages):
    network = stages[1]["prod-net"]

    change = Change(shop.developer, promotion=promotion(variables=["prod-net.size"]))

    assert set(change.members()) == {"prod-net", "prod-db", "prod-app"}
    assert shop.admin.read(network)["version"] == "1"
    change.approve(shop.owner)
    change.rest("done")
    found = shop.admin.read(network)
    assert (found["version"], found["variables"]) == ("2", {"region": "us", "size": "large"})
    assert shop.admin.read(stages[1]["prod-db"])["references"]["region"]["resource"] == network
    again = shop.developer.post("batches", {"action": "apply", "promotion": promotion()}, 409)
    assert again["code"] == "nothing_selected"


@pytest.mark.parametrize(("name", "cause"), [("password", "A secret is never carried"), ("sise", "No pair")])
def test_a_value_that_cannot_be_carried_is_named(shop, stages, name, cause):
    body = {"action": "apply", "promotion": promotion(variables=[name])}

    assert cause in shop.developer.post("batches", body, 422)["detail"]


def test_a_promotion_needs_read_on_its_source_and_write_on_its_target(shop, stages):
    person, body = (
        shop.admin.person("write", stages[1]["prod"]),
        {"action": "apply", "promotion": promotion()},
    )
    person.post("batches", body, 422)

    reader = shop.admin.person("read", shop.team)
    reader.post("batches", body, 403)

    shop.admin.post("grants", {"principal": person.name, "role": "read", "scope": stages[0]["staging"]})
    person.post("batches", body, 202)


def test_a_rejected_promotion_can_be_asked_for_again(shop):
    prod = shop.built("prod")
    shop.admin.version("network", toy.source("2"), "2")
    shop.built("staging")
    promotion = {"source": "/retail/staging", "target": "/retail/prod"}
    Change(shop.developer, promotion=promotion).reject(shop.owner)
    assert shop.admin.read(prod["prod-net"])["version"] == "1"
    shop.developer.post("batches", {"action": "apply", "promotion": promotion}, 202)


def test_reader_of_one_member_does_not_learn_the_title(shop):
    prod = shop.built("prod")
    shop.admin.version("network", toy.source("2"), "2")
    shop.built("project-x")
    change = Change(shop.developer, promotion={"source": "/retail/project-x", "target": "/retail/prod"})
    assert "project-x" not in change.read(shop.admin.person("read", prod["prod-app"]))["title"]


def test_an_unrelated_draft_is_applied_only_when_it_is_taken_along(shop):
    prod = shop.built("prod")
    shop.admin.version("network", toy.source("2"), "2")
    shop.built("staging")
    shop.developer.edit(prod["prod-db"], variables={"size": "half-done"})
    promotion = {"source": "/retail/staging", "target": "/retail/prod"}

    assert (
        shop.developer.post("batches", {"action": "apply", "promotion": promotion}, 409)["code"]
        == "open_draft"
    )
    Change(shop.developer, promotion=promotion, take_draft=True).approve(shop.owner)

    assert shop.admin.read(prod["prod-db"])["variables"] == {"size": "half-done"}
