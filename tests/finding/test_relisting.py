"""Lists that older records must enter after an upgrade, and that history must follow after a move."""

import json

import pytest

from groundplan.adapters.store import items
from groundplan.domain.events.dead_letters import DEAD_LETTERS, DeadLetter
from groundplan.domain.identity.principals import Organization
from groundplan.domain.relisting import RELISTINGS
from groundplan.services.moves import follow
from groundplan.services.operations import relisting

NEWER_LISTS = [
    "granted-by-place",
    "resources-by-word",
    "resources-tagged",
    "parents-tagged",
    "resources-holding",
    "resources-drafted-by",
    "versions-with-provider",
    "audit-within",
    "runs-waiting-within",
    "runs-all",
    "runs-within",
    "runs-by",
    "runs-in-status",
]
NEWER_FIELDS = {"organization": "lists_format", "resource": "object_types", "run": "ancestors"}


def as_the_first_release_stored_it(table):
    def is_newer(partition):
        return partition.startswith("list#") and partition.split("#")[1].partition(":")[0] in NEWER_LISTS

    for item in list(table.items()):
        if is_newer(item["pk"]["S"]):
            table.delete_item(TableName="table", Key=items.key(item["pk"]["S"], item["sk"]["S"]))
        elif "index" in item:
            index, body = (json.loads(item[name]["S"]) for name in ("index", "body"))
            index["entries"] = [each for each in index["entries"] if not is_newer(each[0])]
            body.pop(NEWER_FIELDS.get(item["kind"]["S"]), None)
            table.put_item(
                TableName="table",
                Item=item | {"index": {"S": json.dumps(index)}, "body": {"S": json.dumps(body)}},
            )


def answers(*readers):
    asked = [
        ("resources", {"search": "app"}),
        ("resources", {"tag": "Stage:dev"}),
        ("resources", {"draft_by": "developer"}),
        ("objects", {"type": "terraform_data"}),
        ("runs", {}),
        ("runs", {"status": "any"}),
        ("runs", {"requester": "developer", "ancestor": "/retail/dev"}),
        ("audit", {}),
    ]
    return [
        sorted(each.get("urn") or each["id"] for each in reader.all(path, **query))
        for reader in readers
        for path, query in asked
    ]


def test_answers_are_the_same_before_during_and_after_a_backfill_that_is_killed_again_and_again(
    shop, monkeypatch
):
    dev, test = shop.built("dev"), shop.built("test")
    tag = {"name": "Stage", "value": "dev", "inherited_by_children": True}
    shop.developer.edit(dev["dev"], dependency_tags=[tag])
    shop.developer.edit(dev["dev-db"], variables={"size": "large"})
    shop.developer.plan(dev["dev-db"], "update")
    visitor = shop.admin.person("read", dev["dev"])
    shop.admin.post("grants", {"principal": visitor.name, "role": "read", "scope": test["test-app"]})
    shop.owner.approve(shop.admin.plan(test["test-app"], "destroy"))
    shop.admin.delete(f"resources/{test['test-app']}")
    readers = (shop.admin, shop.owner, visitor)
    expected = answers(*readers)
    assert all(expected[8:16])

    as_the_first_release_stored_it(shop.memory.table)
    assert answers(*readers) == expected
    store, relist_page, pages = shop.memory.services.store, relisting._relist_page, []

    def every_third_is_killed(platform, walk):
        pages.append(cursor := relist_page(platform, walk))
        if len(pages) % 3 == 0:
            raise relisting.Contention
        return cursor

    monkeypatch.setattr(relisting, "_relist_page", every_third_is_killed)
    while store.must(Organization, "organization").lists_format == 0:
        assert len(pages) < 100
        shop.memory.sweep()
        assert answers(*readers) == expected
    assert len(pages) > 6 and store.ids(RELISTINGS, 1) == []


@pytest.mark.parametrize("is_relisted", [True, False])
def test_a_subtrees_history_follows_its_move(shop, monkeypatch, is_relisted):
    dev, test = shop.built("dev"), shop.built("test")
    old, new = (shop.admin.person("read", stage) for stage in (dev["dev"], test["test"]))
    shop.owner.approve(shop.admin.plan(dev["dev-app"], "destroy"))
    shop.admin.delete(f"resources/{dev['dev-app']}")
    if not is_relisted:
        monkeypatch.setattr(relisting, "go_on", lambda *_: None)
    shop.admin.post(f"resources/{dev['dev-net']}/move", {"parents": [test["test"]]})
    assert bool(shop.memory.services.store.ids(RELISTINGS, 1)) != is_relisted

    moved = {dev[name] for name in ("dev-net", "dev-app", "dev-db")}
    for path, query in (("runs", {"status": "any"}), ("audit", {})):
        everything = [each["id"] for each in shop.admin.all(path, **query) if each["resource"] in moved]
        assert [each["id"] for each in new.all(path, **query) if each["resource"] in moved] == everything
        assert [each for each in old.all(path, **query) if each["resource"] in moved] == []


def test_a_damaged_record_holds_no_other_up_and_is_listed_after_its_repair(shop):
    dev, _ = shop.built("dev"), shop.built("test")
    table = shop.memory.table
    as_the_first_release_stored_it(table)
    [item] = [each for each in table.items() if each["pk"]["S"] == f"resource#{dev['dev-net']}"]
    table.put_item(TableName="table", Item=item | {"body": {"S": "{"}})
    shop.memory.sweep()
    assert shop.memory.services.store.must(Organization, "organization").lists_format == 1
    shop.memory.errors.clear()

    table.put_item(TableName="table", Item=item)
    [letter] = (each for each in shop.memory.services.store.each(DeadLetter, DEAD_LETTERS) if each.chore)
    shop.admin.post(f"dead-letters/{letter.id}/resend")
    shop.memory.sweep()
    assert sorted(each["name"] for each in shop.admin.all("resources", search="net")) == [
        "dev-net",
        "test-net",
    ]
    assert len(shop.owner.all("runs", status="any")) == 6


@pytest.mark.parametrize(
    ("path", "query"), [("resources", {"search": "dev"}), ("runs", {"requester": "developer"})]
)
def test_paging_goes_on_across_the_end_of_the_backfill(shop, path, query):
    shop.built()
    expected = sorted(each["id"] for each in shop.admin.all(path, **query))
    as_the_first_release_stored_it(shop.memory.table)
    first = shop.admin.get(path, limit=1, **query)
    shop.memory.sweep()
    rest = shop.admin.get(path, cursor=first["next"], limit=100, **query)
    assert sorted(each["id"] for each in first["items"] + rest["items"]) == expected


def test_a_move_of_what_is_deleted_before_it_has_finished_leaves_no_walk(shop, monkeypatch):
    stage = shop.admin.create("environment", shop.team)
    network = shop.admin.create("network", stage)
    monkeypatch.setattr(follow, "step", lambda *_: None)
    shop.admin.post(f"resources/{stage['id']}/move", {"parents": [shop.admin.create("team")["id"]]})
    for each in (network, stage):
        shop.admin.delete(f"resources/{each['id']}")
    shop.memory.sweep()
    assert shop.memory.services.store.ids(RELISTINGS, 1) == []


def test_a_waiting_forecast_follows_its_members_to_their_new_owner(shop):
    stage, other = shop.built()["dev"], shop.admin.create("team")
    new_owner = shop.admin.person("owner", other)
    change = shop.forecast(shop.entries(size="large"))
    shop.admin.post(f"resources/{stage}/move", {"parents": [other["id"]]})
    assert [each["id"] for each in new_owner.all("batches", waiting=True)] == [change.id]
