"""What references, paths and moves do where they meet restores, batches, secrets, locks and failed runs."""

import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from groundplan.domain.base import limits
from groundplan.domain.base.values import Value
from groundplan.domain.resources.resource import Resource
from resources.test_moves import grant, move, move_alone, owner_of, passing
from resources.test_references import member_statuses, output_of
from support import toy
from support.api import Api, fields

PASSWORD = "the-first-password"


@pytest.fixture
def estate(memory):
    """Two teams, and a database in the first."""
    api = Api(memory)
    team = api.template(None)
    service = api.template(toy.source(), [team])
    worker = api.template(toy.source(), [service])
    ours, theirs = (
        api.create(team, name=name, dependency_configs=passing(region=name)) for name in ("ours", "theirs")
    )
    database = api.provisioned(service, ours, name="db", variables={"password": PASSWORD})

    def referrer(parent=theirs, source=database, name="their-app"):
        return api.provisioned(service, parent, name=name, references={"upstream": output_of(source)})

    yield SimpleNamespace(**locals())
    assert memory.errors == []


def current_state(api, resource):
    return next(
        each["id"] for each in api.all(f"resources/{resource['id']}/state/versions") if each["current"]
    )


def restore_state(api, resource, version):
    api.post(f"resources/{resource['id']}/state/restore", {"version": version})


def test_a_restored_state_does_not_bring_back_a_severed_reference(estate):
    api, database, app = estate.api, estate.database, estate.referrer()
    earlier = current_state(api, app)
    api.edit(app, variables={"size": "large"})
    api.run(app, "update")
    api.post(f"resources/{database['id']}/referrers/sever", {"referrers": [app["id"]]})

    restore_state(api, app, earlier)

    assert api.all("resources", references=database["id"]) == []
    api.run(database, "destroy")
    api.run(app, "destroy")


def test_a_restored_state_closes_no_cycle(estate):
    api, database = estate.api, estate.database
    app = estate.referrer(estate.ours)
    earlier = current_state(api, app)
    api.edit(app, references={})
    api.run(app, "update")
    api.edit(database, references={"upstream": output_of(app)})
    api.run(database, "update")

    restore_state(api, app, earlier)

    assert [each["name"] for each in api.read(app)["stale_reasons"]] == ["upstream"]
    cascade = api.post("batches", {"action": "destroy", "root": estate.ours["id"]})
    assert member_statuses(api, cascade) == ("done", [(database["id"], "done"), (app["id"], "done")])


def test_a_restored_revision_needs_the_right_to_its_references(estate):
    api, app = estate.api, estate.referrer()
    api.edit(app, references={})
    api.run(app, "update")
    developer = api.person("write", estate.theirs)
    assert fields(developer.post(f"resources/{app['id']}/revisions/1/restore", {}, 422)) == [
        "references.upstream"
    ]


def test_a_blocked_expiry_names_no_referrer_outside_the_subtree(estate, memory):
    api, database = estate.api, estate.database
    estate.referrer()
    stored = memory.services.store.must(Resource, database["id"])
    stored.expires_at = stored.expiry_due_at = datetime.now(UTC) - timedelta(minutes=1)
    memory.services.store.save(stored)

    memory.sweep()

    (blocked,) = api.person("owner", estate.ours).all("audit", type="resource.expiry_blocked")
    assert "their-app" not in json.dumps(blocked) and "(1 " in blocked["details"]["error"]


def test_a_cascade_does_not_pass_on_the_referrers_that_its_requester_may_read(estate):
    api, reader = estate.api, estate.api.person("read", estate.ours)
    estate.referrer()
    request = {"action": "destroy", "root": estate.ours["id"]}
    assert "/theirs/their-app" in api.post("batches/preview", request)["items"][0]["reason"]

    cascade = api.post("batches", request)

    (member,) = reader.all(f"batches/{cascade['id']}/members")
    assert member["status"] == "refused" and "their-app" not in member["reason"]


def test_a_cascade_does_not_name_a_referrer_that_holds_up_its_own_member(estate):
    api, database, reader = estate.api, estate.database, estate.api.person("read", estate.ours)
    app = estate.referrer()
    last = estate.referrer(estate.ours, app, "last")
    api.edit(app, labels=["an-open-draft"])
    api.edit(database, variables={"size": "large"})
    api.run(database, "update")

    cascade = api.post("batches", {"action": "update", "root": estate.ours["id"]})

    members = {each["resource"]: each for each in reader.all(f"batches/{cascade['id']}/members")}
    assert members[last["id"]]["status"] == "blocked"
    assert "their-app" not in json.dumps(members)


def test_a_cascades_preview_expects_no_change_from_a_referrer_that_it_skips(estate):
    api, owner = estate.api, estate.api.person("owner", estate.ours)
    last = estate.referrer(estate.ours, estate.referrer(), "last")
    api.edit(estate.ours, dependency_configs=passing(region="elsewhere"))
    api.run(last, "update")

    preview = owner.post("batches/preview", {"action": "update", "root": estate.ours["id"]})["items"]

    assert "their-app" not in json.dumps(preview)
    assert next(each["outlook"] for each in preview if each["resource"] == last["id"]) == "skipped"


def test_a_refusal_in_the_audit_log_does_not_repeat_a_cycle_to_others(estate):
    api, database = estate.api, estate.database
    app = estate.referrer()
    hidden = api.provisioned(estate.service, api.create(estate.team, name="third"))
    writer = owner_of(api, estate.ours, estate.theirs)

    refused = writer.edit(database, 422, references={"upstream": output_of(app), "region": output_of(hidden)})

    assert "/theirs/their-app" in refused["detail"]
    (event,) = api.person("read", hidden).all("audit", type="access.refused")
    assert "their-app" not in json.dumps(event)


@pytest.mark.parametrize("action", ["destroy", "recreate", "update", "check_drift"])
def test_a_resource_whose_update_failed_can_be_run_after_a_move(estate, memory, action):
    api, database = estate.api, estate.database
    api.edit(estate.ours, dependency_configs=passing(size="large"), dependency_tags=passing(Team="ours"))
    memory.fail_applies = True
    api.run(database, "update", expect="error")
    memory.fail_applies = False

    move(api, database, estate.theirs)

    api.run(database, action)


def test_a_dry_run_with_a_secret_reference_goes_on_after_a_move(estate, memory):
    api, database = estate.api, estate.database
    arn = "arn:aws:secretsmanager:us-east-1:111111111111:secret:shop/db-AbCdEf"
    memory.secrets.values[arn] = "hunter2-Value-99"
    api.edit(database, secret_references={"password": {"arn": arn}})
    api.edit(estate.ours, dependency_configs=passing(region="elsewhere"))
    memory.hold_jobs = True
    run = api.start(database, "dry_run")
    move(api, database, estate.theirs)
    memory.hold_jobs = False
    api.finish(run)


def test_a_move_ends_a_page_of_runs_that_have_jobs(estate, memory):
    api, database = estate.api, estate.database
    workers = [api.provisioned(estate.worker, database) for _ in range(12)]
    memory.hold_jobs = True
    runs = [api.start(each, "update") for each in workers]
    move_alone(memory, database, estate.theirs)
    memory.sweep()
    assert not api.read(database)["moving"]
    assert {api.get(f"runs/{run['id']}")["status"] for run in runs} == {"cancelled"}


def test_a_lock_that_the_mover_could_lift_does_not_stand_in_for_the_one_that_is_left(estate):
    api, database = estate.api, estate.database
    worker, other = api.create(estate.worker, database), api.provisioned(estate.service, estate.theirs)
    locked = [{"name": "Cost", "value": "ours", "locked": True}]
    api.edit(estate.ours, dependency_tags=locked)
    mover = owner_of(api, database, other)
    mover.edit(other, dependency_tags=locked)
    api.run(other, "update")

    assert "the locked tag Cost" in move(mover, worker, other, status=403)["detail"]

    api.edit(estate.theirs, dependency_tags=locked)
    move(mover, worker, other)


def turn_sensitive(memory, resource, output):
    stored = memory.services.store.must(Resource, resource["id"])
    stored.outputs[output] = Value(sealed=memory.services.keyring.seal("now-a-secret-value"))
    memory.services.store.save(stored)


def test_a_former_ancestors_output_stops_flowing_when_it_turns_sensitive(estate, memory):
    api, database = estate.api, estate.database
    references = {"upstream": output_of(database), "password": output_of(database, "password")}
    stays, leaves = (api.provisioned(estate.worker, database, references=references) for _ in "12")
    move(api, leaves, api.provisioned(estate.service, estate.theirs))

    turn_sensitive(memory, database, "address")

    api.run(stays, "update")
    assert fields(api.start(leaves, "update", 422)) == ["variables.upstream"]
    api.edit(leaves, references=references)
    api.run(leaves, "update")


def test_references_that_a_move_takes_over_the_limit_can_be_sent_again(estate, monkeypatch):
    api, database = estate.api, estate.database
    monkeypatch.setattr(limits, "SOURCES", 1)
    other = api.provisioned(estate.service, estate.ours)
    references = {"upstream": output_of(database), "region": output_of(other)}
    worker = api.create(estate.worker, database, references=references)
    move(api, worker, api.provisioned(estate.service, estate.theirs))
    api.edit(worker, references=references, labels=["a"])
    third = api.provisioned(estate.service, estate.ours)
    api.edit(worker, 422, references=references | {"size": output_of(third)})


def test_a_secret_that_a_reference_brings_cannot_be_pasted_in_clear(estate):
    api = estate.api
    references = {"password": output_of(estate.database, "password")}
    app = api.create(
        estate.service,
        estate.theirs,
        references=references,
        variables={"upstream": f"db://app:{PASSWORD}@host"},
        description=f"It logs in with {PASSWORD}.",
    )
    assert PASSWORD not in json.dumps(app)
    api.edit(app, 422, labels=[PASSWORD])


@pytest.mark.parametrize("relation", ["sibling", "child"])
def test_a_reference_does_not_show_an_output_that_its_source_masks(estate, relation):
    api, database, value = estate.api, estate.database, "became-a-secret-later"
    api.edit(database, variables={"size": value})
    api.run(database, "update")
    api.edit(database, sensitive_variables=["size"])
    developer = api.person("write", estate.theirs)
    grant(api, developer, "create", database)
    assert value not in json.dumps(
        [developer.read(database), developer.get(f"resources/{database['id']}/remote-state")]
    )

    place = (estate.service, estate.theirs) if relation == "sibling" else (estate.worker, database)
    reply = developer.send(
        "POST",
        "resources",
        {
            "name": "x",
            "template": place[0],
            "parents": [place[1]["id"]],
            "references": {"upstream": output_of(database)},
        },
    )
    assert value not in reply.text
    if reply.is_success:
        run = developer.plan(reply.json())
        developer.get(f"runs/{run['id']}/plan")
        developer.logs(run)
    assert not any(value.encode() in each for each in developer.replies)


def test_an_ancestor_is_referred_to_by_its_path_without_a_role_on_it(estate):
    api, database = estate.api, estate.database
    worker = api.provisioned(estate.worker, database)
    developer = api.person("write", worker)
    edited = developer.edit(worker, references={"upstream": {"resource": "/ours/db", "output": "address"}})
    assert edited["draft"]["references"]["upstream"]["resource"] == database["id"]
    developer.edit(worker, parents=["/ours/db"])
    child = {"references": {"upstream": {"resource": "/ours/db", "output": "address"}}}
    assert developer.create(api.template(toy.source(), [estate.worker]), worker, **child)["missing"] == []


def test_a_destroy_cascade_does_not_name_the_referrer_that_it_waits_for(estate):
    api, database = estate.api, estate.database
    app = estate.referrer(estate.ours, name="our-app")
    api.edit(app, protected=True)

    cascade = api.post("batches", {"action": "destroy", "root": estate.ours["id"]})

    (member,) = api.person("read", database).all(f"batches/{cascade['id']}/members")
    assert member["reason"] == "A resource that refers to it comes first, and it was refused."


def test_a_moves_preview_names_the_creator_who_would_keep_a_role(estate):
    api, developer = estate.api, estate.api.person("write", estate.ours)
    mine = developer.create(estate.service, estate.ours)

    kept = move(api, mine, estate.theirs, preview=True)["kept_access"]
    assert [(each["principal"], each["after"]) for each in kept] == [(mine["creator"], "admin")]

    grant(api, developer, "admin", estate.theirs)
    assert move(api, mine, estate.theirs, preview=True)["kept_access"] == []


def test_a_locked_reference_says_what_to_refer_to_and_what_it_waits_for(estate):
    api, rule = estate.api, {"reference": {"template": estate.service, "output": "address"}, "locked": True}
    app = api.create(api.template(toy.source(), [estate.team], variables={"upstream": rule}), estate.ours)

    refused = api.edit(app, 422, variables={"upstream": "typed"})
    assert refused["detail"].endswith(f"Refer to the output address of some {estate.service}.")

    waiting = api.edit(app, references={"upstream": output_of(api.create(estate.service, estate.ours))})
    assert waiting["warnings"][0].endswith("which is not provisioned yet.")
