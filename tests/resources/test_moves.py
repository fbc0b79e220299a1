"""Moving a resource with its subtree, on the in-memory platform."""

import json
from types import SimpleNamespace

import pytest

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.values import Value
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources.resource import Resource
from groundplan.domain.storages import Storage
from groundplan.domain.templates.template import Version, version_id
from groundplan.services import access
from groundplan.services.kubernetes.clusters import EKS_OUTPUTS
from groundplan.services.moves import follow, obstacles
from groundplan.services.moves import move as moving
from groundplan.services.runs import decisions
from groundplan.services.state import around_runs
from support import toy
from support.api import Api, fields, id_of


def passing(**values):
    return [{"name": name, "value": value, "inherited_by_children": True} for name, value in values.items()]


def move(api, resource, *parents, status=200, **body):
    return api.post(f"resources/{id_of(resource)}/move", {"parents": [*map(id_of, parents)], **body}, status)


def move_alone(memory, resource, *parents):
    """The request, after which the platform is killed: its queued task is lost."""
    body = json.dumps({"parents": [*map(id_of, parents)]})
    headers = {"authorization": f"Bearer {memory.token}", "content-type": "application/json"}
    reply = memory.invoke_api("POST", f"/v1/resources/{id_of(resource)}/move", headers, body)
    assert reply["statusCode"] == 200, reply["body"]
    memory.queue.due.clear()
    return json.loads(reply["body"])


def grant(api, person, role, scope):
    api.post("grants", {"principal": person.name, "role": role, "scope": id_of(scope)})


def owner_of(api, *scopes):
    person = api.person()
    for scope in scopes:
        grant(api, person, "owner", scope)
    return person


def ids(api, **query):
    return {each["id"] for each in api.all("resources", **query)}


@pytest.fixture
def estate(memory):
    """Two environments. The first has a network with a service, both provisioned."""
    api = Api(memory)
    environment = api.template(None)
    network = api.template(toy.source(), [environment])
    service = api.template(toy.source(), [network])
    old, new = (
        api.create(
            environment,
            name=name,
            dependency_configs=passing(region=name),
            dependency_tags=passing(Stage=name),
        )
        for name in ("staging", "prod")
    )
    net = api.provisioned(network, old, name="net", variables={"password": "hush-hush-net"})
    app = api.provisioned(service, net, name="app", variables={"password": "hush-hush-app"})
    yield SimpleNamespace(**locals())
    assert memory.errors == []


def crowd(estate, parent=None):
    """Makes the subtree too large to follow within the request."""
    return [estate.api.create(estate.service, parent or estate.net) for _ in range(12)]


def test_a_move_keeps_the_resource_and_makes_its_subtree_stale(estate, memory):
    api, net, app = estate.api, estate.net, estate.app
    mover, states = owner_of(api, estate.old, estate.new), memory.buckets.contents("state")

    moved = move(mover, net, estate.new)

    assert (moved["id"], moved["path"], moved["moving"]) == (net["id"], "/prod/net", False)
    assert memory.buckets.contents("state") == states
    assert [api.read(each)["children"] for each in (estate.old, estate.new)] == [[], [net["id"]]]
    assert ids(api, ancestor=estate.new["id"]) == ids(api, stale="true") == {net["id"], app["id"]}
    assert ids(api, ancestor=estate.old["id"]) == set()
    reasons = {
        each["name"]: (each["after"], each["moved"], each["by"]) for each in api.read(app)["stale_reasons"]
    }
    assert reasons == dict.fromkeys(("Stage", "region"), ("prod", net["id"], mover.name))
    (event,) = api.all("audit", resource=net["id"], type="resource.moved")
    assert (event["actor"], event["changes"]["path"]["before"]) == (mover.name, "/staging/net")
    assert len(api.all("audit", type="resource.child_moved")) == 2
    assert move(mover, net, estate.new)["revision"] == moved["revision"]
    move(mover, net, estate.old)
    assert ids(api, stale="true") == set()


def test_the_mover_cannot_approve_and_earlier_authors_of_the_new_place_can(estate):
    api = estate.api
    api.patch("settings", {"approval": {"allow_self": False}})
    mover, earlier, later = owner_of(api, estate.old, estate.new), *(owner_of(api, estate.new) for _ in "12")
    earlier.edit(estate.new, dependency_configs=passing(region="north"))
    move(mover, estate.net, estate.new)
    later.edit(estate.new, dependency_tags=passing(Stage="live"))

    run = api.plan(estate.app, "update")

    assert set(run["requesters"]) == {"admin", mover.name, later.name}
    assert mover.approve(run, 403)["code"] == "self_approval"
    earlier.approve(run)
    assert api.outputs(estate.app)["address"] == "small.north"
    api.edit(estate.app, variables={"size": "large"})
    assert api.plan(estate.app, "update")["requesters"] == ["admin"]


def test_a_preview_changes_nothing_and_shows_all_that_would(estate):
    api, old, new, app = estate.api, estate.old, estate.new, estate.app
    loser, winner = api.person("write", old), api.person("read", new)
    api.post(
        "integrations", {"name": "flavour", "kind": "variables", "config": {"A": "1"}, "scope": old["id"]}
    )
    api.edit(app, integrations=["flavour"], variables={"size": "large"})
    api.post("policies", {"name": "keep", "scope": old["id"], "rego": toy.KEEP_PRODUCTION})
    api.patch(f"resources/{new['id']}/settings", {"approval": {"approvers": 2}})
    waiting, events = api.plan(app, "update"), api.all("audit")

    preview = move(api, estate.net, new, preview=True)

    assert api.all("audit") == events
    assert (preview["path_after"], preview["descendants"], preview["obstacles"]) == ("/prod/net", 1, [])
    below = preview["affected"][1]
    assert {each["name"]: each["after"] for each in below["changes"]} == {"Stage": "prod", "region": "prod"}
    assert (below["integrations_out_of_scope"], below["voided_run"]) == (["flavour"], waiting["id"])
    assert below["becomes_stale"]
    assert preview["policies"] == [{"policy": "keep", "change": "lost", "auto_approve": False}]
    assert preview["approval"]["approvers"]["after"] == 2
    roles = {each["principal"]: (each["before"], each["after"]) for each in preview["access"]}
    assert roles == {loser.name: ("write", None), winner.name: (None, "read")}
    assert "hush-hush" not in json.dumps(preview)


def test_what_lies_above_the_parents_is_counted_and_cannot_be_escaped(estate):
    api, app = estate.api, estate.app
    other = api.provisioned(estate.network, estate.new, variables={"password": "hush-hush-other"})
    mover, head = owner_of(api, estate.net, other), owner_of(api, estate.old)
    head.post("policies", {"name": "hidden-rule", "scope": estate.old["id"], "rego": toy.KEEP_PRODUCTION})

    preview = move(mover, app, other, preview=True)

    assert (preview["policies"][0]["policy"], preview["access"], preview["unnamed_access"]) == (None, [], 1)
    assert "hidden-rule" not in json.dumps(preview) and head.name not in json.dumps(preview)
    assert preview["obstacles"] == [move(mover, app, other, status=403)["detail"]]
    head.delete("policies/hidden-rule")
    locked = [{"name": "Cost", "value": "retail", "locked": True}]
    head.edit(estate.old, dependency_tags=locked)
    assert "the locked tag Cost" in move(mover, app, other, status=403)["detail"]
    api.edit(estate.new, dependency_tags=locked)
    move(mover, app, other)


@pytest.mark.parametrize("laid", ["policy", "approving policy", "looser settings", "settings"])
def test_only_an_owner_of_the_organization_loosens_or_leaves_its_rules(estate, laid):
    api, old, new = estate.api, estate.old["id"], estate.new["id"]
    if laid == "policy":
        api.post("policies", {"name": "p", "scope": old, "rego": toy.KEEP_PRODUCTION})
    elif laid == "approving policy":
        api.post("policies", {"name": "p", "scope": new, "rego": toy.APPROVE_ROUTINE, "auto_approve": True})
    elif laid == "looser settings":
        api.patch(f"resources/{new}/settings", {"approval": {"required": False}})
    else:
        api.patch(f"resources/{old}/settings", {"approval": {"approvers": 1}})
    mover = owner_of(api, old, new)
    grant(api, mover, "admin", "organization")

    assert move(mover, estate.net, new, status=403)["code"] == "needs_organization_owner"
    assert move(api, estate.net, new, preview=True)["needs_organization_owner"]
    move(api, estate.net, new)


def test_a_move_needs_both_owners_and_parents_that_fit(estate):
    api, net, old, new = estate.api, estate.net, estate.old, estate.new
    move(owner_of(api, net, new), net, new, status=403)
    assert fields(move(owner_of(api, old), net, new, status=422)) == ["parents"]
    almost = owner_of(api, old)
    grant(api, almost, "admin", new)
    move(almost, net, new, status=403)
    for parents in ([], [net], [estate.app], [old, new], [new, new], ["res_none"]):
        assert set(fields(move(api, net, *parents, status=422))) == {"parents"}
    empty = api.create(estate.network, new)
    assert move(api, estate.app, empty, status=409)["code"] == "parent_not_provisioned"
    assert "move" in api.edit(net, 422, parents=[new["id"]])["detail"]


def test_a_move_voids_waiting_plans_and_is_refused_during_an_apply(estate, memory):
    api, net, app = estate.api, estate.net, estate.app
    approver = api.person("owner")
    twin = api.create(estate.environment, dependency_configs=passing(region="staging"))
    api.edit(net, variables={"size": "large"})
    waiting = [api.plan(net, "update"), api.plan(app, "destroy")]
    move(api, net, twin)
    assert [approver.approve(run, 409)["code"] for run in waiting] == ["plan_outdated"] * 2

    run = api.plan(app, "destroy")
    memory.hold_jobs = True
    approver.approve(run)
    assert move(api, net, estate.old, status=409)["code"] == "run_in_progress"
    memory.finish_jobs()
    move(api, net, estate.old)


def test_an_apply_that_begins_during_the_checks_stops_the_move(estate, memory, monkeypatch):
    api, check = estate.api, obstacles.require_none
    approver, run = api.person("owner"), api.plan(estate.app, "destroy")
    memory.hold_jobs = True

    def overtaken(proposal):
        check(proposal)
        monkeypatch.undo()
        decisions.approve(
            memory.services,
            access.acting_as(memory.services, approver.name),
            run["id"],
            run["plan"]["digest"],
        )
        memory.settle()
        while not (memory.jobs[0].task and memory.jobs[0].task.kind == "apply"):
            memory.jobs[0].step()

    monkeypatch.setattr(obstacles, "require_none", overtaken)
    with pytest.raises(Conflict, match="is being applied"):
        moving.move(
            memory.services, access.acting_as(memory.services, "admin"), estate.net["id"], [estate.new["id"]]
        )


def test_a_subtree_that_has_not_followed_is_judged_by_its_new_place(estate, memory):
    api, net, app, old, new = estate.api, estate.net, estate.app, estate.old, estate.new
    others = crowd(estate)
    api.delete(f"resources/{others[0]['id']}")
    loser, winner = owner_of(api, old), owner_of(api, new)
    waiting = api.plan(app, "destroy")

    assert move_alone(memory, net, new)["moving"]

    assert old["id"] in memory.services.store.must(Resource, app["id"]).ancestors
    for path in (f"resources/{app['id']}", f"runs/{waiting['id']}", f"audit?resource={others[0]['id']}"):
        loser.get(path, 404)
        winner.get(path, 200)
    assert ids(loser) == {old["id"]} and ids(api, ancestor=old["id"]) == set()
    assert app["id"] not in json.dumps(loser.get(f"resources/{old['id']}/graph", subtree="true"))
    assert winner.read(app)["inputs"]["region"]["value"] == "prod"
    assert winner.approve(waiting, 409)["code"] == "plan_outdated"
    assert api.delete(f"resources/{old['id']}", 409)["code"] == "move_in_progress"
    assert api.post("batches", {"action": "destroy", "root": new["id"]}, 409)["code"] == "move_in_progress"
    born = winner.create(estate.service, net)

    memory.sweep()

    assert not api.read(net)["moving"]
    assert ids(api, ancestor=new["id"]) == {each["id"] for each in (net, app, born, *others[1:])}
    assert ids(api, stale="true") == {net["id"], app["id"]}
    api.delete(f"resources/{old['id']}")


def test_later_moves_overtake_one_that_has_not_been_followed(estate, memory, monkeypatch):
    api, net, app = estate.api, estate.net, estate.app
    monkeypatch.setattr(limits, "PAGE", 5)
    others, third = crowd(estate), api.create(estate.environment)
    other_net = api.provisioned(estate.network, estate.old, variables={"password": "hush-hush-other"})
    move_alone(memory, net, estate.new)
    follow.step(memory.services, net["id"])
    move_alone(memory, net, third)
    move_alone(memory, app, other_net)

    memory.sweep()

    stored = {
        each["id"]: memory.services.store.must(Resource, each["id"]).ancestors for each in (app, *others)
    }
    assert stored.pop(app["id"]) == {other_net["id"]: 1, estate.old["id"]: 2}
    assert all(each == {net["id"]: 1, third["id"]: 2} for each in stored.values())


def test_a_destroy_of_either_parent_counts_what_has_moved(estate):
    api, net, app = estate.api, estate.net, estate.app
    other = api.provisioned(estate.network, estate.new, variables={"password": "hush-hush-other"})
    api.edit(app, references={"upstream": {"resource": net["id"], "output": "address"}})
    api.run(app, "update")
    assert move(api, app, other, preview=True)["affected"][0]["kept_references"] == ["upstream"]

    assert move(api, app, other)["inputs"]["upstream"]["value"] == "small.staging"

    assert api.start(other, "destroy", 409)["code"] == "has_descendants"
    assert api.start(net, "destroy", 409)["code"] == "has_referrers"
    api.edit(app, unset=["upstream"])
    api.run(app, "update")
    api.plan(net, "destroy")
    assert move(api, app, net, status=409)["code"] == "parent_not_provisioned"


def test_a_move_under_a_referrer_is_a_cycle(estate):
    api = estate.api
    reference = {"upstream": {"resource": estate.app["id"], "output": "address"}}
    other = api.provisioned(
        estate.network, estate.new, variables={"password": "hush-hush"}, references=reference
    )
    assert "cycle" in move(api, estate.app, other, status=422)["detail"]


def test_a_destroying_cascade_leaves_alone_what_is_moved_out(estate):
    api, approver = estate.api, estate.api.person("owner")
    batch = api.post("batches", {"action": "destroy", "root": estate.old["id"]})
    move(api, estate.net, estate.new)
    api.send("POST", f"batches/{batch['id']}/resume", {})
    assert approver.all("runs") == []
    assert [each["status"] for each in api.all(f"batches/{batch['id']}/members")] == ["skipped"] * 2


def test_an_integration_out_of_scope_stops_an_update_but_not_a_destroy(estate):
    api, app = estate.api, estate.app
    body = {"name": "flavour", "kind": "variables", "config": {"A": "1"}, "scope": estate.old["id"]}
    api.post("integrations", body)
    api.edit(app, integrations=["flavour"])
    api.run(app, "update")
    move(api, estate.net, estate.new)

    assert any("flavour" in warning for warning in api.read(app)["warnings"])
    assert fields(api.start(app, "update", 422)) == ["integrations"]
    api.run(app, "destroy")


def test_a_template_in_use_gains_a_parent(estate):
    api, net = estate.api, estate.net
    team = api.template(None)
    payments = api.create(team, dependency_tags=passing(Team="payments"))
    api.patch(f"templates/{estate.network}", {"parents": [estate.environment, team]})

    assert api.read(net)["missing_parents"] == [team] and ids(api, missing_parents="true") == {net["id"]}
    api.edit(net, variables={"size": "large"})
    api.run(net, "update")
    row = {"name": "net", "template": estate.network, "parents": ["/staging"], "variables": {"size": "large"}}
    assert api.post("resources/apply", {"resource": row, "preview": True})["result"] != "refused"
    assert fields(api.create(estate.network, estate.old, status=422)) == ["parents"]
    assert api.patch(f"templates/{estate.network}", {"parents": [team]}, 409)["code"] == "in_use"
    move(api, net, estate.old, payments)
    assert ids(api, missing_parents="true") == set()
    assert api.read(estate.app)["tags"]["Team"]["value"] == "payments"

    api.patch(f"templates/{estate.environment}", {"parents": [team]})
    move(owner_of(api, estate.new, payments), estate.new, payments, status=403)
    assert move(api, estate.new, payments)["path"] == f"/{payments['name']}/prod"


def test_the_deepest_descendant_keeps_the_limit_of_ancestors(memory):
    api, tops, ends = Api(memory), [], []
    for length in (10, 12):
        chain = [api.create(api.template(None))]
        for _ in range(length - 1):
            chain.append(api.create(api.template(None, [chain[-1]["template"]]), chain[-1]))
        tops.append(chain[0])
        ends.append(chain[-1])
    api.patch(f"templates/{tops[1]['template']}", {"parents": [ends[0]["template"]]})

    assert "would have 21" in move(api, tops[1], ends[0], status=422)["detail"]
    api.delete(f"resources/{ends[1]['id']}")
    move(api, tops[1], ends[0])


def test_a_name_that_is_unique_for_each_parent_moves_with_its_resource(memory):
    api = Api(memory)
    team = api.template(None)
    api.post("templates", {"name": "stage", "abstract": True, "parents": [team], "names": "per_parent"})
    red, blue = (api.create(team, name=name) for name in ("red", "blue"))
    first, second = (api.create("stage", each, name="dev") for each in (red, blue))

    assert "already named" in move(api, first, "/blue", preview=True)["obstacles"][0]
    assert move(api, first, "/blue", status=409)["code"] == "name_taken"
    api.edit(second, name="test")
    move(api, first, "/blue")
    assert [each["id"] for each in api.get("resources?path=/blue/dev")["items"]] == [first["id"]]
    api.create("stage", red, name="dev")


def test_escaping_an_override_makes_the_mover_an_author(estate):
    api = estate.api
    other = api.provisioned(estate.network, estate.old, variables={"password": "hush-hush-other"})
    api.edit(estate.net, dependency_configs=passing(region="staging"))
    api.run(estate.net, "update")
    api.edit(estate.old, dependency_configs=passing(region="south"))
    assert not api.read(estate.app)["stale"]
    mover = owner_of(api, estate.old)

    (reason,) = move(mover, estate.app, other)["stale_reasons"]

    assert set(reason["authors"]) == {"admin", mover.name}


def test_a_move_that_commits_while_an_apply_is_prepared_voids_it(estate, memory, monkeypatch):
    """The move's check saw no apply, since the approval came after it."""
    api, before_apply = estate.api, around_runs.before_apply
    approver, run = api.person("owner"), api.plan(estate.app, "destroy")
    states, admin = memory.buckets.contents("state"), access.acting_as(memory.services, "admin")

    def overtaken(*arguments):
        moving.move(memory.services, admin, estate.net["id"], [estate.new["id"]])
        return before_apply(*arguments)

    monkeypatch.setattr(obstacles, "_require_no_apply", lambda proposal: None)
    monkeypatch.setattr(follow, "begin", lambda platform, resource_id: None)
    monkeypatch.setattr(around_runs, "before_apply", overtaken)
    approver.approve(run)

    assert "moved one of its ancestors" in api.wait(run, "cancelled")["error"]
    assert memory.buckets.contents("state") == states


def test_a_child_that_is_born_during_the_walk_follows_too(estate, memory, monkeypatch):
    """Its request read the old ancestors, and commits after the walk has listed its page."""
    store, rewrite = memory.services.store, follow._rewrite
    child = store.must(Resource, crowd(estate)[0]["id"])
    late = Resource(
        **dict(child) | {"id": child.id + "0", "name": "late", "stack": "late", "state_files": {}}
    )
    move_alone(memory, estate.net, estate.new)

    def overtaken(platform, ids):
        monkeypatch.undo()
        store.save(late)
        rewrite(platform, ids)

    monkeypatch.setattr(follow, "_rewrite", overtaken)
    memory.sweep()
    assert late.id in ids(estate.api, ancestor=estate.new["id"])


def test_only_an_owner_of_the_organization_takes_a_state_out_of_its_storages_scope(estate, memory):
    store = memory.services.store
    confined = Storage(**dict(store.must(Storage, "default")) | {"id": "confined", "scope": estate.old["id"]})
    app = store.must(Resource, estate.app["id"])
    app.storage = confined.id
    store.save(confined, app)
    mover = owner_of(estate.api, estate.old, estate.new)

    assert move(mover, estate.net, estate.new, status=403)["code"] == "needs_organization_owner"
    assert (
        move(mover, estate.net, estate.new, preview=True)["affected"][1]["storage_out_of_scope"] == "confined"
    )
    move(estate.api, estate.net, estate.new)
    estate.api.run(estate.app, "destroy")


def test_objects_in_an_ancestors_cluster_cannot_be_moved_out_of_sight(estate, memory):
    api, store = estate.api, memory.services.store
    other = api.provisioned(estate.network, estate.new, variables={"password": "hush-hush-other"})
    for id in (estate.net["id"], other["id"]):
        cluster = store.must(Resource, id)
        cluster.outputs |= {name: Value(plain=id) for name in EKS_OUTPUTS}
        store.save(cluster)
    version = store.must(Version, version_id(estate.service, "1"))
    version.needs_cluster = True
    store.save(version)

    assert move(api, estate.app, other, status=409)["code"] == "cluster_changes"
    move(api, estate.net, estate.new)


def test_a_kubeconfig_that_is_out_of_scope_opens_no_cluster(estate, memory):
    store = memory.services.store
    own = {"id": "kubeconfig", "kind": "kubernetes", "scope": estate.old["id"], "default": False}
    app = store.must(Resource, estate.app["id"])
    app.used.integrations = ["kubeconfig"]
    store.save(app, Integration(**dict(store.must(Integration, "sandbox")) | own))
    move(estate.api, estate.net, estate.new)
    assert "out of the scope" in estate.api.get(f"resources/{app.id}/cluster", 409)["detail"]
