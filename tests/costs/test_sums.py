"""Estimates on plans, forecasts and resources, and their sums."""

import pytest

from groundplan.domain.resources.resource import Resource
from support import toy


@pytest.fixture
def priced(shop):
    shop.memory.disk_prices = {"small": 10.0, "large": 80.5}
    return shop


def test_a_forecast_adds_its_members_up_and_the_approvers_mail_has_the_total(priced):
    change = priced.forecast(priced.entries(size="large"))
    assert change.read()["forecast"]["cost"]["monthly_after"] == 100.5
    key = change.members()["dev-net"]["key"]
    [disk] = priced.owner.all(f"{change.path}/members/{key}/cost")
    assert (disk["address"], disk["monthly_before"], disk["monthly_after"]) == (toy.DISK, 0, 80.5)
    assert any("$100.50" in str(each) for each in priced.memory.mail.sent)


def test_a_resource_keeps_the_estimate_of_what_was_applied(priced):
    ids, admin = priced.built(), priced.admin
    admin.edit(ids["dev-app"], variables={"size": "large"})
    run = admin.plan(ids["dev-app"], "update")
    assert (run["plan"]["cost"]["monthly_before"], run["plan"]["cost"]["monthly_after"]) == (10, 80.5)
    assert admin.read(ids["dev-app"])["cost"]["monthly"] == 10
    priced.owner.approve(run)
    assert admin.read(ids["dev-app"])["cost"]["monthly"] == 80.5
    priced.owner.approve(admin.plan(ids["dev-app"], "destroy"))
    assert admin.read(ids["dev-app"])["cost"] is None


def test_sums_take_in_only_what_the_caller_may_read(priced):
    dev, _ = priced.built("dev", size="large"), priced.built("test")
    reader = priced.admin.person("read", dev["dev"])
    assert priced.admin.get("costs")["by_template"] == {"network": 90.5, "service": 40}
    assert priced.admin.get("costs", root="/retail/dev/dev-net")["monthly"] == 100.5
    assert priced.admin.get("costs", template="network")["monthly"] == 90.5
    assert priced.admin.get("costs")["dearest"][0]["path"] == "/retail/dev/dev-net"
    assert reader.get("costs", template="network")["monthly"] == 80.5
    reader.get("costs", 422, root="/retail/test")


def test_a_resource_from_before_estimates_is_named_and_not_counted_as_free(priced):
    store = priced.memory.services.store
    old = store.must(Resource, priced.built()["dev-app"])
    old.cost = None
    store.save(old)
    total = priced.admin.get("costs")
    assert (total["monthly"], total["resources"], total["without_estimate"]) == (20, 3, 1)
