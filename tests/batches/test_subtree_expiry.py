"""An expiry on an abstract resource."""

from datetime import UTC, datetime, timedelta

from groundplan.domain.resources.resource import Resource


def expire(shop, id, by):
    by.edit(id, expires_at=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
    store = shop.memory.services.store
    resource = store.must(Resource, id)
    resource.expires_at = resource.expiry_due_at = datetime.now(UTC)
    store.save(resource)
    sweep(shop)


def sweep(shop):
    shop.memory.sweep()
    shop.memory.finish_jobs()


def test_its_subtree_is_destroyed_under_the_usual_rules_and_whoever_set_it_cannot_approve(shop):
    ids = shop.built()
    setter = shop.admin.person("owner", shop.team)

    expire(shop, ids["dev"], setter)

    [run] = shop.owner.all("runs")
    assert (run["resource"], run["action"], len(shop.memory.objects)) == (ids["dev-app"], "destroy", 6)
    assert setter.approve(run, 403)["code"] == "self_approval"
    while waiting := shop.owner.all("runs"):
        shop.owner.approve(waiting[0])
    assert shop.memory.objects == set()
    sweep(shop)
    assert shop.admin.read(ids["dev"])["expires_at"] is None
    assert len(shop.admin.all("audit", type="resource.expired")) == 1


def test_extending_it_cancels_the_destroy_that_waits(shop):
    ids = shop.built()
    expire(shop, ids["dev"], shop.developer)
    [run] = shop.owner.all("runs")

    shop.developer.edit(ids["dev"], expires_at=None)

    shop.owner.approve(run, 409)
    assert shop.admin.get(f"batches/{run['batch']}")["status"] == "cancelled"
    assert len(shop.memory.objects) == 6


def test_a_rejected_destroy_is_not_asked_for_again(shop):
    ids = shop.built()
    expire(shop, ids["dev"], shop.developer)
    [run] = shop.owner.all("runs")

    shop.owner.post(f"runs/{run['id']}/reject", {})
    sweep(shop)
    sweep(shop)

    assert shop.owner.all("runs") == []
    assert shop.memory.services.store.must(Resource, ids["dev"]).expiry_due_at is None


def test_a_protected_root_keeps_its_subtree_and_says_so(shop):
    ids = shop.built()
    shop.developer.edit(ids["dev"], protected=True)

    expire(shop, ids["dev"], shop.developer)

    [blocked] = shop.admin.all("audit", type="resource.expiry_blocked")
    assert "it is protected" in blocked["details"]["error"]


def test_expiry_says_so_when_a_descendant_blocks_it(shop):
    ids = shop.built()
    shop.developer.edit(ids["dev-app"], protected=True)
    expire(shop, ids["dev"], shop.developer)
    for _ in range(4):
        sweep(shop)
    assert shop.admin.all("audit", type="resource.expiry_blocked"), [
        len(shop.admin.all("audit", type=each)) for each in ("resource.expired", "batch.started")
    ]


def test_protecting_an_expired_environment_stops_its_destruction(shop):
    ids = shop.built()
    shop.require(shop.team, required=False)
    shop.require(ids["dev-app"], required=True)
    expire(shop, ids["dev"], shop.developer)
    shop.developer.edit(ids["dev"], protected=True)
    [run] = shop.owner.all("runs")
    assert shop.owner.approve(run, 409)["code"] == "plan_outdated"
    assert shop.admin.read(ids["dev-net"])["state"] == "provisioned"
