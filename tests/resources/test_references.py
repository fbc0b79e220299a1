"""References to resources that are no ancestors: who may set one, and what it holds up."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from groundplan.adapters.store import Transaction
from support import toy
from support.api import Api, fields


def output_of(source, output="address", **more):
    return {"resource": source["id"], "output": output, **more}


@pytest.fixture
def estate(memory):
    """Two teams, and a database in the first."""
    api = Api(memory)
    team_template = api.template(None)
    database_template, app_template = (api.template(toy.source(), [team_template]) for _ in "12")
    ours, theirs = (api.create(team_template, name=name) for name in ("ours", "theirs"))
    database = api.provisioned(
        database_template, ours, name="db", variables={"password": "the-first-password"}
    )

    def app(team=ours, source=database, by=api, make="provisioned", **body):
        return getattr(by, make)(app_template, team, references={"upstream": output_of(source)}, **body)

    return SimpleNamespace(**locals())


def member_statuses(api, batch):
    """Approves whatever waits, and gives the members in the order in which they were planned."""
    while (batch := api.get(f"batches/{batch['id']}"))["status"] == "approval_pending":
        for member in api.all(f"batches/{batch['id']}/members"):
            if member["status"] == "approval_pending":
                api.approve(api.get(f"runs/{member['run']}"))
    members = api.all(f"batches/{batch['id']}/members")
    return batch["status"], [
        (each["resource"], each["status"]) for each in sorted(members, key=lambda each: each["run"] or "z")
    ]


def test_a_reference_needs_create_and_a_sensitive_one_admin(estate):
    api, database = estate.api, estate.database
    developer = api.person("write", estate.theirs)
    app = developer.create(estate.app_template, estate.theirs)
    plain, secret = {"upstream": output_of(database)}, {"password": output_of(database, "password")}

    absent = developer.edit(app, 422, references={"upstream": output_of({"id": "res_" + "0" * 20})})
    assert developer.edit(app, 422, references=plain)["detail"] == absent["detail"].replace(
        "res_" + "0" * 20, database["id"]
    )
    api.post("grants", {"principal": developer.name, "role": "read", "scope": database["id"]})
    developer.edit(app, 403, references=plain)
    api.post("grants", {"principal": developer.name, "role": "create", "scope": database["id"]})
    developer.edit(app, 403, references=secret)
    api.edit(estate.ours, dependency_tags=[{"name": "Team", "value": "ours", "inherited_by_children": True}])
    shown = developer.edit(app, references=plain)
    assert (shown["inputs"]["upstream"]["value"], shown["tags"]) == ("small.nowhere", {})

    api.edit(app, references=plain | secret)
    colleague = api.person("write", estate.theirs)
    assert colleague.edit(app, references=plain | secret, labels=["a"])["warnings"] == []
    assert not any(b"the-first-password" in reply for reply in colleague.replies)


def test_those_who_made_the_source_may_approve_its_new_referrer(estate):
    api, developer = estate.api, estate.api.person("write")
    api.patch("settings", {"approval": {"allow_self": False}})
    app = developer.create(estate.app_template, estate.ours)
    api.finish(developer.start(app))
    developer.edit(app, references={"upstream": output_of(estate.database)})
    run = developer.plan(app, "update")
    assert run["requesters"] == [developer.name]


def test_a_changed_output_reaches_referrers_and_names_only_those_that_may_be_read(estate):
    api, database = estate.api, estate.database
    near, far = estate.app(), estate.app(estate.theirs, name="their-app")
    owner = api.person("owner", estate.ours)
    api.edit(database, variables={"size": "large"})
    run = api.plan(database, "update")
    plan = owner.get(f"runs/{run['id']}")["plan"]
    assert ([each["resource"] for each in plan["reaches"]], plan["reach_count"]) == ([near["id"]], 2)
    api.finish(run)

    assert {each["id"] for each in api.all("resources", stale=True)} == {near["id"], far["id"]}
    assert api.read(far)["stale_reasons"][0]["resource"] == database["id"]
    assert [each["id"] for each in owner.all("resources", references=database["id"])] == [near["id"]]
    assert owner.get(f"resources/{database['id']}/referrers")["unnamed"] == 1
    refusal = owner.start(database, "destroy", 409)
    assert (refusal["code"], near["path"] in refusal["detail"]) == ("has_referrers", True)
    assert "1 that you may not read" in refusal["detail"]
    preview = owner.post("batches/preview", {"action": "update", "root": database["id"]})
    assert [each["outlook"] for each in preview["items"]] == ["run", "run", "skipped"]
    batch = owner.post("batches", {"action": "update", "root": database["id"]})
    assert member_statuses(api, batch)[0] == "done"
    assert (api.read(near)["stale"], api.read(far)["stale"]) == (False, True)
    owner.all(f"batches/{batch['id']}/members")
    assert not any(far["id"].encode() in reply or b"their-app" in reply for reply in owner.replies)


def test_a_cascade_updates_along_references_and_destroys_against_them(estate):
    api = estate.api
    # The oldest comes last, so that neither the order of creation nor the depth gives the answer.
    last = api.provisioned(estate.app_template, estate.ours)
    middle = estate.app()
    api.edit(middle, references={"region": output_of(estate.database)})
    api.edit(last, references={"region": output_of(middle)})
    outside = estate.app(estate.theirs, source=last)
    for resource in (middle, last, outside):
        api.run(resource, "update")
    chain = [each["id"] for each in (estate.database, middle, last, outside)]

    api.edit(estate.database, variables={"size": "large"})
    update = {"action": "update", "root": chain[0]}
    assert [(each["resource"], each["outlook"]) for each in api.post("batches/preview", update)["items"]] == [
        (id, "run") for id in chain
    ]
    assert member_statuses(api, api.post("batches", update)) == ("done", [(id, "done") for id in chain])
    assert api.read(outside)["inputs"]["upstream"]["value"] == "small.small.large.nowhere"
    edges = api.get(f"resources/{estate.ours['id']}/graph", subtree=True)["edges"]
    assert {(each["from"], each["to"]) for each in edges if each["kind"] == "reference"} == {
        (chain[1], chain[0]),
        (chain[2], chain[1]),
    }

    destroy = {"action": "destroy", "root": estate.ours["id"]}
    outlooks = {each["resource"]: each["outlook"] for each in api.post("batches/preview", destroy)["items"]}
    assert outlooks == {chain[0]: "run", chain[1]: "run", chain[2]: "refused"}
    assert member_statuses(api, api.post("batches", destroy))[0] == "stopped"
    assert {api.read(id)["state"] for id in chain} == {"provisioned"}
    api.run(outside, "destroy")
    assert member_statuses(api, api.post("batches", destroy)) == (
        "done",
        [(id, "done") for id in chain[2::-1]],
    )


def test_a_source_is_neither_released_nor_referred_to_while_it_goes(estate):
    api, database = estate.api, estate.database
    app = estate.app(make="create")
    assert api.post(f"resources/{database['id']}/release", {}, 409)["code"] == "has_referrers"
    destroy = api.plan(database, "destroy")
    assert api.start(app, status=409)["code"] == "source_not_provisioned"
    assert estate.app(make="create", status=409)["code"] == "source_not_provisioned"
    api.finish(destroy)
    assert api.delete(f"resources/{database['id']}", 409)["code"] == "has_referrers"
    api.edit(app, unset=["upstream"])
    api.delete(f"resources/{database['id']}")


def test_a_cycle_is_refused_with_its_path(estate):
    api = estate.api
    app = estate.app(name="app")
    far = estate.app(estate.theirs, source=app, name="far")
    refusal = api.edit(estate.database, 422, references={"upstream": output_of(far)})
    assert fields(refusal) == ["references.upstream"]
    assert "/ours/db → /theirs/far → /ours/app → /ours/db" in refusal["detail"]
    assert "cycle" in api.edit(app, 422, references={"upstream": output_of(app)})["detail"]
    child = api.provisioned(api.template(toy.source(), [estate.app_template]), far)
    assert "cycle" in api.edit(far, 422, references={"upstream": output_of(child)})["detail"]


def between_read_and_commit(monkeypatch, act):
    """Has another request go through just before the next transaction is sent."""
    commit = Transaction._commit

    def late(transaction):
        monkeypatch.setattr(Transaction, "_commit", commit)
        with ThreadPoolExecutor() as pool:
            pool.submit(act).result()
        commit(transaction)

    monkeypatch.setattr(Transaction, "_commit", late)


def test_two_edits_that_would_close_a_cycle_together_cannot_both_win(estate, monkeypatch):
    api = estate.api
    first, third = (api.provisioned(estate.app_template, estate.ours) for _ in "12")
    second, fourth = estate.app(source=third), estate.app(source=first)
    between_read_and_commit(monkeypatch, lambda: api.edit(third, references={"upstream": output_of(fourth)}))
    assert "cycle" in api.edit(first, 422, references={"upstream": output_of(second)})["detail"]


@pytest.mark.parametrize("winner", ["referrer", "source"])
def test_a_destroy_and_a_referrers_run_cannot_both_start(estate, monkeypatch, winner):
    api, app = estate.api, estate.app(make="create")
    starts = {"referrer": (app, "provision"), "source": (estate.database, "destroy")}
    winning = starts.pop(winner)
    between_read_and_commit(monkeypatch, lambda: api.start(*winning))
    api.start(*starts.popitem()[1], status=409)


def test_the_owner_severs_a_reference_and_the_referrer_keeps_what_it_has(estate):
    api, database = estate.api, estate.database
    app = estate.app(estate.theirs, name="their-app")
    waiting = api.edit(app, labels=["a"], variables={"size": "large"}) and api.plan(app, "update")
    owner, admin = api.person("owner", database), api.person("admin", database)
    sever = f"resources/{database['id']}/referrers/sever"
    admin.post(sever, {"unnamed": True}, 403)
    owner.post(sever, {"referrers": [app["id"]]}, 422)
    assert owner.post(sever, {"unnamed": True}) == {"count": 1, "has_more": False}

    assert api.get(f"runs/{waiting['id']}")["status"] == "cancelled"
    [reason] = api.read(app)["stale_reasons"]
    assert ("severed" in reason["problem"], reason["by"]) == (True, owner.name)
    assert "severed" in api.start(app, "update", 422)["detail"]
    for resource, type in ((app, "reference.severed"), (database, "referrer.severed")):
        assert any(each["type"].endswith(type) for each in api.all("audit", resource=resource["id"]))
    owner.all("audit", resource=database["id"])
    assert not any(b"their-app" in reply for reply in owner.replies)

    same = {"upstream": output_of(database)}
    assert api.person("write", app).edit(app, references=same)["draft"]["severed_references"] == ["upstream"]
    assert api.edit(app, references=same)["draft"]["severed_references"] == []
    api.post(sever, {"referrers": [app["id"]]})
    api.run(database, "destroy")
    api.delete(f"resources/{database['id']}")
    api.run(app, "check_drift")
    api.run(app, "destroy")


@pytest.mark.parametrize("required", [True, False])
def test_a_rule_asks_for_an_output_of_some_resource_of_a_template(estate, required):
    api, database = estate.api, estate.database
    rule = {
        "reference": {"template": estate.database_template, "output": "address"},
        "required": required,
        "locked": True,
    }
    template = api.template(toy.source(), [estate.team_template], variables={"upstream": rule})
    developer = api.person("write", estate.theirs)
    app = developer.create(template, estate.theirs)
    assert app["missing"] == ["upstream"] * required
    developer.edit(app, 422, references={"upstream": output_of(database)})
    for wrong in (
        {"references": {"upstream": output_of(estate.app())}},
        {"variables": {"upstream": "typed"}},
    ):
        api.edit(app, 422, **wrong)
    assert (
        api.edit(app, references={"upstream": output_of(database)})["inputs"]["upstream"]["value"]
        == "small.nowhere"
    )
