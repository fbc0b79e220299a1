"""Where a forecast meets a resume, an edit, a kill or a second person."""

import json

import pytest

from groundplan.services import access
from groundplan.services.batches.forecasts import schedule
from groundplan.services.resources import edit
from groundplan.wire.resources import ResourceChange
from support import toy
from support.forecasts import Change, entry

SECRET = "correct-horse-battery"


def sweep(shop):
    shop.memory.sweep()
    shop.memory.finish_jobs()


def test_a_cancelled_run_is_not_applied_by_a_resume_on_the_old_vote(shop):
    change = shop.forecast()
    shop.memory.hold_jobs = True
    change.approve(shop.owner)
    shop.owner.post(f"runs/{change.members()['dev-net']['run']}/cancel", {"comment": "I was wrong"})
    shop.memory.hold_jobs = False
    shop.memory.finish_jobs()
    change.rest("stopped")
    shop.developer.post(f"{change.path}/resume", {})
    assert shop.memory.objects == set()


def test_a_second_owners_rejection_of_a_run_survives_a_resume(shop):
    """Ordinary roles only: the requester edits, the owner rejects the run, the requester edits back."""
    ids = shop.built()
    change = shop.forecast(shop.entries(size="large"))
    shop.developer.edit(ids["dev-net"], variables={"size": "huge"})
    shop.memory.hold_jobs = True
    shop.developer.edit(ids["dev-net"], variables={"size": "large"})
    shop.memory.hold_jobs = False
    shop.admin.edit(shop.team, dependency_tags=[{"name": "A", "value": "1", "inherited_by_children": True}])
    change.approve(shop.owner)
    second = shop.admin.person("owner", shop.team)
    second.post(f"runs/{change.run('dev-net')['id']}/reject", {"comment": "Never replace this disk"})
    change.rest("stopped")
    shop.admin.edit(shop.team, dependency_tags=[])
    shop.developer.post(f"{change.path}/resume", {})
    assert shop.admin.read(ids["dev-net"])["variables"] == {}


def test_a_plan_forecast_as_denied_asks_again_when_the_policy_goes(shop):
    entries = shop.entries()
    entries[2]["labels"] = ["production"]
    shop.forecast(entries).approve(shop.owner)
    shop.admin.post("policies", {"name": "keep", "rego": toy.KEEP_PRODUCTION})
    entries[2]["variables"] = {"size": "large"}
    change = shop.forecast(entries)
    assert change.read()["forecast"]["denied"] == 1
    change.approve(shop.owner)
    change.rest("stopped")
    shop.admin.delete("policies/keep")
    shop.developer.post(f"{change.path}/resume", {})
    assert change.statuses()["dev-net"] == "approval_pending"


def test_an_owner_can_stop_members_that_have_not_started(shop):
    change = shop.forecast()
    shop.memory.hold_jobs = True
    change.approve(shop.owner)
    assert change.statuses()["dev-app"] == "waiting"
    second = shop.admin.person("owner", shop.team)

    change.reject(second)
    shop.memory.hold_jobs = False
    shop.memory.finish_jobs()

    assert (change.statuses()["dev-net"], change.statuses()["dev-db"]) == ("done", "rejected")


def test_owner_of_one_member_does_not_start_the_destruction_of_others(shop):
    ids = shop.built()
    shop.require(shop.team, required=False)
    leaf = shop.admin.person("owner", ids["dev-app"])
    change = Change(shop.developer, "destroy", root=ids["dev"], forecast=True)
    assert list(change.members(leaf)) == ["dev-app"]
    change.approve(leaf, 403)
    assert shop.admin.read(ids["dev-net"])["state"] == "provisioned"


def test_a_member_whose_draft_was_discarded_is_not_done(shop):
    ids = shop.built()
    change = shop.forecast(shop.entries(upstream="x"))
    shop.owner.delete(f"resources/{ids['dev-net']}/draft")
    change.approve(shop.developer)
    assert change.statuses()["dev-net"] == "refused"


def test_a_forecast_whose_entries_were_all_refused_ends(shop, monkeypatch):
    """Somebody edits the resource between the batch's check of the file and its saving."""

    ids = shop.built()
    real = schedule._open_forecasts

    def after_an_edit(platform, *rest):
        edit.edit(
            platform,
            access.acting_as(platform, "owner"),
            ids["dev-net"],
            ResourceChange(variables={"size": "x"}),
            None,
        )
        real(platform, *rest)

    monkeypatch.setattr(schedule, "_open_forecasts", after_an_edit)
    change = shop.forecast([entry("dev-net", "network", ids["dev"], variables={"size": "large"})])
    assert (change.read()["status"], change.statuses()) == ("stopped", {"dev-net": "refused"})


def test_reason_of_a_long_file_is_masked(shop):
    rows = [
        entry("dev", "environment", shop.team),
        *(entry(f"e{n}", "environment", shop.team) for n in range(50)),
    ]
    rows.append(entry("net", "network", "dev", variables={"password": SECRET}))
    change = shop.forecast(rows, reason=f"sets {SECRET}")
    assert SECRET in json.dumps(rows) and change.members()["net"]["resource"]
    shown = {"batch": change.read(), "audit": shop.admin.all("audit"), "mail": shop.memory.mail.sent}
    assert [name for name, each in shown.items() if SECRET in str(each)] == []


@pytest.mark.parametrize("when", ["planning", "waiting", "approved"])
@pytest.mark.parametrize("what", ["delete", "delete_all", "rename", "kill", "disable", "own_run"])
def test_meddling_leaves_nothing_stuck(shop, when, what):
    shop.memory.hold_jobs = when == "planning"
    id = shop.developer.post("batches", {"action": "apply", "resources": shop.entries(), "forecast": True})[
        "id"
    ]
    path = f"batches/{id}"

    def approve():
        batch = shop.admin.get(path)
        for who in (shop.owner, shop.developer):
            who.send(
                "POST", f"{path}/approve", {"forecast_digest": (batch["forecast"] or {}).get("digest", "x")}
            )

    if when == "approved":
        shop.memory.hold_jobs = True
        approve()
    ids = {each["name"]: each["resource"] for each in shop.admin.all(f"{path}/members")}
    if what.startswith("delete"):
        for name in ("dev-app", "dev-db", "dev-net", "dev")[: 1 if what == "delete" else 4]:
            shop.admin.send("DELETE", f"resources/{ids[name]}")
    elif what == "rename":
        shop.admin.edit(ids["dev-db"], name="other")
    elif what == "kill":
        for job in shop.memory.jobs:
            job.step()
            job.kill()
    elif what == "disable":
        shop.admin.patch("principals/developer", {"disabled": True})
    else:
        shop.developer.send("POST", f"resources/{ids['dev-net']}/runs", {"action": "provision"})
    shop.memory.hold_jobs = False
    sweep(shop)
    approve()
    for _ in range(5):
        for run in shop.owner.all("runs"):
            if run["status"] == "approval_pending":
                shop.owner.approve(run)
        sweep(shop)
    for each in shop.admin.all(f"{path}/members"):
        assert shop.admin.send("GET", f"{path}/members/{each['key']}/forecast").status_code < 500
    batch = shop.admin.get(path)
    assert batch["status"] in ("done", "stopped") and not batch["error"], batch


def test_a_reader_asks_again_if_its_source_was_applied_outside_the_batch(shop):
    ids = shop.built()
    change = shop.forecast(shop.entries(size="large"))
    shop.owner.finish(shop.developer.start(ids["dev-net"], "update"))

    change.approve(shop.owner)

    assert "It reads an output of network/dev-net" in change.beyond("dev-db")


def test_a_forecast_warns_of_dependants_that_its_batch_leaves_stale(shop):
    shop.built()

    change = shop.forecast(shop.entries(size="large")[2:])

    warning = "It makes 1 resource stale that this batch does not update, such as service/dev-db."
    assert change.members()["dev-net"]["forecast"]["warnings"] == [warning]
    assert warning in str(shop.memory.mail.sent[-1])


def test_the_requester_hears_who_rejected_a_forecast_and_why(shop):
    shop.admin.patch("principals/developer", {"email": "developer@example.com"})

    shop.forecast().reject(shop.owner, comment="Not this week")

    [told] = (str(each) for each in shop.memory.mail.sent if "developer@" in str(each["Destination"]))
    assert "Rejected by owner" in told and "Not this week" in told
