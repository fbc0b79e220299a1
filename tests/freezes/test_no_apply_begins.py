"""Each way to an apply, during a freeze and after it."""

from datetime import timedelta

import pytest

from groundplan.domain.base import ids
from support import toy
from support.forecasts import Change
from support.git_hosts.connected import Connected, resources
from support.git_hosts.github import GitHub


@pytest.fixture
def network(shop):
    """It is provisioned, and has a draft by the developer."""
    id = shop.built()["dev-net"]
    shop.developer.edit(id, variables={"region": "north"})
    return id


def read(shop, run):
    return shop.admin.get(f"runs/{run['id']}")


def approve(api, run, status=200, **body):
    return api.post(f"runs/{run['id']}/approve", {"plan_digest": run["plan"]["digest"], **body}, status)


def test_a_plan_that_waited_before_the_freeze_is_approved_only_after_it(shop, calendar, network):
    run, before = shop.developer.plan(network, "update"), calendar.applies()
    calendar.freeze()
    refusal = approve(shop.owner, run, 409)
    assert (refusal["code"], "The winter sale" in refusal["detail"]) == ("change_freeze", True)
    shown = shop.owner.get(f"runs/{run['id']}")
    assert ("approve" in shown["allowed_actions"], shown["decisions"]) == (False, [])
    assert [each["id"] for each in shop.owner.all("runs")] == [run["id"]]
    assert calendar.applies() == before

    calendar.wait(hours=3)
    approve(shop.owner, run)
    assert (read(shop, run)["status"], calendar.applies()) == ("done", before + 1)


@pytest.mark.parametrize("passed_by", ["a policy", "the settings"])
def test_a_run_that_needs_no_person_waits_and_then_plans_again(shop, calendar, network, passed_by):
    if passed_by == "a policy":
        shop.admin.post("policies", {"name": "routine", "rego": toy.APPROVE_ROUTINE, "auto_approve": True})
    else:
        shop.require(shop.team, required=False)
    calendar.freeze()
    before, run = calendar.applies(), shop.developer.start(network, "update")
    calendar.wait(hours=1)
    held = read(shop, run)
    assert (held["status"], held["is_held"], calendar.applies()) == ("queued", True, before)
    assert shop.memory.jobs == []

    calendar.wait(hours=2)
    done = read(shop, run)
    assert (done["status"], calendar.applies()) == ("done", before + 1)
    assert done["plan"]["digest"] != held["plan"]["digest"]


def test_a_held_run_meets_the_rules_of_the_time_after_the_freeze(shop, calendar, network):
    shop.require(shop.team, required=False)
    freeze, run = calendar.freeze(), shop.developer.start(network, "update")
    shop.require(shop.team, required=True)
    shop.admin.delete(f"freezes/{freeze['id']}")
    assert read(shop, run)["status"] == "approval_pending"


def test_a_forecast_that_waited_cannot_be_approved(shop, calendar):
    change = shop.forecast()
    calendar.freeze()
    assert change.approve(shop.owner, 409)["code"] == "change_freeze"
    assert change.read(shop.owner)["forecast"]["freeze"]["reason"] == "The winter sale"
    assert calendar.applies() == 0


def test_a_forecast_that_was_approved_before_goes_on_after_the_freeze(shop, calendar):
    change = shop.forecast()
    shop.memory.hold_jobs = True
    change.approve(shop.owner)
    calendar.freeze()
    shop.memory.hold_jobs = False
    shop.memory.finish_jobs()
    member = change.members()["dev-net"]
    assert (calendar.applies(), member["is_held"], "winter sale" in member["reason"]) == (0, True, True)

    calendar.wait(hours=3)
    change.rest("done")
    assert calendar.applies() == 3


def test_a_merge_applies_nothing_until_the_freeze_ends(shop, calendar, tmp_path):
    shop.require(shop.team, required=False)
    with GitHub() as host:
        connected = Connected(shop, host, tmp_path / "clone")
        calendar.freeze()
        assert (connected.merged(resources())["status"], calendar.applies()) == ("running", 0)
        calendar.wait(hours=3)
        assert (connected.merge["status"], calendar.applies()) == ("done", 2)


def test_an_expiry_destroys_nothing_until_the_freeze_ends(shop, calendar):
    app = shop.built()["dev-app"]
    shop.require(shop.team, required=False)
    shop.admin.edit(app, expires_at=(ids.now() + timedelta(minutes=30)).isoformat())
    calendar.freeze()
    before = calendar.applies()
    calendar.wait(minutes=1)
    calendar.wait(hours=1)
    assert (shop.admin.read(app)["status"], calendar.applies()) == ("queued", before)
    calendar.wait(hours=2)
    assert calendar.applies() == before + 1


def test_a_freeze_between_the_approval_and_the_apply_holds_that_very_plan(shop, calendar, network):
    run, before = shop.developer.plan(network, "update"), calendar.applies()
    shop.memory.hold_jobs = True
    assert approve(shop.owner, run)["status"] == "applying"
    calendar.freeze()
    shop.memory.hold_jobs = False
    shop.memory.finish_jobs()
    assert (read(shop, run)["is_held"], calendar.applies()) == (True, before)
    calendar.wait(hours=3)
    done = read(shop, run)
    assert (done["status"], done["plan"]["digest"]) == ("done", run["plan"]["digest"])


def test_an_apply_that_has_begun_is_finished(shop, calendar, network):
    run = shop.developer.plan(network, "update")
    shop.memory.hold_jobs = True
    approve(shop.owner, run)
    [job] = shop.memory.jobs
    while job.task is None:
        job.step()
    calendar.freeze()
    shop.memory.finish_jobs()
    assert read(shop, run)["status"] == "done"


def test_dry_runs_and_other_subtrees_go_on(shop, calendar):
    dev, test = shop.built("dev"), shop.built("test")
    calendar.freeze(dev["dev"])
    shop.admin.run(dev["dev-net"], "dry_run")
    shop.developer.edit(test["test-net"], variables={"region": "north"})
    assert approve(shop.owner, shop.developer.plan(test["test-net"], "update"))["freeze"] is None


def test_a_held_run_can_be_cancelled(shop, calendar, network):
    shop.require(shop.team, required=False)
    calendar.freeze()
    before, run = calendar.applies(), shop.developer.start(network, "update")
    shop.developer.post(f"runs/{run['id']}/cancel", {})
    calendar.wait(hours=3)
    assert (read(shop, run)["status"], calendar.applies()) == ("cancelled", before)


def test_only_an_owner_of_the_organization_overrides_and_the_others_are_told(shop, calendar, network):
    shop.admin.person("owner", name="chief", email="chief@example.com")
    run = shop.developer.plan(network, "update")
    calendar.freeze()
    approve(shop.owner, run, 403, override="It is urgent")
    approve(shop.admin, run, 422, override=" ")
    approve(shop.admin, run, override="The shop is down")
    assert read(shop, run)["status"] == "done"
    [event] = shop.admin.all("audit", type="freeze.overridden")
    assert (event["actor"], event["details"]["comment"]) == ("admin", "The shop is down")
    assert any("The shop is down" in str(each) and "chief@" in str(each) for each in shop.memory.mail.sent)


def test_an_override_releases_a_held_run_and_covers_no_later_freeze(shop, calendar, network):
    shop.require(shop.team, required=False)
    calendar.freeze()
    run = shop.developer.start(network, "update")
    shop.memory.hold_jobs = True
    shop.admin.post(f"runs/{run['id']}/override-freeze", {"reason": "The shop is down"})
    second = calendar.freeze("organization")
    shop.memory.hold_jobs = False
    shop.memory.finish_jobs()
    assert read(shop, run)["freeze"]["id"] == second["id"]
    shop.admin.post(f"runs/{run['id']}/override-freeze", {"reason": "It is still down"})
    assert read(shop, run)["status"] == "done"


def test_an_override_of_a_forecast_covers_all_its_runs(shop, calendar):
    change = shop.forecast()
    calendar.freeze()
    change.approve(shop.admin, override="The launch is today")
    assert Change.at(shop.admin, change.id).read()["status"] == "done"


def test_a_team_can_neither_end_an_admins_freeze_nor_move_out_of_it(shop, calendar):
    dev, test = shop.built("dev"), shop.built("test")
    freeze = calendar.freeze(dev["dev"])
    shop.owner.delete(f"freezes/{freeze['id']}", 403)
    refusal = shop.owner.post(f"resources/{dev['dev-net']}/move", {"parents": [test["test"]]}, 403)
    assert "freeze" in refusal["detail"]
    own = calendar.freeze(test["test"], shop.owner)
    shop.owner.delete(f"freezes/{own['id']}")
    calendar.freeze(test["test"], shop.developer, 403)


def test_a_weekly_freeze_comes_back(shop, calendar, network):
    begins = ids.now() + timedelta(days=1)
    weekly = {"from": f"{begins:%a %H:%M}", "to": f"{begins + timedelta(days=2):%a %H:%M}"}
    path = f"freezes/{calendar.freeze(weekly=weekly)['id']}"
    seen = []
    for _ in range(5):
        seen.append(shop.admin.get(path)["in_force"])
        calendar.wait(days=2, hours=1)
    assert seen == [False, True, False, False, True]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"starts_at": "2040-01-01T00:00:00Z"}, "ends_at"),
        ({"ends_at": "2020-01-01T00:00:00Z"}, "future"),
        ({"ends_at": "2040-01-01T00:00:00"}, "timezone"),
        ({"starts_at": "2041-01-01T00:00:00Z", "ends_at": "2040-01-01T00:00:00Z"}, "before"),
        ({"weekly": {"from": "Friday", "to": "Mon 08:00"}}, "Fri 16:00"),
        ({"weekly": {"from": "Fri 16:00", "to": "fri 16:00"}}, "differ"),
        ({"weekly": {"from": "Fri 16:00", "to": "Mon 08:00", "time_zone": "../etc"}}, "IANA"),
    ],
)
def test_unsound_times_are_refused_with_their_cause(calendar, fields, named):
    assert named in str(calendar.freeze(status=422, **fields))


def test_an_override_is_for_the_plan_that_the_owner_has_seen(shop, calendar, network):
    shop.require(shop.team, required=False)
    calendar.freeze()
    held = read(shop, shop.developer.start(network, "update"))
    other = {"id": held["id"], "plan": {"digest": "other"}}
    assert approve(shop.admin, other, 409, override="Only the region")["code"] == "plan_mismatch"
    config = {"name": "size", "value": "large", "inherited_by_children": True}
    shop.developer.edit(shop.admin.read(network)["parents"][0], dependency_configs=[config])
    assert approve(shop.admin, held, 409, override="Only the region")["code"] == "plan_outdated"


def test_a_merge_that_is_reverted_during_a_freeze_is_never_applied(shop, calendar, tmp_path):
    with GitHub() as host:
        connected = Connected(shop, host, tmp_path / "clone")
        connected.built()
        shop.require(shop.team, required=False)
        calendar.freeze()
        before = calendar.applies()
        connected.merged(resources(size="large"), "larger")
        connected.merged(resources(), "revert")
        calendar.wait(hours=3)
        assert (connected.merge["status"], calendar.applies()) == ("done", before)


def test_the_request_for_an_approval_names_the_freeze(shop, calendar, network):
    calendar.freeze()
    for ask in (lambda: shop.developer.plan(network, "update"), lambda: shop.forecast(shop.entries("test"))):
        shop.memory.mail.sent.clear()
        ask()
        assert any("The winter sale" in str(each) for each in shop.memory.mail.sent)


def test_a_team_cannot_delete_an_empty_scope_to_be_rid_of_its_freeze(shop, calendar):
    stage = shop.owner.create("environment", shop.team)
    calendar.freeze(stage)
    assert "freeze" in shop.owner.delete(f"resources/{stage['id']}", 403)["detail"]


def test_a_secret_in_a_freezes_reason_is_masked(shop, network):
    shop.admin.edit(network, variables={"password": "correct-horse"})
    new = {"scope": network, "reason": "Until correct-horse is replaced", "ends_at": "2900-01-01T00:00:00Z"}
    assert shop.admin.post("freezes", new, 201)["reason"] == "Until *** is replaced"
