"""What a merge applies, and who must approve it."""

import pytest

from support import toy
from support.forecasts import entry
from support.git_hosts.connected import FILE, configuration, resources

GRANT = configuration(grants=[{"principal": "developer", "role": "admin", "scope": "/retail"}])


def test_a_merge_and_one_approval_build_it(connected):
    number = connected.propose(resources(), title="Add the dev environment")
    merged = connected.repository.merge(number)
    connected.poll()
    assert connected.merge["authors"] == ["developer", "merger"]
    assert "waiting for approval" in connected.comment(number) and connected.status(merged)[0] == "pending"
    batch = connected.batch
    assert batch.read()["reason"] == f"Pull request {number}: Add the dev environment"
    assert batch.approve(connected.merger, 403)["code"] == "self_approval"

    batch.approve(connected.owner)
    assert connected.resource("dev-app")["state"] == "provisioned"
    assert batch.run("dev-app")["requesters"] == ["developer", "git", "merger"]
    assert "Merged and applied." in connected.comment(number) and connected.status(merged)[0] == "success"
    events = len(connected.admin.all("audit"))
    connected.poll()
    assert len(connected.admin.all("audit")) == events and not connected.pull(number)["is_open"]


@pytest.mark.parametrize("style", ["squash", "rebase"])
def test_each_style_of_merge_has_its_authors(connected, style):
    connected.repository.commit("change", resources(), message="Begin")
    connected.repository.commit("change", resources(size="large"), "publisher", "Go on")
    connected.push({"README.md": "The branch moves on"})
    connected.repository.merge(connected.repository.open("change"), style=style)
    connected.poll()
    assert connected.merge["authors"] == ["developer", "merger", "publisher"]


def test_a_known_authors_merge_passes_where_approval_is_off_and_nobody_elses_does(connected):
    connected.shop.require(connected.shop.team, required=False)
    assert connected.merged(resources())["status"] == "done"

    connected.merged(resources(size="large"), "other", author="stranger")
    reason = connected.batch.members()["dev-net"]["forecast"]["approval_reason"]
    assert f"{connected.host.url.removeprefix('http://')}/stranger, whom no principal" in reason
    connected.batch.approve(connected.owner)
    assert connected.merge["status"] == "done"

    connected.push(resources(size="huge"))
    assert connected.batch.read()["status"] == "approval_pending"
    assert (
        "(direct push)" in " ".join(connected.merge["authors"]) and "developer" in connected.merge["authors"]
    )


def test_an_unknown_authors_rejected_change_does_not_pass_with_the_next_merge_or_run(on_github):
    on_github.built()
    on_github.shop.require(on_github.shop.team, required=False)
    on_github.merged(resources(size="large"), "other", author="stranger")
    on_github.batch.reject(on_github.owner)
    assert on_github.merge["status"] == "stopped"
    by_hand = on_github.owner.plan(on_github.resource("dev-net"), "update")
    assert "stranger" in by_hand["approval_reason"]
    on_github.owner.post(f"runs/{by_hand['id']}/cancel")

    on_github.merged(resources(entry("dev-db", "service", "dev-net"), size="large"), "next")
    assert on_github.batch.members()["dev-net"]["forecast"]["approval"] == "waiting"


def test_an_unknown_authors_change_without_a_run_waits_for_an_owner(on_github):
    protected = {FILE: resources()[FILE].replace("name: dev-net", "name: dev-net\n  protected: true")}
    on_github.merged(protected)
    on_github.batch.approve(on_github.owner)
    merge = on_github.merged({FILE: protected[FILE].replace("true", "false")}, "other", author="stranger")
    assert [(each["name"], list(each["values"])) for each in merge["unplanned"]] == [
        ("network/dev-net", ["protected"])
    ]
    assert on_github.resource("dev-net")["protected"]
    on_github.decide(on_github.admin)
    assert not on_github.resource("dev-net")["protected"]


def test_a_disabled_principals_change_counts_as_an_unknown_authors(on_github):
    on_github.built()
    on_github.shop.require(on_github.shop.team, required=False)
    on_github.admin.patch("principals/developer", {"disabled": True})
    on_github.merged(resources(size="large"))
    assert on_github.batch.read()["status"] == "approval_pending"


def test_whoever_merged_an_inherited_value_cannot_approve_the_runs_that_apply_it_later(on_github):
    on_github.built()
    outside = on_github.developer.create("network", on_github.resource("dev"))
    on_github.owner.approve(on_github.developer.plan(outside))
    tags = "name: dev\n  dependency_tags: [{name: Team, value: shop, inherited_by_children: true}]\n"
    on_github.merged({FILE: resources()[FILE].replace("name: dev\n", tags)})
    run = on_github.developer.plan(outside, "update")
    assert on_github.merger.approve(run, 403)["code"] == "self_approval"


def test_changes_without_a_plan_wait_for_another_owner_of_the_organization(connected):
    connected.make_git_an_owner()
    connected.admin.post("grants", {"principal": "merger", "role": "owner", "scope": "organization"})
    merge = connected.merged(GRANT | resources())
    assert merge["status"] == "approval_pending" and merge["batch"] is None
    assert "wait for an owner" in connected.comment(connected.number)
    assert connected.role_of("developer") == "create" and connected.resource("dev") is None
    assert [
        each["Destination"]["ToAddresses"] for each in connected.memory.mail.sent if "merge" in str(each)
    ] == [["admin@localhost"]]

    assert connected.decide(connected.merger, status=403)["code"] == "self_approval"
    connected.decide(connected.developer, status=403)
    connected.decide(connected.admin.narrowed(role="admin"), status=403)
    path = f"repositories/infra/merges/{merge['id']}/approve"
    assert connected.admin.post(path, {"digest": "other"}, 409)["code"] == "plan_mismatch"
    connected.decide(connected.admin)
    assert connected.role_of("developer") == "admin"
    connected.batch.approve(connected.owner)
    assert connected.merge["status"] == "done"


def test_an_approval_does_not_cover_what_has_come_to_differ_since(on_github):
    on_github.make_git_an_owner()
    both = [{"principal": name, "role": "owner", "scope": "/retail"} for name in ("developer", "owner")]
    assert len(on_github.merged(configuration(grants=both))["unplanned"]) == 1
    on_github.admin.post("grants", {"principal": "owner", "role": "read", "scope": "/retail"})
    on_github.decide(on_github.admin)
    assert (on_github.merge["status"], len(on_github.merge["unplanned"])) == ("approval_pending", 2)
    assert on_github.role_of("developer") == "create"


def test_a_rejected_merge_saves_nothing_and_its_authors_stay_on_the_next(on_github):
    on_github.make_git_an_owner()
    on_github.merged(GRANT | resources())
    on_github.decide(on_github.admin, "reject")
    assert on_github.status()[0] == "failure" and on_github.resource("dev") is None
    later = on_github.merged(resources(size="large"), "next", author="publisher", by="publisher")
    assert (later["status"], later["authors"]) == ("approval_pending", ["developer", "merger", "publisher"])


def test_a_connection_stays_within_its_principals_roles_whoever_approves(on_github):
    merge = on_github.merged(configuration(principals=[{"name": "intruder"}]) | resources())
    assert merge["status"] == "stopped" and "need the role admin" in merge["error"]
    assert on_github.resource("dev") is None


def test_a_merge_makes_a_template_a_policy_and_the_resources_that_need_them(connected):
    connected.make_git_an_owner()
    version = {"version": "1", "source": {"folder": "../modules/network"}}
    files = configuration(
        templates=[{"name": "cache", "parents": ["network"], "versions": [version]}],
        policies=[
            {"name": "routine", "scope": "/retail/dev", "rego_file": "routine.rego", "auto_approve": True}
        ],
        grants=[{"principal": "publisher", "role": "read", "scope": "/retail/dev/dev-net"}],
    )
    connected.merged(
        files | {"estate/routine.rego": toy.APPROVE_ROUTINE} | resources(entry("c", "cache", "dev-net"))
    )
    assert len(connected.merge["unplanned"]) == 2
    connected.decide(connected.admin)
    assert connected.merge["status"] == "done", connected.merge
    assert connected.batch.run("c")["plan"]["policies"][0]["outcome"] == "auto_approve"
    assert connected.publisher.read(connected.resource("dev-net"))["state"] == "provisioned"

    changed = connected.merged({"estate/routine.rego": toy.KEEP_PRODUCTION}, "rego")
    assert [each["name"] for each in changed["unplanned"]] == ["policy routine"]


def test_a_later_merge_takes_the_place_of_one_that_waits_and_keeps_its_authors(on_github):
    first = on_github.merged(resources())
    number, waiting = on_github.number, on_github.batch
    files = resources(entry("dev-db", "network", "dev"))
    on_github.merged(files, "next", author="publisher", by="publisher")
    assert waiting.read()["status"] == "cancelled"
    assert on_github.status(first["commit"]) == ("success", "Left to a later merge.")
    members = on_github.batch.members(on_github.merger)
    assert {name for name, each in members.items() if each["forecast"]["may_approve"]} <= {"dev-db"}
    on_github.batch.approve(on_github.owner)
    assert "Merged and applied." in on_github.comment(number)


def test_a_later_merge_lets_an_apply_finish(on_github):
    on_github.merged(resources())
    earlier = on_github.batch
    on_github.memory.hold_jobs = True
    earlier.approve(on_github.owner)
    assert on_github.merged(resources(size="large"), "next")["status"] == "checking"
    on_github.memory.hold_jobs = False
    on_github.poll()
    assert earlier.read()["status"] == "done" and on_github.batch.read()["status"] == "approval_pending"


def test_a_merge_follows_its_batch_through_a_failure_and_a_resume(on_github):
    on_github.merged(resources())
    on_github.memory.fail_applies = True
    on_github.batch.approve(on_github.owner)
    assert on_github.merge["status"] == "stopped" and on_github.status()[0] == "failure"
    on_github.memory.fail_applies = False
    on_github.admin.post(f"{on_github.batch.path}/resume")
    while waiting := on_github.owner.all("runs"):
        on_github.owner.approve(waiting[0])
    assert on_github.merge["status"] == "done" and on_github.status()[0] == "success"


def test_other_files_start_nothing_and_an_admin_can_apply_the_branch_as_it_is(on_github):
    on_github.built()
    on_github.push({"README.md": "Better"})
    assert len(on_github.admin.all("repositories/infra/merges")) == 1
    on_github.admin.post("repositories/infra/apply", status=202)
    assert (on_github.merge["authors"], on_github.merge["status"]) == (["admin"], "done")


def test_a_rewritten_branch_is_applied_as_a_direct_push(on_github):
    on_github.built()
    on_github.merged(resources(size="large"))
    on_github.batch.approve(on_github.owner)
    on_github.repository.rewind()
    on_github.poll()
    assert "(direct push)" in on_github.merge["authors"][0]
    assert on_github.batch.read()["forecast"]["summary"]["replace"] == 1


def test_a_host_that_marks_a_merge_late_does_not_make_it_a_direct_push(on_github):
    on_github.host.failures.append((r"/commits/\w+/pulls", (200, {}, [])))
    assert on_github.merged(resources())["authors"] == ["developer", "merger"]
