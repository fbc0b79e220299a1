"""Webhooks, and what a host can answer besides what was asked for."""

import hmac
import json
from datetime import timedelta

import pytest

from groundplan.domain.base.ids import now
from groundplan.domain.repositories.repository import Sync
from groundplan.services.repositories import reports
from support import toy
from support.api import fields
from support.forecasts import entry
from support.git_hosts.connected import MODULE, post_to_portal, resources
from support.platform import eventually
from support.receiver import Receiver


@pytest.fixture
def webhooks(connected):
    with Receiver() as receiver:
        connected.repository.send_webhooks_to(receiver.url, connected.webhook_secret)
        yield receiver


def relay(connected, *calls):
    for call in calls:
        assert post_to_portal("/git/host/webhook", call.headers, call.body) == 202
    connected.memory.settle()
    connected.memory.finish_jobs()


def arrived(webhooks, is_wanted):
    return eventually(
        lambda: next((each for each in webhooks.calls if is_wanted(each.event)), None), "a webhook"
    )


def test_a_webhook_is_answered_before_any_work_and_has_one_effect_however_often_or_late(connected, webhooks):
    connected.repository.commit("change", resources())
    number = connected.repository.open("change")
    opened = arrived(webhooks, lambda payload: payload.get("action") == "opened")
    assert post_to_portal("/git/host/webhook", opened.headers, opened.body) == 202
    assert not connected.repository.comments(number)
    relay(connected, opened, opened)
    assert "4 to add" in connected.comment(number) and len(connected.admin.all("batches")) == 1

    connected.repository.merge(number)
    closed = arrived(webhooks, lambda payload: payload.get("action") == "closed")
    relay(connected, closed, opened, *webhooks.calls, closed)
    assert (
        len(connected.admin.all("repositories/infra/merges")) == 1
        and len(connected.admin.all("batches")) == 2
    )
    assert connected.admin.get("repositories/infra")["webhook_at"]

    connected.repository.tag("v2.0.0")
    tagged = arrived(webhooks, lambda payload: payload.get("ref") == "refs/tags/v2.0.0")
    relay(connected, tagged, tagged)
    assert connected.admin.get("templates/network/versions/v2.0.0")["status"] == "ready"


def test_a_webhook_without_its_signature_is_refused(connected, webhooks):
    connected.repository.commit("change", resources())
    call = arrived(webhooks, lambda payload: "ref" in payload)
    unsigned = {name: value for name, value in call.headers.items() if "signature" not in name}
    for name, headers, body in (
        ("host", call.headers, call.body + b" "),
        ("host", unsigned, call.body),
        ("host", dict.fromkeys(call.headers, "é"), call.body),
        ("absent", call.headers, call.body),
    ):
        assert post_to_portal(f"/git/{name}/webhook", headers, body) == 401
    connected.admin.patch("git-hosts/host", {"webhook_secret": "another-secret-of-some-length"})
    assert post_to_portal("/git/host/webhook", call.headers, call.body) == 401
    assert not connected.memory.queue.due


@pytest.mark.parametrize(
    "body", [b"", b"[]", b'{"zen": "ping"}', b'{"repository": {"full_name": "a/b"}}', b"\xff"]
)
def test_a_signed_webhook_about_nothing_known_is_accepted_and_ignored(on_github, body):
    signature = hmac.new(on_github.webhook_secret.encode(), body, "sha256").hexdigest()
    assert post_to_portal("/git/host/webhook", {"x-hub-signature-256": f"sha256={signature}"}, body) == 202
    assert not on_github.memory.queue.due


def test_polling_finds_the_tags_for_which_no_webhook_is_sent(on_github):
    on_github.repository.tag(*(f"a{n}" for n in range(100)), "v2.0.0", "v2.1.0")
    on_github.poll()
    assert {each["version"] for each in on_github.admin.all("templates/network/versions")} == {
        "1",
        "v2.0.0",
        "v2.1.0",
    }


def test_a_second_page_of_pull_requests_and_of_comments_is_read(on_github):
    repository = on_github.repository
    repository.commit("change", resources())
    oldest = repository.open("change")
    repository.commit("other", {"README.md": "Better"})
    for _ in range(100):
        repository.open("other", is_fork=True)
        repository.comment(oldest, "Looks good", "merger")
    on_github.host.failures.append((r"POST .*/comments", (502, {}, b"<html>Bad gateway")))
    on_github.poll()
    assert sum("4 to add" in each for each in repository.comments(oldest).values()) == 1
    assert len(repository.comments(oldest)) == 101


def test_a_comment_fits_the_hosts_limit_and_keeps_its_destruction(on_github):
    on_github.built()
    many = [
        entry(f"s{n}", "service", "dev-net", variables={"size": "`" * 900, "region": "𝄞" * 900})
        for n in range(40)
    ]
    comment = on_github.comment(on_github.propose(resources(*many, size="large")))
    assert 50_000 < len(comment.encode()) < 65_535 and "and more, which Groundplan shows" in comment
    assert "terraform_data.disk is replaced" in comment[:600] and comment.endswith("pull-requests/2)")


@pytest.mark.parametrize(
    "reply",
    [
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "99999999999"}, {}),
        (429, {"retry-after": "120"}, {}),
        (403, {}, {"message": "You have exceeded a secondary rate limit."}),
    ],
)
def test_nothing_is_asked_of_a_host_until_its_rate_limit_has_passed(on_github, reply):
    on_github.repository.commit("change", resources())
    number = on_github.repository.open("change")
    on_github.host.failures.append((r"POST .*/statuses/", reply))
    on_github.poll("rate limit")
    on_github.host.requests.clear()
    on_github.admin.post("repositories/infra/sync", status=202)
    on_github.poll("rate limit")
    assert on_github.host.requests == []

    store = on_github.memory.services.store
    sync = store.must(Sync, "infra")
    assert timedelta(seconds=30) < sync.paused_until - now() <= timedelta(hours=1)
    sync.paused_until = now()
    store.save(sync)
    on_github.poll()
    assert "4 to add" in on_github.comment(number) and len(on_github.admin.all("batches")) == 1


def test_whichever_request_fails_the_next_sync_ends_in_the_same_place(on_github):
    host = on_github.host
    files = resources() | {MODULE: toy.source("2")}
    host.requests.clear()
    on_github.propose(files, "probe", author="publisher")
    on_github.repository.close(1)
    kinds = {each.split("/")[4] for each in host.requests if each.count("/") > 3} - {"tags", "installation"}
    assert len(kinds) >= 7
    for round, kind in enumerate(sorted(kinds)):
        on_github.commit = on_github.repository.commit(f"b{round}", files | {"n": kind}, "publisher")
        number = on_github.repository.open(f"b{round}", "publisher")
        host.failures += [(f"/{kind}", (500, {}, b""))] * 2
        for _ in range(2):
            on_github.memory.sweep()
        on_github.poll()
        assert (
            not host.failures
            and "4 to add" in on_github.comment(number)
            and on_github.status()[0] == "success"
        )
        on_github.repository.close(number)
    assert len(on_github.admin.all("batches")) == 1 + len(kinds)


def test_a_sync_that_dies_after_posting_its_comment_posts_no_second_one(on_github, monkeypatch):
    post = reports._post_comment

    def die(*arguments):
        post(*arguments)
        raise SystemExit

    on_github.repository.commit("change", resources())
    number = on_github.repository.open("change")
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(reports, "_post_comment", die)
        on_github.memory.sweep()
    on_github.poll()
    assert "4 to add" in on_github.comment(number)


def test_a_pull_request_that_takes_no_comment_holds_up_no_other(on_github):
    for branch in ("first", "second"):
        on_github.repository.commit(branch, resources() | {"n": branch})
        on_github.repository.open(branch)
    on_github.host.failures += [("POST .*/issues/2/comments", (403, {}, {"message": "Locked"}))] * 50
    on_github.poll("lack a permission")
    assert "4 to add" in on_github.comment(1)
    assert len(on_github.admin.all("audit", type="repository.sync_failed")) == 1


def test_a_token_is_used_for_its_hour_and_replaced_if_it_is_revoked(on_github):
    on_github.propose(resources())
    assert len(on_github.host.tokens) == 1
    on_github.host.tokens.clear()
    on_github.poll()
    [grant] = on_github.host.tokens.values()
    assert grant["repositories"] == [on_github.repository.full_name.partition("/")[2]]


def test_credentials_are_tried_and_never_shown(connected):
    admin, host = connected.admin, connected.host
    name, secret = list(host.credentials.items())[-1]
    wrong = {"token": "wrong"} if name == "token" else {"app_id": "1"}
    refusal = admin.patch("git-hosts/host", {"credentials": wrong}, 422)
    assert "does not accept the credentials" in refusal["detail"]
    assert fields(admin.patch("git-hosts/host", {"credentials": {name: " "}}, 422)) == [f"credentials.{name}"]
    admin.patch("git-hosts/host", {"credentials": {name: secret.replace("\n", "\r\n") + "\n"}})
    connected.propose(resources())
    for path in ("git-hosts", "git-hosts/host", "repositories", "audit", "dump"):
        admin.get(path)
    everything = json.dumps([str(each) for each in (*admin.replies, *connected.memory.table.items())])
    assert secret.splitlines()[len(secret.splitlines()) // 2] not in everything


@pytest.mark.parametrize(
    ("change", "field", "said"),
    [
        ({"url": "https://elsewhere.example/a/b"}, "url", "No git host"),
        ({"url": "{host}/a/../b"}, "url", "No git host"),
        ({"url": "{host}/example/absent"}, "url", "not installed"),
        ({"branch": "absent"}, "branch", "does not exist"),
        ({"branch": "../x"}, "branch", "name of a branch"),
        ({"principal": "developer"}, "principal", "no service principal"),
        ({"path": "../up"}, "path", "inside the repository"),
        ({"path": None}, "path", "or `modules`"),
        ({"path": "./estate/"}, "path", "Another connection"),
        ({"modules": [{"template": "netwrk"}]}, "modules[0].template", "Did you mean"),
        ({"modules": [{"template": "service"}]}, "modules[0].template", "may not publish"),
        ({"modules": [{"template": "network"}]}, "modules", "Another connection"),
    ],
)
def test_a_connection_that_cannot_work_is_refused_with_its_cause(on_github, change, field, said):
    new = {
        "name": "other",
        "url": on_github.repository.url + ".git",
        "principal": "git",
        "path": "other",
    } | change
    reply = on_github.admin.send(
        "POST", "repositories", new | {"url": new["url"].format(host=on_github.host.url)}
    )
    assert reply.status_code in (409, 422) and fields(reply.json()) == [field] and said in reply.text


def test_two_connections_of_one_repository_each_have_their_comment(on_github):
    new = {"name": "other", "url": on_github.repository.url}
    on_github.admin.post("repositories", new | {"principal": "git", "path": "qa.yaml"}, 201)
    number = on_github.propose(
        resources() | {"qa.yaml": "- {name: qa, template: environment, parents: [/retail]}"}
    )
    assert len(on_github.repository.comments(number)) == 2


def test_disconnecting_ends_its_watches_and_its_waiting_merge_and_leaves_the_rest(on_github):
    admin = on_github.admin
    on_github.built()
    assert admin.get("templates/network")["watch"]["tags"] == "v*"
    dumped = admin.all("dump")
    assert not any("watch" in each["fields"] for each in dumped) and "repository infra" in str(dumped)
    on_github.push({"estate/more.yaml": "resources: [{name: qa, template: environment, parents: [/retail]}]"})
    assert on_github.merge["status"] == "approval_pending"
    assert admin.delete("git-hosts/host", 409)["code"] == "in_use"

    admin.delete("repositories/infra")
    assert admin.get("templates/network")["watch"] is None and on_github.resource("dev-app")
    assert admin.all("audit", type="merge.ended")[-1]["changes"]["status"]["after"] == "superseded"
    on_github.host.requests.clear()
    on_github.memory.sweep()
    assert on_github.host.requests == []
    admin.delete("git-hosts/host")


def test_a_connection_rests_while_its_principal_is_disabled(on_github):
    on_github.admin.patch("principals/git", {"disabled": True})
    on_github.repository.commit("change", resources())
    number = on_github.repository.open("change")
    on_github.poll("is disabled")
    assert not on_github.repository.comments(number)
    on_github.admin.patch("principals/git", {"disabled": False})
    on_github.poll()
    assert "4 to add" in on_github.comment(number)
