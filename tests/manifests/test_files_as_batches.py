"""A file of resources on the server, without a forecast."""

import json

import pytest

from groundplan.domain.base import limits
from groundplan.domain.base.deadline import Deadline
from groundplan.services.batches import start
from groundplan.services.batches.files import gather, save
from groundplan.services.manifests import rows
from groundplan.services.resources import create
from support import toy
from support.api import fields
from support.forecasts import Change, entry


def approve_all(shop, change):
    while change.rest()["status"] == "approval_pending":
        for each in shop.owner.all("runs"):
            shop.owner.approve(each)


def test_entries_are_saved_and_run_in_the_order_of_their_parents_and_references(shop):
    change = Change(shop.developer, resources=[*shop.entries(), entry("dev-cache", "service", "dev-net")])
    assert [name for name, each in change.members().items() if each["resource"]] == ["dev", "dev-net"]

    shop.owner.approve(change.run("dev-net"))

    waiting = {name for name, status in change.statuses().items() if status == "approval_pending"}
    assert waiting == {"dev-db", "dev-cache"}
    approve_all(shop, change)
    assert set(change.statuses().values()) == {"done"}
    assert shop.admin.outputs(change.members()["dev-db"]["resource"])["address"] == "small.small.nowhere"


def test_every_fault_is_named_with_its_line_and_nothing_is_saved(shop):
    entries = [
        entry("dev", "environment", shop.team, line=2),
        entry("net", "network", "dev", line=3, variables={"sise": "large"}),
        entry("db", "service", "net", line=4, labels=[""]),
        entry("lost", "servise", "net", line=5),
        entry("good", "network", "dev", line=6),
        entry(
            "app",
            "service",
            "good",
            line=7,
            references={"upstream": {"resource": "good", "output": "adress"}},
        ),
        entry("stray", "network", "nowhere"),
    ]

    refusal = shop.admin.post("batches", {"action": "apply", "resources": entries}, 422)

    assert fields(refusal) == [
        "line 3, variables.sise",
        "line 4, labels[0]",
        "line 5",
        "line 7, references.upstream",
        "resources[6].parents",
    ]
    assert [each["name"] for each in shop.admin.all("resources")] == ["retail"]


def test_two_entries_cannot_take_one_unique_value_or_describe_one_resource(shop):
    ids = shop.built()
    twice = [entry("dev-net", "network", ids["dev"]), entry("dev-net", "network", "/retail/dev")]
    assert (
        "described twice"
        in shop.developer.post("batches", {"action": "apply", "resources": twice}, 422)["detail"]
    )

    shop.admin.version("service", toy.source(), "2", variables={"size": {"unique": True}})
    alike = [entry(name, "service", ids["dev-net"], version="2") for name in "ab"]
    assert fields(shop.developer.post("batches", {"action": "apply", "resources": alike}, 422)) == [
        "resources[1].variables.size"
    ]


def test_a_file_too_long_for_a_request_is_checked_whole_by_its_batch_before_any_of_it_is_saved(
    shop, monkeypatch
):
    monkeypatch.setattr(limits, "FORECAST_MEMBERS", 3)
    # Each step checks only its first few entries, and the next starts without what it had found.
    monkeypatch.setattr(gather, "Deadline", lambda seconds: Deadline(0))
    stages = [each for number in range(10) for each in shop.entries(f"s{number}")]
    faulty = [*stages, entry("last", "service", "s9-net", reads="s9-app", line=99, variables={"sise": 1})]

    change = Change(shop.developer, resources=faulty)

    assert change.read()["counts"] == {"blocked": 40, "refused": 1}
    assert change.members()["last"]["entry"]["line"] == 99
    assert len(shop.admin.all("resources")) == 1
    shop.developer.post(f"{change.path}/resume", {}, 409)
    shop.require(shop.team, required=False)
    assert Change(shop.developer, resources=stages).read()["counts"] == {"done": 40}


def test_a_body_past_the_limit_is_uploaded_and_then_erased(shop):
    entries = [entry(f"e{number}", "environment", shop.team) for number in range(3)]
    upload = shop.developer.post("uploads", {"purpose": "batch"})
    shop.developer.http.put(upload["url"], content=json.dumps({"action": "apply", "resources": entries}))
    shop.owner.post("batches", {"action": "apply", "upload": upload["id"]}, 422)

    assert Change(shop.developer, upload=upload["id"]).read()["counts"] == {"done": 3}

    assert list(shop.memory.services.artifacts.keys("uploads/developer/")) == []
    shop.developer.post("uploads", None, 403)


def test_a_step_that_dies_after_saving_an_entry_neither_loses_nor_repeats_it(shop, monkeypatch):
    shop.require(shop.team, required=False)
    real, killed = save.save, set()

    def dying(platform, batch, member, known):
        real(platform, batch, member, known)
        if member.id not in killed:
            killed.add(member.id)
            raise KeyboardInterrupt

    monkeypatch.setattr(save, "save", dying)
    with pytest.raises(KeyboardInterrupt):
        shop.developer.post("batches", {"action": "apply", "resources": shop.entries()})
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            shop.memory.executions.awake.extend(
                name for name in shop.memory.executions.running if "batch" in name
            )
            shop.memory.settle()
            shop.memory.finish_jobs()
    shop.memory.executions.awake.extend(name for name in shop.memory.executions.running if "batch" in name)
    shop.memory.settle()
    shop.memory.finish_jobs()

    assert shop.developer.all("batches")[0]["counts"] == {"done": 4}
    assert len(shop.admin.all("audit", type="resource.created", actor="developer")) == 4


def test_a_resume_goes_on_with_the_entries_that_were_never_saved(shop):
    shop.require(shop.team, required=False)
    shop.memory.fail_applies = True
    change = Change(shop.developer, resources=shop.entries())
    assert change.statuses() == {"dev": "done", "dev-net": "error", "dev-db": "blocked", "dev-app": "blocked"}
    shop.memory.fail_applies = False

    shop.developer.post(f"{change.path}/resume", {})

    change.rest("done")


def test_the_same_file_sent_twice_shares_its_runs(shop):
    first, second = (Change(shop.developer, resources=shop.entries()) for _ in range(2))

    approve_all(shop, second)

    assert (first.read()["status"], second.read()["status"]) == ("done", "done")
    assert len(shop.admin.all("audit", type="run.applied")) == 3


def test_cancelling_a_file_leaves_alone_the_run_that_it_had_only_taken_up(shop):
    first, second = (Change(shop.developer, resources=shop.entries()) for _ in range(2))

    shop.developer.post(f"{second.path}/cancel")

    assert (second.read()["status"], first.run("dev-net")["status"]) == ("cancelled", "approval_pending")


def test_an_earlier_file_that_still_waits_does_not_undo_a_later_one(shop):
    first = Change(shop.developer, resources=shop.entries())
    corrected = shop.entries()
    corrected[1]["variables"] = {"size": "corrected"}
    second = Change(shop.developer, resources=corrected)

    approve_all(shop, second)

    assert second.read()["status"] == "done"
    assert second.id in first.members()["dev-db"]["reason"]
    assert shop.admin.read(second.members()["dev-db"]["resource"])["variables"] == {"size": "corrected"}


def test_an_entry_does_not_undo_what_was_applied_while_it_waited(shop):
    ids = shop.built()
    change = Change(shop.developer, resources=shop.entries(size="large"))
    other = shop.admin.person("write", shop.team)
    other.edit(ids["dev-db"], variables={"size": "theirs"})
    shop.owner.finish(other.start(ids["dev-db"], "update"))

    shop.owner.approve(change.run("dev-net"))

    assert "has changed since the file was checked" in change.members()["dev-db"]["reason"]
    assert shop.admin.read(ids["dev-db"])["variables"] == {"size": "theirs"}


def test_somebody_elses_draft_refuses_the_file_unless_it_is_taken(shop):
    ids = shop.built()
    shop.admin.edit(ids["dev-db"], variables={"size": "theirs"})
    body = {"action": "apply", "resources": shop.entries()}

    assert "has a draft by admin" in shop.developer.post("batches", body, 422)["detail"]

    assert Change(shop.developer, resources=shop.entries(), take_draft=True).read()["status"] == "done"


def test_without_runs_a_child_of_an_unprovisioned_parent_is_left_for_later(shop):
    change = Change(shop.developer, resources=shop.entries(), run=False)

    assert change.statuses() == {"dev": "done", "dev-net": "done", "dev-db": "blocked", "dev-app": "blocked"}
    assert shop.admin.all("audit", type="run.*") == []


def test_a_preview_goes_page_by_page_and_writes_nothing(shop):
    before, found, cursor = shop.admin.all("audit"), [], {}
    while cursor is not None:
        page = shop.developer.post(
            "batches/preview", {"action": "apply", "resources": shop.entries()}, limit=1, **cursor
        )
        found += page["items"]
        cursor = page["next"] and {"cursor": page["next"]}

    assert [(each["path"], each["entry"]["result"]) for each in found] == [
        (path, "created")
        for path in (
            "/retail/dev",
            "/retail/dev/dev-net",
            "/retail/dev/dev-net/dev-db",
            "/retail/dev/dev-net/dev-app",
        )
    ]
    assert shop.admin.all("audit") == before


def test_a_path_leads_through_a_resource_that_an_earlier_entry_changes(shop):
    ids = shop.built()
    entries = [
        entry("dev", "environment", shop.team, description="changed"),
        entry("worker", "service", "/retail/dev/dev-net"),
    ]

    change = Change(shop.developer, resources=entries, run=False)

    assert shop.admin.read(change.members()["worker"]["resource"])["parents"] == [ids["dev-net"]]


def test_the_file_of_a_request_that_dies_before_its_batch_is_stored_is_erased(shop, monkeypatch):
    def dying(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(start, "begin", dying)
    with pytest.raises(KeyboardInterrupt):
        shop.developer.post("batches", {"action": "apply", "resources": shop.entries()})
    assert len(list(shop.memory.services.artifacts.keys("bundles/"))) == 1

    shop.memory.sweep()

    assert list(shop.memory.services.artifacts.keys("bundles/")) == []


def test_an_entry_whose_resource_another_batch_creates_during_the_check_is_no_fault(shop, monkeypatch):
    real, made = rows.resolve, []

    def overtaken(platform, caller, given):
        found = real(platform, caller, given)
        if not made:
            made.append(create.create(shop.memory.services, caller, found.wanted).id)
        return found

    monkeypatch.setattr(rows, "resolve", overtaken)

    change = Change(shop.developer, resources=[entry("dev", "environment", shop.team)])

    assert (change.read()["status"], [change.members()["dev"]["resource"]]) == ("done", made)
