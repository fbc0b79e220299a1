"""Publishing a blueprint, ordering it, and following it."""

import pytest

from blueprints.orders import SHOP, built, order, publish
from support.api import fields


def test_an_instance_is_made_with_one_approval_and_remembers_only_what_it_was_given(shop):
    assert publish(shop)["parent_templates"] == ["team"]

    ids = built(shop, variables={"queue": True})

    assert set(ids) == {"dev", "dev-net", "dev-db", "dev-jobs", "dev-app"}
    root = shop.developer.read(ids["dev"])
    assert root["blueprint"] == {
        "name": "shop",
        "version": "1",
        "instance": "dev",
        "variables": {"queue": True},
    }
    assert shop.developer.read(ids["dev-db"])["variables"] == {"size": "small"}
    assert shop.developer.all("blueprints/shop/instances") == [
        {"resource": ids["dev"], "path": "/retail/dev", "instance": "dev", "version": "1"}
    ]
    assert shop.admin.person("read", shop.admin.create("team")).all("blueprints/shop/instances") == []


def test_an_instance_follows_a_new_versions_defaults_once_its_forecast_is_applied(shop):
    publish(shop)
    ids = built(shop, variables={"queue": True})
    publish(shop, SHOP.replace("default: small", "default: large"), "2")
    assert order(shop).read()["status"] == "done"

    change = order(shop, version="2")

    assert change.read()["forecast"]["summary"]["replace"] == 1
    assert shop.admin.read(ids["dev"])["blueprint"]["version"] == "1"
    change.approve(shop.owner)
    assert shop.admin.read(ids["dev"])["blueprint"]["version"] == "2"
    assert shop.admin.read(ids["dev"])["blueprint"]["variables"] == {"queue": True}
    assert shop.admin.read(ids["dev-db"])["variables"] == {"size": "large"}
    shop.admin.delete("blueprints/shop/versions/2", 409)
    shop.admin.delete("blueprints/shop/versions/1", 204)


def test_an_entry_that_has_gone_is_destroyed_only_through_a_forecast_and_after_its_readers_let_go(shop):
    publish(shop)
    ids = built(shop)
    lines = SHOP.splitlines()
    without = "\n".join([*lines[:9], *lines[13:-1]])
    publish(shop, without, "2")
    shop.require(shop.team, required=False)
    other = built(shop, instance="other", version="1")

    unshown = order(shop, instance="other", version="2", forecast=False)
    assert (unshown.statuses()["other-db"], shop.admin.read(other["other-db"])["state"]) == (
        "skipped",
        "provisioned",
    )

    change = order(shop, version="2")
    gone = change.members()["dev-db"]["forecast"]
    assert (gone["action"], gone["summary"]["destroy"]) == ("destroy", 2)
    assert shop.admin.read(ids["dev-db"])["state"] == "provisioned"
    change.approve(shop.developer)
    change.rest("done")
    assert shop.admin.read(ids["dev-db"])["state"] == "destroyed"
    assert order(shop).read()["counts"] == {"skipped": 3}


def test_a_blueprint_gives_nobody_a_right_that_they_lack(shop):
    publish(shop)
    built(shop, variables={"queue": True})

    def refused(role, **given):
        body = {
            "action": "apply",
            "forecast": True,
            "blueprint": {"name": "shop", "parents": ["/retail"], **given},
        }
        return shop.admin.person(role, shop.team).post("batches", body, 403)["detail"]

    assert "the role create" in refused("read", instance="mine")
    assert "the role admin" in refused("write", instance="dev", variables={"queue": False})
    shop.developer.post("blueprints", {"name": "mine", "version": "1", "definition": SHOP}, 403)


def test_an_order_takes_over_no_namesake(shop):
    publish(shop)
    shop.built("dev")

    body = {"action": "apply", "blueprint": {"name": "shop", "instance": "dev", "parents": ["/retail"]}}

    assert "is no part of this instance" in shop.developer.post("batches", body, 422)["detail"]


def test_a_secret_goes_into_its_variables_sealed_and_is_kept_when_left_out(shop):
    publish(shop)
    ids = built(shop, variables={"password": "correct-horse-battery"})

    assert order(shop, variables={"size": "small"}).read()["counts"] == {"skipped": 4}

    assert shop.admin.read(ids["dev"])["blueprint"]["variables"] == {"size": "small", "password": None}
    shop.admin.all("audit")
    assert b"correct-horse" not in b"".join(shop.admin.replies + shop.developer.replies + shop.owner.replies)


def test_values_are_checked_and_stay_text(shop):
    publish(
        shop,
        SHOP.replace(", options: [small, large]", "").replace(
            'size: "${var.size}"', 'size: "$${a} ${var.size}"'
        ),
    )
    wrong = {
        "name": "shop",
        "instance": "dev",
        "parents": ["/retail"],
        "variables": {"queue": "maybe", "sise": 1},
    }
    refusal = shop.developer.post("batches", {"action": "apply", "blueprint": wrong}, 422)
    assert fields(refusal) == ["blueprint.variables.queue", "blueprint.variables.sise"]

    text = '${name}"}\n- {a: b'
    ids = built(shop, variables={"size": text})

    assert shop.admin.read(ids["dev-db"])["variables"] == {"size": "${a} " + text}


def test_publishing_lists_every_fault(shop):
    definition = """
variables:
  size: {type: numbr}
  count: {type: number, default: 200, max: 100}
  key: {sensitive: true}
resources:
  - {name: "${name}", template: environment}
  - {name: a, template: netwrk, parents: ["${name}"]}
  - {name: b, template: service, parents: ["${name}"]}
  - {name: c, template: network, parents: ["${name}"], version: "9"}
  - {name: d, template: network, parents: ["${name}"], variables: {sise: "${var.cuont}"}}
  - {name: e, template: service, parents: [d], references: {upstream: {resource: f, output: adress}}}
  - {name: f, template: service, parents: [d], references: {upstream: {resource: e, output: address}}}
  - {name: "g${var.key}", template: service, parents: [nothing]}
  - {name: h, template: network, parents: ["${name}"], when: false}
  - {name: i, template: service, parents: [h], labls: []}
  - {name: j, template: service, parents: [h]}
"""
    refusal = publish(shop, definition, status=422)

    assert set(fields(refusal)) - {"line 12", "line 13"} == {
        "variables.size.type",
        "variables.count.default",
        "line 8, template",
        "line 9, parents",
        "line 10, version",
        "line 11, variables",
        "line 11, variables.sise",
        "line 12, references.upstream",
        "line 14, name",
        "line 14, parents",
        "line 16, labls",
        "line 17, when",
    }
    assert any("in a cycle" in each["message"] for each in refusal["errors"])
    assert shop.admin.all("blueprints") == []


@pytest.mark.parametrize(
    "form",
    ["\ufeff" + SHOP, SHOP.replace("\n", "\r\n"), "---\n# A title\n" + SHOP],
    ids=["bom", "crlf", "title"],
)
def test_a_definition_is_read_as_editors_save_it(shop, form):
    assert len(publish(shop, form)["parts"]) == 5
    assert publish(shop, form, status=409)["code"] == "name_taken"
