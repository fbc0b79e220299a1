"""What a forecast shows, and what it leaves alone."""

import json

import pytest

from groundplan.domain.base import limits
from support import toy
from support.api import fields
from support.forecasts import Change, entry

SECRET = "correct-horse-battery"


def counts(summary):
    return {name: count for name, count in summary.items() if count and name != "outputs"}


def test_a_new_environment_is_forecast_whole_and_nothing_is_applied(shop):
    change = shop.forecast()

    batch = change.read()
    assert (batch["status"], batch["forecast"]["deferred"]) == ("approval_pending", 0)
    assert counts(batch["forecast"]["summary"]) == {"add": 6}
    assert list(change.members()) == ["dev", "dev-net", "dev-db", "dev-app"]
    assert change.forecast("dev-app")[toy.DISK]["action"] == "add"
    assert change.forecast("dev") == {}
    assert shop.memory.objects == set()
    assert list(shop.memory.services.artifacts.keys(f"bundles/{change.id}/")) == []
    assert [shop.admin.all(f"resources/{each['resource']}/runs") for each in change.members().values()] == [
        []
    ] * 4


def test_a_cascade_shows_what_a_change_does_to_all_that_read_it(shop):
    ids = shop.built()
    shop.developer.edit(ids["dev-net"], variables={"size": "large"})

    change = Change(shop.developer, "update", root=ids["dev-net"], forecast=True)

    summaries = {name: counts(each["forecast"]["summary"]) for name, each in change.members().items()}
    assert summaries == {
        "dev-net": {"change": 1, "replace": 1},
        "dev-db": {"change": 1},
        "dev-app": {"change": 1},
    }
    [difference] = change.members()["dev-db"]["forecast"]["changes"]
    assert (difference["before"], difference["after"]) == ("small.nowhere", "large.nowhere")
    change.approve(shop.owner)
    change.rest("done")


def test_a_destroy_and_an_upgrade_are_forecast_too(shop):
    ids = shop.built()
    shop.admin.version("service", toy.source("2"), "2")

    upgrade = Change(
        shop.developer, "update", select={"template": "service"}, version="2", wave_sizes=[1], forecast=True
    )
    assert counts(upgrade.read()["forecast"]["summary"]) == {"change": 2}
    assert shop.admin.read(ids["dev-db"])["draft"] is None
    upgrade.approve(shop.owner)
    upgrade.rest("done")
    assert shop.admin.read(ids["dev-app"])["version"] == "2"

    destroy = Change(shop.developer, "destroy", root=ids["dev"], forecast=True)
    assert counts(destroy.read()["forecast"]["summary"]) == {"destroy": 6}
    destroy.approve(shop.owner)
    destroy.rest("done")
    assert shop.memory.objects == set()


def test_a_dry_run_changes_no_resource_and_keeps_no_secret(shop):
    ids = shop.built()
    entries = [
        *shop.entries(size="large"),
        entry("extra", "service", "dev-net", reads="dev-db", variables={"password": SECRET}),
    ]
    before = shop.admin.all("resources")

    change = Change(shop.developer, resources=entries, dry_run=True)

    assert change.read()["status"] == "done"
    assert counts(change.read()["forecast"]["summary"]) == {"add": 2, "change": 3, "replace": 1}
    members = change.members()
    assert (members["extra"]["resource"], members["dev-db"]["resource"]) == (None, ids["dev-db"])
    assert members["extra"]["path"] == "/retail/dev/dev-net/extra"
    assert shop.admin.all("resources") == before
    assert list(shop.memory.services.artifacts.keys(f"bundles/{change.id}/")) == []
    assert SECRET.encode() not in b"".join(shop.developer.replies)
    assert change.approve(shop.owner, 409)["code"] == "not_awaiting_approval"
    shop.developer.create("service", ids["dev-net"], name="extra")


def test_a_dry_run_needs_the_roles_of_the_real_batch(shop):
    reader = shop.admin.person("read", shop.team)

    refusal = reader.post("batches", {"action": "apply", "resources": shop.entries(), "dry_run": True}, 403)

    assert "resources[3]" in fields(refusal)
    assert shop.admin.all("audit", type="access.refused", actor=reader.name)


def test_people_see_only_the_members_that_they_may_read(shop):
    ids = shop.built()
    reader, stranger = (
        shop.admin.person("read", ids["dev-app"]),
        shop.admin.person("read", shop.admin.create("team")),
    )
    change = shop.forecast(shop.entries(size="large"))

    assert list(change.members(reader)) == ["dev-app"]
    assert counts(change.read(reader)["forecast"]["summary"]) == {"change": 1}
    for part in ("", "/forecast", "/logs"):
        reader.get(f"{change.path}/members/{ids['dev-net']}{part}", 404)
    stranger.get(change.path, 404)


def test_a_member_whose_plan_fails_is_deferred_and_so_are_the_approvals_of_its_readers(shop):
    shop.memory.hold_jobs = True
    id = shop.developer.post("batches", {"action": "apply", "resources": shop.entries(), "forecast": True})[
        "id"
    ]
    [network] = shop.memory.jobs
    network.step()
    network.step()
    [database] = shop.memory.jobs
    database.step()
    database.kill()
    shop.memory.finish_jobs()

    members = {each["name"]: each["forecast"] for each in shop.developer.all(f"batches/{id}/members")}
    assert "The runner died" in members["dev-db"]["deferred"]
    assert (members["dev-app"]["deferred"], members["dev-app"]["approval"]) == (None, "asked_again")
    assert shop.developer.get(f"batches/{id}")["forecast"]["deferred"] == 1


def test_a_policy_shows_in_the_forecast_and_still_denies_the_run(shop):
    labelled = shop.entries()
    labelled[2]["labels"] = ["production"]
    first = shop.forecast(labelled)
    first.approve(shop.owner)
    shop.admin.post("policies", {"name": "keep", "rego": toy.KEEP_PRODUCTION})
    labelled[2]["variables"] = {"size": "large"}

    change = shop.forecast(labelled)

    assert change.read()["forecast"]["denied"] == 1
    assert change.members()["dev-net"]["forecast"]["policies"][0]["outcome"] == "deny"
    change.approve(shop.owner)
    change.rest("stopped")
    assert change.statuses() == {
        "dev": "skipped",
        "dev-net": "rejected",
        "dev-db": "blocked",
        "dev-app": "blocked",
    }


def test_a_forecast_that_changes_nothing_ends_by_itself(shop):
    shop.built()

    change = shop.forecast()

    assert change.read()["status"] == "done"
    assert set(change.statuses().values()) == {"skipped"}


def test_cancelling_ends_the_jobs_of_a_forecast_and_erases_what_they_had(shop):
    shop.memory.hold_jobs = True
    id = shop.developer.post("batches", {"action": "apply", "resources": shop.entries(), "forecast": True})[
        "id"
    ]
    [job] = shop.memory.jobs
    job.step()

    shop.developer.post(f"batches/{id}/cancel")
    shop.memory.finish_jobs()

    assert (shop.developer.get(f"batches/{id}")["status"], job.status) == ("cancelled", "FAILED")
    assert list(shop.memory.services.artifacts.keys(f"bundles/{id}/")) == []
    assert "Start a new one" in shop.developer.post(f"batches/{id}/resume", {}, 409)["detail"]


def test_a_forecast_of_too_many_entries_is_refused_at_once(shop):
    entries = [entry(f"e{n}", "environment", shop.team) for n in range(limits.FORECAST_MEMBERS + 1)]

    refusal = shop.developer.post("batches", {"action": "apply", "resources": entries, "forecast": True}, 422)

    assert "at most 500 entries" in refusal["detail"]
    assert shop.admin.all("batches") == []


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"action": "check_drift", "select": {}, "forecast": True}, "forecast"),
        ({"action": "apply"}, "resources"),
        ({"action": "apply", "root": "/retail", "resources": [entry("a", "team")]}, "root"),
        ({"action": "apply", "run": False, "forecast": True, "resources": [entry("a", "team")]}, "run"),
        ({"action": "adopt", "dry_run": True, "resources": [entry("a", "team")]}, "dry_run"),
    ],
    ids=json.dumps,
)
def test_a_field_that_does_not_go_with_the_action_is_named(shop, body, field):
    assert fields(shop.admin.post("batches", body, 422)) == [field]
