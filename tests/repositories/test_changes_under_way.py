"""What happens to pull requests and merges when something else changes while they are under way."""

import yaml

from groundplan.services.repositories import arrivals
from support import toy
from support.git_hosts.connected import MODULE, configuration, resources

GRANT = configuration(grants=[{"principal": "developer", "role": "admin", "scope": "/retail"}])


def test_a_merge_saves_the_entries_that_were_approved_although_the_path_has_changed(on_github):
    on_github.make_git_an_owner()
    harmless = {"principal": "publisher", "role": "read", "scope": "/retail/dev/dev-net"}
    other = {"grants": [{"principal": "developer", "role": "owner", "scope": "organization"}]}
    on_github.merged(resources() | configuration(grants=[harmless]) | {"other/a.yaml": yaml.safe_dump(other)})
    on_github.decide(on_github.admin)
    on_github.admin.patch("repositories/infra", {"path": "other"})
    on_github.batch.approve(on_github.owner)

    def holders(scope):
        return [each["principal"] for each in on_github.admin.all("grants", scope=scope)]

    assert "developer" not in holders("organization")
    assert "publisher" in holders("/retail/dev/dev-net")


def test_a_new_principal_forecasts_open_pull_requests_again(on_github):
    on_github.built()
    on_github.memory.hold_jobs = True
    number = on_github.propose(resources(size="large"))
    admin = on_github.admin
    admin.person("admin", on_github.shop.team, name="robot", kind="service")
    admin.post("grants", {"principal": "robot", "role": "write", "scope": "template:network"})
    admin.patch("repositories/infra", {"principal": "robot"})
    on_github.memory.hold_jobs = False
    on_github.poll()
    assert "Destroys" in on_github.comment(number)


def test_a_forecast_says_that_it_includes_a_waiting_merge_and_is_renewed_after_it(on_github):
    on_github.built()
    on_github.merged(resources(size="large"), "larger")
    number = on_github.propose(configuration(templates=[{"name": "notes", "abstract": True}]), "notes")
    assert "includes an earlier merge" in on_github.comment(number)
    assert "Destroys" in on_github.comment(number)
    on_github.batch.approve(on_github.owner)
    on_github.poll()
    assert "earlier merge" not in on_github.comment(number)
    assert "Destroys" not in on_github.comment(number)


def test_a_merge_whose_batch_has_just_ended_is_done_and_not_taken_over(on_github, monkeypatch):
    on_github.make_git_an_owner()
    first = on_github.merged(resources(), "first")
    number = on_github.number
    with monkeypatch.context() as patch:
        patch.setattr("groundplan.services.repositories.sync.run", lambda *_: None)
        on_github.batch.approve(on_github.owner)
        assert on_github.merge["status"] == "running"
    on_github.merged(GRANT, "grant")
    on_github.decide(on_github.admin, "reject")
    assert on_github.admin.get(f"repositories/infra/merges/{first['id']}")["status"] == "done"
    assert "Merged and applied" in on_github.comment(number)


def test_a_rejected_pull_request_keeps_its_outcome_after_its_revert(on_github):
    on_github.built()
    on_github.make_git_an_owner()
    on_github.merged(GRANT, "grant")
    number = on_github.number
    on_github.decide(on_github.admin, "reject")
    revert = on_github.merged({"estate/platform.yaml": None}, "revert")
    assert revert["status"] == "done"
    assert "an owner has rejected it" in on_github.comment(number)
    assert revert["commit"][:10] in on_github.comment(number)


def test_a_merge_before_the_forecast_ends_closes_the_status_of_its_commit(on_github):
    on_github.memory.hold_jobs = True
    number = on_github.propose(resources())
    assert on_github.status()[0] == "pending"
    on_github.repository.merge(number)
    on_github.poll()
    assert on_github.status() == ("success", "It was merged before its forecast was complete.")


def test_disconnecting_cancels_the_batch_that_waits_and_says_so(on_github):
    on_github.merged(resources())
    batch = on_github.batch
    on_github.admin.delete("repositories/infra")
    on_github.memory.finish_jobs()
    assert batch.read()["status"] == "cancelled"
    assert "disconnected" in on_github.comment(on_github.number)


def test_a_sync_that_is_overtaken_by_a_disconnect_ends_quietly(on_github, monkeypatch):
    notice = arrivals.notice

    def after_a_disconnect(connection, head):
        headers = {"authorization": f"Bearer {on_github.admin.token}"}
        assert on_github.memory.invoke_api("DELETE", "/v1/repositories/infra", headers)["statusCode"] < 300
        notice(connection, head)

    monkeypatch.setattr(arrivals, "notice", after_a_disconnect)
    on_github.memory.sweep()
    assert not on_github.admin.all("repositories") and not on_github.memory.errors


def test_closing_deletes_the_trial_version(on_github):
    number = on_github.propose({MODULE: toy.source("2")}, author="publisher")
    assert len(on_github.admin.all("templates/network/versions")) == 2
    on_github.repository.close(number)
    on_github.poll()
    assert len(on_github.admin.all("templates/network/versions")) == 1


def test_the_module_of_a_deleted_template_fails_the_status(on_github):
    for name in ("service", "network"):
        on_github.admin.delete(f"templates/{name}/versions/1")
        on_github.admin.delete(f"templates/{name}")
    number = on_github.propose({MODULE: toy.source("2")}, author="publisher")
    assert on_github.status()[0] == "failure"
    assert "no longer exists" in on_github.comment(number)


def test_a_refused_comment_does_not_repeat_the_status(on_github):
    on_github.host.failures += [(r"POST .*/comments", (403, {}, {"message": "locked"}))] * 50
    commit = on_github.repository.commit("change", resources())
    on_github.repository.open("change")
    for _ in range(3):
        on_github.poll("403")
    assert [state for state, _ in on_github.repository.statuses(commit)] == ["pending", "success"]
