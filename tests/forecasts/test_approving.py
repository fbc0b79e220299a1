"""For which members one approval counts, and what makes a member ask again."""

import re
from datetime import timedelta

import pytest

from groundplan.domain.batches.batch import Batch
from groundplan.domain.forecasts.ballot import Ballot
from groundplan.services.notifications import links
from support import toy
from support.forecasts import Change, entry

WAITING = dict.fromkeys(("dev", "dev-net", "dev-db", "dev-app"), "waiting")


def age(shop, change, hours):
    """As if the forecast had been made that long ago."""
    store, span = shop.memory.services.store, timedelta(hours=hours)
    ballot, batch = store.must(Ballot, change.id), store.must(Batch, change.id)
    ballot.ready_at -= span
    batch.forecast.expires_at -= span
    batch.forecast.remind_at = batch.forecast.remind_at and batch.forecast.remind_at - span
    store.save(ballot, batch)


def attend(shop, change):
    """As the sweep does."""
    shop.memory.services.workflow.signal(change.id)
    shop.memory.settle()
    shop.memory.finish_jobs()


def test_one_approval_applies_all_and_the_audit_log_ties_each_apply_to_it(shop):
    change = shop.forecast()
    digest = change.read()["forecast"]["digest"]
    assert [each["id"] for each in shop.owner.all("batches", waiting=True)] == [change.id]

    change.approve(shop.owner, comment="Fine")

    change.rest("done")
    assert len(shop.memory.objects) == 6
    applied = [each["details"] for each in shop.admin.all("audit", type="run.applied")]
    assert [(each["batch"], each["forecast_digest"], each["approvers"]) for each in applied] == [
        (change.id, digest, ["owner"])
    ] * 3
    assert {each["actor"] for each in shop.admin.all("audit", type="approval.granted")} == {"owner"}
    assert shop.admin.all("audit", type="approval.requested") == []
    [decision] = change.run("dev-app")["decisions"]
    assert (decision["by"], decision["forecast_digest"], decision["comment"]) == ("owner", digest, "Fine")
    assert shop.owner.all("batches", waiting=True) == []


def test_only_somebody_who_could_approve_a_members_run_can_approve_the_forecast(shop):
    shop.admin.post("grants", {"principal": "developer", "role": "owner", "scope": shop.team["id"]})
    change = shop.forecast()
    service = shop.admin.person("owner", shop.team, kind="service")

    assert change.approve(shop.developer, 403)["code"] == "self_approval"
    assert change.approve(service, 403)["code"] == "service_principal"
    assert change.approve(shop.admin.person("admin", shop.team), 403)["code"] == "forbidden"
    refused = shop.owner.post(f"{change.path}/approve", {"forecast_digest": "sha256:other"}, 409)
    assert refused["code"] == "plan_mismatch"
    assert change.statuses() == WAITING
    assert len(shop.admin.all("audit", type="access.refused")) == 3


def test_a_member_waits_for_its_own_quorum(shop):
    ids = shop.built()
    shop.require(ids["dev-db"], approvers=2)
    second = shop.admin.person("owner", shop.team)
    change = shop.forecast(shop.entries(size="large"))

    change.approve(shop.owner)

    change.rest("approval_pending")
    assert change.statuses() == WAITING | {"dev": "skipped", "dev-net": "done"}
    assert change.approve(shop.owner, 409)["code"] == "already_approved"
    change.approve(second)
    change.rest("done")
    assert len(change.run("dev-db")["decisions"]) == 2


def test_members_of_other_owners_wait_for_them_and_each_decides_once(shop):
    ids = shop.built()
    network, services = (shop.admin.person("read", ids["dev"]) for _ in range(2))
    grants = [(network, "dev-net"), (services, "dev-db"), (services, "dev-app")]
    for person, name in grants[1:]:
        shop.admin.post("grants", {"principal": person.name, "role": "owner", "scope": ids[name]})
    change = shop.forecast(shop.entries(size="large"))

    change.approve(services)
    change.rest("approval_pending")
    assert change.statuses() == WAITING | {"dev": "skipped"}

    shop.admin.post("grants", {"principal": network.name, "role": "owner", "scope": ids["dev-net"]})
    change.approve(network)
    change.rest("done")
    assert [each["by"] for each in change.run("dev-net")["decisions"]] == [network.name]


def test_a_role_gained_after_the_vote_does_not_widen_it(shop):
    ids = shop.built()
    voter = shop.admin.person("owner", ids["dev-app"])
    change = shop.forecast(shop.entries(size="large"))
    change.approve(voter)

    shop.admin.post("grants", {"principal": voter.name, "role": "owner", "scope": ids["dev"]})
    attend(shop, change)

    assert change.statuses()["dev-net"] == "waiting"
    change.approve(voter)
    change.rest("done")


def test_a_vote_lapses_when_its_voter_loses_the_role_before_the_plan(shop):
    change = shop.forecast()
    shop.memory.hold_jobs = True
    change.approve(shop.owner)

    shop.admin.patch("principals/owner", {"disabled": True})
    shop.memory.finish_jobs()

    assert "0 of the 1 approvals" in change.beyond("dev-net")
    assert shop.memory.objects == set()


@pytest.mark.parametrize("before_the_vote", [True, False])
def test_an_edit_voids_the_approval_for_what_it_reaches_and_no_further(shop, before_the_vote):
    change = shop.forecast([*shop.entries(), entry("dev-cache", "service", "dev-net")])
    database = change.members()["dev-db"]["resource"]
    shop.memory.hold_jobs = True
    if not before_the_vote:
        change.approve(shop.owner)
    shop.developer.edit(database, variables={"size": "huge"})
    if before_the_vote:
        assert change.members()["dev-db"]["forecast"]["asked_again"] == "It was edited after the forecast."
        change.approve(shop.owner)
    shop.memory.hold_jobs = False
    shop.memory.finish_jobs()

    change.rest("approval_pending")
    assert (change.statuses()["dev-net"], change.statuses()["dev-cache"]) == ("done", "done")
    assert "The variable size has another value" in change.beyond("dev-db")
    shop.owner.approve(change.run("dev-db"))
    assert "which went beyond its own forecast" in change.beyond("dev-app")


def test_an_ancestors_edit_voids_the_approval_of_those_that_inherit_it(shop):
    change = shop.forecast()
    shop.admin.edit(
        shop.team, dependency_tags=[{"name": "Cost", "value": "1", "inherited_by_children": True}]
    )

    change.approve(shop.owner)

    assert "Its tags changed after the forecast." in change.beyond("dev-net")


def test_another_secret_is_beyond_the_forecast_although_both_are_hidden(shop):
    change = shop.forecast(shop.entries(password="the first secret"))
    shop.developer.edit(change.members()["dev-net"]["resource"], variables={"password": "the second secret"})

    change.approve(shop.developer, 403)
    change.approve(shop.owner)

    assert "The variable password has another value" in change.beyond("dev-net")
    assert b" secret" not in b"".join(shop.developer.replies + shop.owner.replies)


def test_a_move_after_the_forecast_voids_it(shop):
    change, other = shop.forecast(), shop.admin.create("team")
    shop.admin.post("grants", {"principal": "owner", "role": "owner", "scope": other["id"]})
    shop.admin.post(f"resources/{change.members()['dev']['resource']}/move", {"parents": [other["id"]]})

    change.approve(shop.owner)

    assert "Its place in the hierarchy changed" in change.beyond("dev-net")


def test_a_subtree_can_forbid_approval_by_forecast(shop):
    ids = shop.built()
    shop.owner.patch(f"resources/{ids['dev-db']}/settings", {"approval": {"by_forecast": False}})
    change = shop.forecast(shop.entries(size="large"))
    assert change.members()["dev-db"]["forecast"]["approval"] == "asked_again"

    change.approve(shop.owner)

    assert change.beyond("dev-db") == "Its settings forbid approval by forecast."
    shop.owner.approve(change.run("dev-db"))
    change.rest("done")


def test_where_approval_is_off_the_requester_goes_ahead_and_a_plan_beyond_the_forecast_still_waits(shop):
    shop.require(shop.team, required=False)
    change = shop.forecast()
    assert (change.read()["status"], shop.memory.objects) == ("approval_pending", set())
    shop.developer.edit(change.members()["dev-app"]["resource"], variables={"size": "huge"})

    change.approve(shop.admin.person("read", shop.team), 403)
    change.approve(shop.developer)

    assert change.statuses()["dev-db"] == "done"
    assert "Its settings changed" in change.beyond("dev-app")


def test_a_rejection_of_everything_ends_the_batch_and_applies_nothing(shop):
    change = shop.forecast()
    change.reject(shop.developer, 403)

    change.reject(shop.owner, comment="Not now")

    change.rest("stopped")
    assert change.members()["dev-app"]["reason"] == "Rejected by owner: Not now"
    assert shop.memory.objects == set()
    change.approve(shop.owner, 409)
    shop.developer.post(f"{change.path}/resume", {}, 409)


def test_one_owners_rejection_leaves_the_others_members_to_them(shop):
    ids = shop.built()
    change = shop.forecast(shop.entries(size="large"))

    change.reject(shop.admin.person("owner", ids["dev-db"]))
    change.approve(shop.owner)

    change.rest("stopped")
    assert change.statuses() == {
        "dev": "skipped",
        "dev-net": "done",
        "dev-db": "rejected",
        "dev-app": "blocked",
    }
    shop.developer.post(f"{change.path}/resume", {})
    assert "rejected its forecast" in change.beyond("dev-db")


def test_a_forecast_that_nobody_approves_is_recalled_once_and_then_ends(shop):
    change = shop.forecast()
    age(shop, change, 25)
    attend(shop, change)
    attend(shop, change)
    assert len(shop.admin.all("audit", type="forecast.reminded")) == 1

    age(shop, change, 48)

    assert change.approve(shop.owner, 409)["code"] == "approval_expired"
    attend(shop, change)
    assert change.read()["status"] == "stopped"
    assert (change.statuses()["dev-net"], shop.memory.objects) == ("cancelled", set())


def test_an_approval_expires_by_each_members_own_rules(shop):
    ids = shop.built()
    shop.require(ids["dev-db"], expires_after_hours=1)
    change = shop.forecast(shop.entries(size="large"))
    shop.memory.hold_jobs = True
    change.approve(shop.owner)

    age(shop, change, 2)
    shop.memory.finish_jobs()

    assert change.statuses()["dev-net"] == "done"
    assert change.beyond("dev-db") == "The approval of its forecast has expired."


def test_a_held_member_does_not_wait_for_ever(shop):
    ids = shop.built()
    shop.require(ids["dev-db"], approvers=2)
    change = shop.forecast(shop.entries(size="large"))
    change.approve(shop.owner)

    age(shop, change, 100)
    attend(shop, change)

    assert change.read()["status"] == "stopped"
    assert (change.statuses()["dev-db"], change.statuses()["dev-app"]) == ("cancelled", "blocked")


def test_after_a_failed_apply_a_resume_asks_again_for_what_is_no_longer_as_forecast(shop):
    change = shop.forecast()
    shop.memory.fail_applies = True
    change.approve(shop.owner)
    change.rest("stopped")
    shop.memory.fail_applies = False

    shop.developer.post(f"{change.path}/resume", {})

    assert f"{toy.DISK} would be replaced, and was forecast to be created" in change.beyond("dev-net")


def test_an_approver_gets_one_mail_whose_link_approves_the_whole(shop):
    change = shop.forecast()

    [sent] = [each for each in shop.memory.mail.sent if "owner@example.com" in str(each["Destination"])]
    sent_in_all = len(shop.memory.mail.sent)
    text = sent["Content"]["Simple"]["Body"]["Text"]["Data"]
    assert "developer wants to apply a file of 4 resources" in text and "service/dev-app" in text
    key = re.search(r"key=(\S+)", text)[1]
    visit = links.look(shop.memory.services, key)
    assert (visit.verdict, visit.changes[0].address) == ("open", f"network/dev-net: {toy.SETTINGS}")
    assert links.use(shop.memory.services, key, "approve", None).verdict == "approved"
    attend(shop, change)
    change.rest("done")
    assert change.run("dev-db")["decisions"][0]["channel"] == "mail"
    assert (len(shop.memory.mail.sent), links.look(shop.memory.services, key).verdict) == (
        sent_in_all,
        "used",
    )


def test_a_cascades_approval_does_not_reach_a_member_that_was_not_forecast_to_change(shop):
    ids = shop.built()
    shop.developer.edit(ids["dev-net"], variables={"upstream": "other"})
    change = Change(shop.developer, "update", root=ids["dev-net"], forecast=True)
    assert change.members()["dev-app"]["forecast"]["action"] is None
    shop.developer.edit(ids["dev-db"], variables={"size": "huge"})
    shop.owner.finish(shop.developer.start(ids["dev-db"], "update"))

    change.approve(shop.owner)

    assert change.beyond("dev-app") == "No change was forecast."
