"""Pull requests that change resource files or modules. Only polling finds them here."""

import re

import pytest

from support import toy
from support.forecasts import entry
from support.git_hosts.connected import FILE, MODULE, Connected, configuration, resources

READ_ONLY = {
    "region": "us-east-1",
    "role_arn": "arn:aws:iam::111111111111:role/apply",
    "read_only_role_arn": "arn:aws:iam::111111111111:role/plan",
}


def test_a_pull_request_gets_its_forecast_and_a_push_updates_the_same_comment(connected):
    number = connected.propose(resources())
    [(id, first)] = connected.repository.comments(number).items()
    assert "### Forecast: 4 to add" in first and "@@ /retail/dev/dev-net @@" in first
    assert f"({connected.memory.url}/repositories/infra/pull-requests/{number})" in first
    assert connected.repository.statuses(connected.commit) == [
        ("pending", "Being forecast."),
        ("success", "Forecast: 4 to add, 4 outputs to change."),
    ]

    pushed = connected.repository.commit("change", resources(entry("dev-db", "service", "dev-net")))
    connected.poll()
    assert list(connected.repository.comments(number)) == [id]
    assert "6 to add" in connected.comment(number) and pushed[:10] in connected.comment(number)
    assert connected.resource("dev") is None


def test_a_push_cancels_the_older_forecast_and_so_does_closing(connected):
    connected.memory.hold_jobs = True
    number = connected.propose(resources())
    older = connected.pull(number)["batch"]
    connected.repository.commit("change", resources(size="large"))
    connected.poll()
    newer = connected.pull(number)["batch"]
    assert [connected.admin.get(f"batches/{id}")["status"] for id in (older, newer)] == [
        "cancelled",
        "running",
    ]

    connected.repository.close(number)
    connected.poll()
    assert connected.admin.get(f"batches/{newer}")["status"] == "cancelled"
    assert "closed before" in connected.comment(number) and not connected.pull(number)["is_open"]


def test_destruction_comes_first_and_no_secret_is_shown(connected):
    connected.built(password="first-hunter2")
    comment = connected.comment(connected.propose(resources(size="large", password="second-hunter2")))
    assert re.findall(r"^\*\*(.*)\*\*", comment, re.M)[0] == "Destroys"
    assert "- /retail/dev/dev-net: terraform_data.disk is replaced" in comment
    assert "hunter2" not in comment


def test_a_fork_runs_nothing(connected):
    number, commit = connected.repository.open_from_fork(resources() | {MODULE: toy.source("2")})
    connected.poll()
    assert_nothing_ran(connected, number, commit)


@pytest.mark.long
def test_a_readers_pull_request_without_a_branch_runs_nothing(shop, gitea, tmp_path):
    connected = Connected(shop, gitea, tmp_path / "clone")
    number, commit = connected.repository.open_without_branch(resources())
    connected.poll()
    assert_nothing_ran(connected, number, commit)


def assert_nothing_ran(connected, number, commit):
    assert "fork" in connected.status(commit)[1] and not connected.repository.comments(number)
    path = f"repositories/infra/pull-requests/{number}"
    for action, body in (("allow", {"commit": commit}), ("retry", None)):
        assert "fork" in connected.admin.post(f"{path}/{action}", body, 409)["detail"]
    assert connected.admin.all("batches") == []
    assert [each["version"] for each in connected.admin.all("templates/network/versions")] == ["1"]


def test_one_that_changes_other_files_passes_without_a_comment(connected):
    connected.built()
    number = connected.propose({"README.md": "Better", "estate/notes.txt": "Not YAML"})
    assert connected.status() == ("success", "It changes nothing that Groundplan manages.")
    assert not connected.repository.comments(number)


def test_a_public_repository_gets_only_counts_unless_its_connection_says_otherwise(connected):
    number = connected.propose(resources(size="confidential"))
    assert "confidential" in connected.comment(number)
    connected.repository.make_public()
    connected.poll()
    comment = connected.comment(number)
    assert "4 to add" in comment and "See it in Groundplan" in comment
    assert not re.search("confidential|dev-net|terraform_data|```", comment)

    connected.admin.patch("repositories/infra", {"details_in_public": True})
    assert "confidential" in connected.comment(number)


def test_users_text_stays_text_and_mentions_nobody(connected):
    text = "``` @merger </pre><img src=x> [link](http://example.com) #1\n```\n@merger \u202e"
    files = resources(entry("@merger", "service", "dev-net", variables={"size": text}))
    number = connected.propose(files, branch="`@merger`", title=text)
    faulty = connected.propose({FILE: f"resources:\n- {{name: x, template: {text!r}}}\n"}, branch="faulty")
    for comment in map(connected.comment, (number, faulty)):
        html = connected.repository.html_of(comment)
        outside_code = re.sub(r"<code.*?</code>", "", html, flags=re.S)
        assert "@merger" in html and "merger" not in outside_code
        assert "<img" not in html and html.count("<a href") == 1 and "\u202e" not in html


def test_a_branch_that_is_behind_does_not_seem_to_undo_later_merges(connected):
    connected.built()
    connected.repository.commit("behind", resources(entry("dev-db", "service", "dev-net")))
    connected.merged(resources(size="large"), "later")
    connected.batch.approve(connected.owner)
    number = connected.repository.open("behind")
    connected.poll()
    assert "### Forecast: 2 to add, 2 outputs to change." in connected.comment(number)


def test_a_comment_is_found_again_or_made_anew_and_nobody_elses_is_taken(connected):
    number = connected.propose(resources())
    [(id, text)] = connected.repository.comments(number).items()
    connected.repository.delete_comment(id)
    connected.repository.comment(number, text, "stranger")
    connected.repository.commit("change", resources(entry("dev-db", "service", "dev-net")))
    connected.poll()
    forged, own = connected.repository.comments(number).values()
    assert forged == text and "6 to add" in own


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({FILE: "resources:\n- name: a\n  templat: network\n"}, 'Did you mean "template"'),
        ({FILE: b"\x00\x01\x02"}, "is not text"),
        (resources(sise="large"), 'Did you mean "size"'),
        (
            resources(entry("x", "service", "dev-net", secrets_from_env={"password": "HOME"})),
            "no environment",
        ),
        (configuration(policies=[{"name": "p", "rego_file": "../../etc/passwd"}]), "outside the repository"),
        (configuration(policies=[{"name": "p", "rego_file": "/etc/passwd"}]), "outside the repository"),
        (
            configuration(grants=[{"principal": "developer", "role": "owner", "scope": "organization"}]),
            "need the role",
        ),
        (configuration(subscriptions=[{"channel": "webhook", "target": "https://example.com"}]), "by hand"),
        (resources(*(entry(f"s{n}", "service", "dev-net") for n in range(498))), "at most 500"),
    ],
)
def test_a_fault_fails_the_status_and_is_named_in_the_comment(on_github, files, said):
    assert said in on_github.comment(on_github.propose(files))
    assert on_github.status()[0] == "failure"


def test_a_file_saved_on_windows_is_read_like_any_other(on_github):
    text = "\ufeff" + resources()[FILE].replace("\n", "\r\n")
    assert "4 to add" in on_github.comment(
        on_github.propose({"estate/Resources.YML": text.encode("utf-16-le")})
    )


def test_other_entries_are_only_previewed_and_the_resources_that_need_them_wait(on_github):
    on_github.make_git_an_owner()
    files = configuration(
        grants=[{"principal": "developer", "role": "admin", "scope": "/retail"}],
        templates=[
            {
                "name": "cache",
                "parents": ["network"],
                "versions": [{"version": "1", "source": {"folder": "../modules/network"}}],
            }
        ],
    )
    comment = on_github.comment(on_github.propose(files | resources(entry("dev-cache", "cache", "dev-net"))))
    assert on_github.status()[0] == "success" and "4 to add" in comment
    assert "grant to developer on /retail: changed" in comment and "version cache 1: created" in comment
    assert "cache/dev-cache: It can be forecast only once" in comment
    on_github.admin.get("templates/cache", 404)
    assert on_github.role_of("developer") == "create"


def test_a_policys_denial_fails_the_status_and_a_retry_looks_again(on_github):
    on_github.built()
    on_github.admin.post("policies", {"name": "keep", "rego": toy.KEEP_PRODUCTION})
    files = {
        FILE: resources(size="large")[FILE].replace("name: dev-net", "name: dev-net\n  labels: [production]")
    }
    number = on_github.propose(files)
    assert on_github.status()[0] == "failure" and "never replaced" in on_github.comment(number)

    on_github.admin.delete("policies/keep")
    path = f"repositories/infra/pull-requests/{number}/retry"
    on_github.owner.post(path, status=404)
    on_github.developer.post(path)
    assert on_github.status()[0] == "success"


def test_a_publishers_module_is_tried_on_a_sample_and_a_tag_publishes_it(connected):
    networks = [entry(f"net-{n}", "network", "dev") for n in range(6)]
    connected.merged(resources(*networks), "first")
    connected.batch.approve(connected.owner)
    number = connected.propose({MODULE: toy.source("2")}, author="publisher")
    comment, [trial] = connected.comment(number), connected.pull(number)["trials"]
    assert (
        "tried on 5 of 7 provisioned resources" in comment
        and "Dry runs on 5 resources: 5 to change" in comment
    )
    assert connected.status()[0] == "success"
    path = f"templates/network/versions/{trial['version']}"
    assert connected.admin.get(path)["commit"] == connected.commit
    assert "pull request" in connected.admin.patch(path, {"lifecycle": "active"}, 422)["detail"]

    merged = connected.repository.merge(number)
    connected.repository.tag("v2.0.0", "unrelated")
    connected.poll()
    published = connected.admin.get("templates/network/versions/v2.0.0")
    assert (published["status"], published["commit"], published["creator"]) == ("ready", merged, "git")
    assert connected.admin.get("templates/network")["effective_default_version"] == "v2.0.0"


def test_anybody_elses_module_runs_only_if_a_publisher_allows_that_commit(connected):
    connected.built()
    number = connected.propose({MODULE: toy.source("2")})
    path, first = f"repositories/infra/pull-requests/{number}/allow", connected.commit
    assert connected.status() == ("pending", "A publisher must allow this commit before its module runs.")
    assert len(connected.admin.all("templates/network/versions")) == 1
    connected.developer.post(path, {"commit": first}, 403)
    connected.publisher.post(path, {"commit": first})
    assert connected.status()[0] == "success" and "1 to change" in connected.comment(number)

    second = connected.repository.commit("change", {MODULE: toy.source("3")})
    connected.poll()
    assert connected.status(second)[0] == "pending"
    assert len(connected.admin.all("templates/network/versions")) == 1
    assert connected.publisher.post(path, {"commit": first}, 409)["code"] == "plan_outdated"


def test_another_persons_commit_in_a_publishers_pull_request_needs_allowing(connected):
    number = connected.propose({MODULE: toy.source("2")}, author="publisher")
    pushed = connected.repository.commit("change", {MODULE: toy.source("3")}, "stranger")
    connected.poll()
    assert connected.status(pushed)[0] == "pending"
    assert connected.pull(number)["trials"][0]["status"] == "needs_allowing"


def test_a_pull_requests_code_runs_only_with_a_read_only_role(on_github):
    admin = on_github.admin
    writing = {key: READ_ONLY[key] for key in ("region", "role_arn")}
    admin.post("integrations", {"name": "safe", "kind": "aws", "config": READ_ONLY})
    admin.post("integrations", {"name": "unsafe", "kind": "aws", "config": writing})
    admin.post(
        "integrations", {"name": "keys", "kind": "variables", "secrets": {"API_KEY": "hunter2-hunter2"}}
    )
    used = {"a": ["safe"], "b": ["unsafe"], "c": ["safe", "keys"]}
    on_github.merged(
        resources(*(entry(n, "network", "dev", integrations=i) for n, i in used.items())), "first"
    )
    on_github.batch.approve(on_github.owner)

    number = on_github.propose({MODULE: toy.source("2")}, author="publisher")
    [trial] = on_github.pull(number)["trials"]
    assert "2 of 4" in trial["sample"] and "no read-only role: 2" in trial["sample"]
    assert {each["name"] for each in admin.all(f"batches/{trial['batch']}/members")} == {"a", "dev-net"}
    by_hand = admin.start(on_github.resource("b"), "dry_run", 409, version=trial["version"])
    assert by_hand["code"] == "no_read_only_role"

    on_github.memory.hold_jobs = True
    run = admin.start(on_github.resource("a"), "dry_run", version=trial["version"])
    admin.patch("integrations/safe", {"unset": ["read_only_role_arn"]})
    on_github.memory.finish_jobs()
    assert "read-only role" in admin.wait(run, "error")["error"]


def test_who_reads_a_pull_request(on_github):
    number = on_github.propose({FILE: "resources: [{name: x, template: absent}]", MODULE: toy.source("2")})
    assert on_github.pull(number, on_github.developer)["problems"]
    theirs = on_github.pull(number, on_github.publisher)
    assert (theirs["problems"], theirs["allowed_actions"]) == ([], ["allow"])
    on_github.pull(number, on_github.owner, 404)
    on_github.pull(number, on_github.developer.narrowed(scope="/retail"), 404)
    assert on_github.owner.all("repositories/infra/pull-requests") == []


def test_a_removed_resource_and_a_file_in_a_folder_below_get_a_warning(on_github):
    on_github.merged(resources(entry("test", "environment", "/retail")), "first")
    on_github.batch.approve(on_github.owner)
    removing = on_github.propose(resources(), "remove")
    assert "test is no longer in the files" in on_github.comment(removing)
    nested = on_github.propose({"estate/team/more.yaml": "resources: []"}, "nest")
    assert "estate/team/more.yaml is not read" in on_github.comment(nested)
    assert on_github.status() == ("success", "Its files change nothing. 1 warning.")


def test_a_path_that_the_branch_lacks_is_named_until_it_is_there(on_github):
    assert on_github.admin.get("repositories/infra")["missing_paths"] == ["estate"]
    on_github.merged(resources())
    assert on_github.admin.get("repositories/infra")["missing_paths"] == []


@pytest.mark.parametrize(
    ("escape", "state"), [(r"\ud83d\ude80", "success"), (r"\ud800", "failure"), (r"\UFFFFFFFF", "failure")]
)
def test_an_escape_is_read_as_its_character_or_refused(on_github, escape, state):
    text = f'resources:\n- {{name: dev, template: environment, parents: [/retail], description: "{escape}"}}'
    number = on_github.propose({FILE: text})
    assert on_github.status()[0] == state
    assert ("no Unicode character" in on_github.comment(number)) == (state == "failure")
