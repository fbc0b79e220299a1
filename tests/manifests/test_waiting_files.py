"""What happens while a file waits for an approval is not undone when it goes on."""

import json

from support import toy
from support.forecasts import Change, entry

SECRET = "correct-horse-battery"


def test_author_of_a_file_cannot_approve_it_after_somebody_else_resumes(shop):
    ids = shop.built()
    author = shop.admin.person("owner", shop.team, name="author")
    entries = shop.entries(upstream="harmless")
    entries[1]["variables"] = {"size": "the-authors-own"}
    change = Change(author, resources=entries)
    author.post(f"runs/{change.run('dev-net')['id']}/cancel", {})
    change.rest("stopped")
    shop.admin.post(f"{change.path}/resume", {})
    shop.owner.approve(change.run("dev-net"))
    run = change.run("dev-db")
    reply = author.send("POST", f"runs/{run['id']}/approve", {"plan_digest": run["plan"]["digest"]})
    assert reply.status_code == 403, shop.admin.read(ids["dev-db"])["variables"]


def waiting_file(shop, **db):
    ids = shop.built()
    entries = shop.entries(upstream="x")
    entries[1] |= db
    return ids, Change(shop.developer, resources=entries)


def test_a_member_renamed_while_its_file_waits_is_not_made_twice(shop):
    ids, change = waiting_file(shop)
    shop.require(ids["dev-net"], required=True)
    shop.owner.edit(ids["dev-db"], name="dev-database")
    shop.owner.approve(change.run("dev-net"))
    assert sorted(each["name"] for each in shop.admin.all("resources", template="service")) == [
        "dev-app",
        "dev-database",
    ], change.statuses()


def test_a_member_destroyed_and_deleted_while_its_file_waits_is_not_made_again(shop):
    ids, change = waiting_file(shop)
    shop.owner.finish(shop.developer.start(ids["dev-app"], "destroy"))
    shop.developer.delete(f"resources/{ids['dev-app']}")
    shop.owner.approve(change.run("dev-net"))
    assert [each["name"] for each in shop.admin.all("resources", template="service")] == ["dev-db"]


def test_a_waiting_file_does_not_lift_a_protection_set_meanwhile(shop):
    ids, change = waiting_file(shop, protected=False)
    shop.owner.edit(ids["dev-db"], protected=True)
    shop.owner.approve(change.run("dev-net"))
    assert shop.admin.read(ids["dev-db"])["protected"]


def test_reason_of_an_adoption_is_masked(shop):
    shop.memory.buckets.put_object(
        "state", "a/b.tfstate", toy.State("x", 1, {toy.DISK: toy.Object("id", None)}, {}).encode()
    )
    rows = [
        entry("n", "network", shop.built()["dev"], variables={"password": SECRET}, storage_path="a/b.tfstate")
    ]
    batch = shop.admin.post("batches", {"action": "adopt", "resources": rows, "reason": f"with {SECRET}"})
    assert SECRET not in json.dumps([batch, shop.admin.all("audit")])
