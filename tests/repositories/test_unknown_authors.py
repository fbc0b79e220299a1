"""The less obvious ways in which a change could lose its author, and so pass unasked."""

import pytest

from support import toy
from support.git_hosts.connected import FILE, MODULE, configuration, resources

LARGER = resources(size="large")


@pytest.fixture
def trusting(on_github):
    """It is built, and asks for no approval from then on."""
    on_github.built()
    on_github.shop.require(on_github.shop.team, required=False)
    return on_github


def waits_for_a_person(connected):
    merge = connected.merge
    return "approval_pending" in (merge["status"], merge["batch"] and connected.batch.read()["status"])


def reconnect(connected):
    connected.admin.delete("repositories/infra")
    new = {"name": "infra", "url": connected.repository.url, "principal": "git", "path": "estate"}
    connected.admin.post("repositories", new, 201)


def test_behind_a_file_that_cannot_be_read(trusting):
    assert trusting.merged({"estate/a.yaml": b"# caf\xe9 \x00\x81\n"}, "broken")["status"] == "stopped"
    trusting.merged(LARGER, "larger", author="stranger")
    trusting.merged({"estate/a.yaml": None}, "mended")
    assert waits_for_a_person(trusting)


def test_from_before_the_connection(trusting):
    trusting.merged(LARGER, "larger", author="stranger")
    reconnect(trusting)
    merge = trusting.merged({FILE: LARGER[FILE] + "# A note\n"}, "note")
    assert any("before the connection" in author for author in merge["authors"])
    assert waits_for_a_person(trusting)


def test_whoever_applies_the_branch_stands_for_what_was_there_before(trusting):
    reconnect(trusting)
    trusting.admin.post("repositories/infra/apply", None, 202)
    trusting.poll()
    merge = trusting.merged(LARGER, "larger")
    assert (merge["authors"], merge["status"]) == (["developer", "merger"], "done")


def test_in_a_commit_whose_address_no_account_has(connected):
    connected.built()
    connected.shop.require(connected.shop.team, required=False)
    connected.repository.commit("change", {"README.md": "More"}, "publisher")
    number = connected.repository.open("change", "publisher")
    connected.repository.commit("change", LARGER | {MODULE: toy.source("3")}, "nobody")
    connected.poll()
    assert [each["status"] for each in connected.pull(number)["trials"]] == ["needs_allowing"]
    connected.repository.merge(number)
    connected.poll()
    assert waits_for_a_person(connected)
    assert "mail address without an account" in connected.comment(number)


def test_an_owner_sees_what_an_entry_sets_whose_scope_the_same_merge_makes(on_github):
    on_github.make_git_an_owner()
    grant = {"principal": "developer", "role": "owner", "scope": "/retail/dev"}
    settings = {"scope": "/retail/dev", "approval": {"required": False}}
    merge = on_github.merged(resources() | configuration(grants=[grant], settings=[settings]))
    shown = {name: change["after"] for each in merge["unplanned"] for name, change in each["values"].items()}
    assert shown == {"approval": {"required": False}, "principal": "developer", "role": "owner"}


def test_a_narrow_token_neither_allows_code_nor_applies_the_branch(on_github):
    number = on_github.propose({MODULE: toy.source("2")})
    narrow = on_github.admin.narrowed(role="admin")
    narrow.post(f"repositories/infra/pull-requests/{number}/allow", {"commit": on_github.commit}, 403)
    narrow.post("repositories/infra/apply", None, 403)
