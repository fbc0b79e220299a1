"""Finding resources, objects and runs, on a platform in memory."""

from datetime import timedelta

import pytest

from groundplan.adapters.store.pages import from_cursor
from groundplan.domain.base.ids import now
from groundplan.domain.templates.template import Version
from support import toy


def names(api, **query):
    return [each["name"] for each in api.all("resources", limit=2, **query)]


@pytest.fixture(params=["admin", "owner"])
def reader(request, shop):
    """The one reads lists of the whole estate, and the other the team's own."""
    return getattr(shop, request.param)


def test_any_word_of_a_name_or_a_label_finds_a_resource_once(shop, reader):
    for name, labels in (("retail-billing-db", ["PCI"]), ("billing-bills", []), ("rebilling", ["pci_old"])):
        shop.admin.create("environment", shop.team, name=name, labels=labels)
    assert sorted(names(reader, search="BILL")) == ["billing-bills", "retail-billing-db"]
    assert sorted(names(reader, search="pci")) == ["rebilling", "retail-billing-db"]
    assert names(reader, search=" db, pci ") == ["retail-billing-db"]
    assert names(reader, search="bill", sort="-name") == ["retail-billing-db", "billing-bills"]
    assert names(reader, search="illing") == names(reader, search="--") == []


def test_a_tag_finds_those_that_set_or_inherit_it(shop, reader):
    dev, _ = shop.built("dev"), shop.built("test")
    tag = {"name": "cost:centre", "value": "A:1", "inherited_by_children": True}
    shop.admin.edit(dev["dev"], dependency_tags=[tag])
    shop.admin.edit(dev["dev-db"], dependency_tags=[tag | {"value": "B"}])
    assert sorted(names(reader, tag="Cost:Centre:a:1")) == ["dev", "dev-app", "dev-net"]
    assert names(reader, tag="cost:centre:B") == ["dev-db"]
    shop.admin.edit(dev["dev-app"], dependency_tags=[{"name": "Team", "value": "shop"}])
    assert names(reader, tag="Team: shop") == names(reader, tag="Team=shop") == ["dev-app"]


def test_a_provider_and_the_start_of_its_version_find_its_users(shop, reader):
    store = shop.memory.services.store
    version = store.must(Version, "network/1")
    version.provider_versions = {"hashicorp/aws": "6.46.0"}
    store.save(version)
    shop.built()
    for wanted in ("aws", "HashiCorp/aws", "aws@6", "registry.terraform.io/hashicorp/aws@6.46.0"):
        assert names(reader, provider=wanted) == ["dev-net"]
    for wanted in ("aws@6.4", "other/aws", "ws", "google"):
        assert names(reader, provider=wanted) == []


def test_lists_sort_both_ways_across_pages(shop, reader):
    ids = shop.built()
    shop.developer.edit(ids["dev-db"], variables={"size": "large"})
    shop.developer.plan(ids["dev-db"], "update")
    by_path = ["retail", "dev", "dev-net", "dev-app", "dev-db"]
    assert (names(reader, sort="path"), names(reader, sort="-path")) == (by_path, by_path[::-1])
    assert names(reader, sort="-name") == sorted(by_path, reverse=True)
    assert names(reader, sort="-created") == names(reader)[::-1]
    assert names(reader, sort="status")[0] == "dev-db"
    assert names(reader, draft_by="developer") == ["dev-db"]


@pytest.mark.parametrize("limit", [1, 2, 3, 50])
def test_the_inventory_lists_each_object_once_whatever_the_page(shop, reader, limit):
    dev, _ = shop.built("dev"), shop.built("test")
    shop.owner.approve(shop.admin.plan(dev["dev-app"], "destroy"))

    def found(**query):
        return [
            (each["resource_name"], each["address"]) for each in reader.all("objects", limit=limit, **query)
        ]

    def objects_of(*resources):
        return [(name, address) for name in resources for address in (toy.DISK, toy.SETTINGS)]

    assert sorted(found(type="Terraform_Data")) == objects_of(
        "dev-db", "dev-net", "test-app", "test-db", "test-net"
    )
    assert sorted(found(ancestor="/retail/dev/dev-net")) == objects_of("dev-db", "dev-net")
    assert found(type="aws_s3_bucket") == []


def test_the_inventory_shows_nothing_of_other_teams(shop):
    dev, _ = shop.built("dev"), shop.built("test")
    reader = shop.admin.person("read", dev["dev-app"])
    assert {each["resource_name"] for each in reader.all("objects", type="terraform_data")} == {"dev-app"}
    assert {each["resource_name"] for each in reader.all("objects", ancestor=dev["dev-net"])} == {"dev-app"}


def test_runs_are_found_by_time_status_subtree_and_requester(shop, reader):
    dev, test = shop.built("dev"), shop.built("test")
    shop.developer.edit(dev["dev-app"], variables={"size": "large"})
    early = shop.developer.plan(dev["dev-app"], "update")
    since = now().isoformat()
    dry = shop.admin.run(test["test-app"], "dry_run")
    waiting = shop.admin.plan(test["test-app"], "destroy")
    shop.owner.approve(early)

    def found(**query):
        return [each["id"] for each in reader.all("runs", limit=2, **query)]

    assert found(since=since) == [early["id"], waiting["id"], dry["id"]]
    assert found(since=since, status="done", read_only="false") == [early["id"]]
    assert found(status="approval_pending") == found(status="open") == [waiting["id"]]
    assert found(requester="Admin", order="asc") == [dry["id"], waiting["id"]]
    assert (len(found(status="any")), len(found(ancestor="/retail/dev"))) == (9, 4)
    assert found(until=(now() - timedelta(hours=1)).isoformat()) == []
    assert [each["id"] for each in shop.owner.all("runs")] == [waiting["id"]]


def test_a_forecast_waits_in_the_lists_of_its_members_owners_alone(shop):
    dev, test = shop.built("dev"), shop.built("test")
    ours, theirs = (shop.admin.person("owner", stage) for stage in (dev["dev"], test["test"]))
    change = shop.forecast(shop.entries("dev", size="large"))
    assert [each["id"] for each in ours.all("batches", waiting=True)] == [change.id]
    assert theirs.all("batches", waiting=True) == []


def test_a_cursor_holds_no_word_of_another_teams_resource(shop):
    reader = shop.admin.person()
    for number in range(13):
        stage = shop.admin.create("environment", shop.team, name=f"project-{number}")
        shop.admin.create("network", stage)
        shop.admin.post("grants", {"principal": reader.name, "role": "read", "scope": stage["id"]})
    shop.admin.create("environment", shop.team, name="projectmerger")
    assert from_cursor(reader.get("resources", search="pro", limit=1)["next"]).startswith("res_")
    assert len(names(reader, search="pro")) == 13
