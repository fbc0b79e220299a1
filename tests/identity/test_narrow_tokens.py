"""A token that is limited to a role and a subtree, and all that is started with it."""

from datetime import timedelta
from itertools import product

import pytest

from groundplan.domain.base.ids import now
from groundplan.domain.identity.roles import ROLES
from groundplan.domain.identity.token_limit import TokenLimit
from support import toy
from support.api import Api
from support.browser import Visitor
from support.forecasts import Change, entry


@pytest.fixture
def ids(shop):
    return shop.built("dev") | shop.built("prod")


def test_a_limit_never_gives_more_than_either_role_nor_that_of_an_owner():
    for held, most in product(ROLES, ROLES):
        left = TokenLimit(role=most, scope="top").cap(held, ["leaf", "top"])
        assert ROLES.index(left) == min(ROLES.index(held), ROLES.index(most), ROLES.index("admin"))
        assert TokenLimit(role=most, scope="top").cap(held, ["elsewhere"]) is None
        assert TokenLimit(role=most).cap(None) is None


def test_it_reaches_only_its_subtree_with_at_most_its_role(shop, ids):
    narrow = shop.admin.narrowed(role="write", scope="/retail/dev")

    assert {each["name"] for each in narrow.all("resources")} == {"dev", "dev-net", "dev-db", "dev-app"}
    assert narrow.all("resources", parent="none") == [] and narrow.all("templates")
    assert {each["resource"] for each in narrow.all("audit")} == {ids[name] for name in ids if "dev" in name}
    narrow.get(f"resources/{ids['prod-db']}", 404)
    narrow.edit(ids["dev-app"], variables={"size": "large"})
    assert "narrow" in narrow.start(ids["dev-app"], "destroy", 403)["detail"]
    narrow.post("templates", {"name": "mine"}, 403)
    narrow.post("uploads", None, 403)
    tried = {"rego": toy.KEEP_PRODUCTION, "run": shop.admin.read(ids["prod-db"])["last_run"]}
    narrow.get(f"policy-tests/{shop.admin.post('policy-tests', tried)['id']}", 404)


def test_it_gives_nothing_that_its_principal_lacks_or_loses(shop, ids):
    reader = shop.admin.person("read", ids["dev-net"])
    narrow = reader.narrowed(role="admin")
    narrow.edit(ids["dev-db"], 403, description="changed")
    reader.post("tokens", {"principal": reader.name, "scope": ids["prod"]}, 404)

    [grant] = (
        each for each in shop.admin.all("grants", scope=ids["dev-net"]) if each["principal"] == reader.name
    )
    shop.admin.delete(f"grants/{grant['id']}")

    narrow.get(f"resources/{ids['dev-db']}", 404)


@pytest.mark.parametrize("limit", [{"role": "owner"}, {"scope": "/retail"}, {"scope": "organization"}])
def test_it_never_approves_and_has_no_way_round_that(shop, ids, limit):
    narrow = shop.admin.narrowed(**limit)
    shop.developer.edit(ids["dev-app"], variables={"size": "large"})
    run = shop.developer.plan(ids["dev-app"], "update")
    forecast = shop.forecast(shop.entries("prod", size="large"))

    narrow.approve(run, 403)
    forecast.approve(narrow, 403)
    narrow.patch(f"resources/{ids['dev']}/settings", {"approval": {"required": False}}, 403)
    narrow.post("grants", {"principal": "developer", "role": "owner", "scope": ids["dev"]}, 403)
    narrow.patch("principals/owner", {"email": "mine@example.com"}, 403)
    narrow.post("tokens", {"principal": "owner"}, 403)
    assert narrow.all("runs") == narrow.all("batches", waiting=True) == []


def test_it_makes_only_tokens_as_narrow_and_cannot_touch_wider_ones(shop, ids):
    wide = shop.admin.post("tokens", {"principal": "admin"})
    narrow = shop.admin.narrowed(role="write", scope=ids["dev"])

    def issue(status, **limit):
        return narrow.post("tokens", {"principal": "admin", **limit}, status)

    assert (issue(201)["role"], issue(201, role="read")["scope"]) == ("write", ids["dev"])
    narrower = issue(201, scope=ids["dev-net"])
    assert narrower["role"] == "write"
    narrow.delete(f"tokens/{narrower['id']}", 204)
    issue(403, role="admin")
    issue(403, scope="organization")
    issue(404, scope=ids["prod"])
    assert wide["id"] not in [each["id"] for each in narrow.all("tokens")]
    narrow.delete(f"tokens/{wide['id']}", 404)


def test_what_it_creates_gives_its_principal_no_more_than_its_role(shop, ids):
    narrow = shop.developer.narrowed(role="write")
    tomorrow = (now() + timedelta(days=1)).isoformat()

    made = narrow.create("environment", shop.team)

    assert [each["role"] for each in shop.admin.all("grants", scope=made["id"])] == ["write"]
    narrow.create("environment", shop.team, status=403, expires_at=tomorrow)
    narrow.edit(ids["dev"], 403, expires_at=tomorrow)


def test_its_batches_stay_within_it(shop, ids):
    outside = shop.admin.create(
        "service", ids["prod-net"], references={"upstream": {"resource": ids["dev-db"], "output": "address"}}
    )
    shop.owner.finish(shop.admin.start(outside))
    narrow = shop.admin.narrowed(scope=ids["dev"])
    shop.admin.patch("settings", {"approval": {"required": False}})
    narrow.edit(ids["dev-db"], variables={"size": "large"})

    Change(narrow, "update", root=ids["dev-db"]).rest("done")

    assert (shop.admin.read(ids["dev-app"])["stale"], shop.admin.read(outside)["stale"]) == (False, True)
    narrow.post("batches", {"action": "apply", "resources": [entry("mine", "service", ids["prod-net"])]}, 422)
    wide = shop.admin.post(
        "batches", {"action": "apply", "forecast": True, "resources": shop.entries("test")}
    )
    narrow.get(f"batches/{wide['id']}", 404)


def test_its_subscriptions_hear_only_of_its_subtree(shop, ids):
    wide = shop.admin.post(
        "subscriptions", {"channel": "email", "target": "wide@example.com", "types": ["policy.*"]}
    )
    narrow = shop.admin.narrowed(scope=ids["dev"])
    narrow.post(
        "subscriptions", {"channel": "email", "target": "narrow@example.com", "types": ["resource.updated"]}
    )

    for name in ("dev", "prod"):
        shop.admin.edit(ids[name], description="changed")

    [sent] = (str(each) for each in shop.memory.mail.sent if "narrow@example.com" in str(each["Destination"]))
    assert ids["dev"] in sent
    assert len(narrow.all("subscriptions")) == 1
    narrow.delete(f"subscriptions/{wide['id']}", 404)


def test_its_portal_session_is_as_narrow(platform):
    admin = Api(platform)
    template = admin.template(None)
    inside, outside = admin.create(template), admin.create(template)

    visitor = Visitor.of(admin.narrowed(role="read", scope=inside["id"]))

    assert visitor.get(f"/resources/{inside['id']}").status_code == 200
    assert visitor.get(f"/resources/{outside['id']}").status_code == 404
    visitor.post("/admin/tokens", description=inside["id"])
    [made] = (each for each in admin.all("tokens") if each["description"] == inside["id"])
    assert (made["role"], made["scope"]) == ("read", inside["id"])
