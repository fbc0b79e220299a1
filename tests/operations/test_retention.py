import pytest

from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services.graph import applied_objects
from groundplan.services.jobs import logs
from support import toy
from support.api import Api
from support.memory import MemoryPlatform
from support.plain_forms import portal_of
from support.platform import LocalPlatform
from support.privileges import stack


@pytest.fixture
def expiring():
    """A platform on which a run is old as soon as it has ended."""
    with MemoryPlatform(plan_and_log_days=1e-12) as running:
        yield running
    assert not running.errors


def log_of(memory, run):
    """The simulated runner writes none, so this gives the run's first task two chunks."""
    task = memory.services.store.must(Run, run["id"]).tasks[0]
    for index in range(2):
        logs.append(memory.services, task, index, f"line {index}\n")


def files(memory):
    return set(memory.buckets.contents("artifacts"))


@pytest.mark.parametrize("days", [None, 1])
def test_nothing_expires_by_default_or_before_its_time(days):
    with MemoryPlatform(**({"plan_and_log_days": days} if days else {})) as memory:
        api = Api(memory)
        log_of(memory, api.run(api.create(api.template(toy.source()))))
        before = files(memory)
        memory.sweep()
        assert files(memory) == before


def test_an_expired_log_and_plan_say_so_and_the_resource_lives_on(expiring):
    api = Api(expiring)
    resource = api.create(api.template(toy.source()))
    run = api.run(resource)
    log_of(expiring, run)
    graph = api.get(f"runs/{run['id']}/graph")
    expiring.sweep()

    assert not [key for key in files(expiring) if "/changes/" in key or key.endswith("plan.json")]
    assert api.logs(run).startswith("This log has expired") and "line" not in api.logs(run)
    gone = api.get(f"runs/{run['id']}/plan", 404)
    assert gone["code"] == "plan_expired" and "plan_and_log_days" in gone["detail"]
    trial = {"rego": toy.APPROVE_ROUTINE, "run": run["id"]}
    assert api.post("policy-tests", trial, 404)["code"] == "plan_expired"
    assert api.get(f"runs/{run['id']}") == run and api.get(f"runs/{run['id']}/graph") == graph

    applied_objects._held.cache_clear()
    assert len(api.get(f"resources/{resource['id']}/graph")["nodes"]) >= 2
    api.edit(resource, variables={"size": "large"})
    assert api.run(resource, "update")["plan"]["summary"]["replace"] == 1


def test_a_waiting_plan_does_not_expire_however_old(expiring):
    api = Api(expiring)
    run = api.plan(api.create(api.template(toy.source())))
    log_of(expiring, run)
    expiring.sweep()
    assert api.logs(run) == "line 0\nline 1\n" and api.get(f"runs/{run['id']}/plan")["items"]
    api.finish(run)
    expiring.sweep()
    api.get(f"runs/{run['id']}/plan", 404)


def test_both_plans_of_a_recreate_and_the_runs_of_a_deleted_resource_expire(expiring):
    api = Api(expiring)
    resource = api.provisioned(api.template(toy.source()))
    api.run(resource, "recreate")
    api.run(resource, "destroy")
    api.delete(f"resources/{resource['id']}")
    before = files(expiring)
    expiring.sweep()
    erased = {key.split("/", 2)[2] for key in before - files(expiring)}
    assert erased == {"changes/0", "plan.json"} and len(before - files(expiring)) == 2 * 4


def test_the_plan_that_an_adoptions_verdict_is_read_from_stays(expiring):
    api, store = Api(expiring), expiring.services.store
    resource = api.create(api.template(toy.source()))
    run = api.run(resource)
    stored = store.must(Resource, resource["id"])
    stored.adopted = True
    store.save(stored)
    expiring.sweep()
    assert api.get(f"runs/{run['id']}/plan")["items"] and "expired" in api.logs(run)


def test_what_an_apply_left_is_worked_out_before_its_plan_goes(expiring):
    api = Api(expiring)
    api.provisioned(api.template(toy.source()))
    (held,) = (key for key in files(expiring) if key.endswith("/held-objects"))
    expiring.services.artifacts.erase(held)
    applied_objects._held.cache_clear()
    expiring.sweep()
    assert held in files(expiring)


def test_the_portal_and_the_cli_say_that_a_real_runs_plan_and_log_have_expired(tmp_path, gp):
    with LocalPlatform(tmp_path / "data", GROUNDPLAN_PLAN_AND_LOG_DAYS="1e-12") as platform:
        api = Api(platform)
        run = api.run(api.create(api.template()))
        sweep = stack("codebuild").function("Sweep")
        assert "FunctionError" not in platform.aws("lambda").invoke(FunctionName=sweep, Payload="{}")
        page = portal_of(api)(f"/runs/{run['id']}")
        assert page.status == 200 and "changes have expired" in page.text and "No changes" not in page.text
        assert "This log has expired" in gp("logs", run["id"], on=api)
        assert "changes have expired" in gp("plan", run["id"], on=api, code=6)


def test_the_sweep_goes_on_from_where_it_stopped(expiring):
    api = Api(expiring)
    run = api.run(api.create(api.template(toy.source())))
    expiring.sweep()
    log_of(expiring, run)
    expiring.sweep()
    assert api.logs(run) == "line 0\nline 1\n"
