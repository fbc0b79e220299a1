"""The jobs of a batch take turns on a runner, so that few builds are started."""

from datetime import timedelta

import pytest

from groundplan.domain.base import ids
from groundplan.domain.jobs import Job, Pool
from groundplan.wire import jobs
from support.clock import fast_forward
from support.forecasts import Change, Shop, entry
from support.memory import MemoryPlatform
from support.memory.runner import JobOver, SimulatedJob


@pytest.fixture
def memory():
    with MemoryPlatform(linger_seconds=45) as running:
        yield running
    assert not running.errors


@pytest.fixture
def later(monkeypatch):
    return fast_forward(monkeypatch)


def forecast(shop: Shop, entries=None):
    """Also counts the builds that are started from here on."""
    before = len(shop.memory.builds)
    change = Change(shop.developer, resources=entries or shop.entries(), forecast=True)
    return change, lambda: len(shop.memory.builds) - before


def test_one_runner_forecasts_and_applies_a_chain(shop):
    change, started = forecast(shop)
    change.approve(shop.owner)
    change.rest("done")
    assert started() == 1
    shop.memory.finish_jobs()
    assert not shop.memory.jobs


def test_a_late_approval_starts_one_more_runner(shop, later):
    change, started = forecast(shop)
    later(seconds=46)
    shop.memory.finish_jobs()
    assert not shop.memory.jobs
    change.approve(shop.owner)
    change.rest("done")
    assert started() == 2


def test_members_with_other_integrations_get_another_runner(shop):
    shop.admin.post("integrations", {"name": "vault", "kind": "variables", "secrets": {"KEY": "a-dummy-key"}})
    entries = shop.entries()
    entries[0]["integrations"] = ["vault"]
    before = len(shop.memory.builds)
    Change(shop.admin, resources=entries, forecast=True).rest("approval_pending")
    assert len(shop.memory.builds) - before == 2


def test_a_runner_never_goes_on_to_another_batch(shop):
    _, started = forecast(shop)
    forecast(shop, shop.entries("test"))
    assert started() == 2


def test_a_runner_whose_task_failed_takes_no_further_job(shop):
    entries = [entry("dev", "environment", shop.team), *(entry(name, "network", "dev") for name in "ab")]
    before = len(shop.memory.builds)
    change = Change(shop.developer, resources=entries, forecast=True, concurrency=1)
    shop.memory.fail_applies = True
    change.approve(shop.owner)
    change.rest("stopped")
    assert change.statuses() == {"dev": "done", "a": "error", "b": "error"}
    assert len(shop.memory.builds) - before == 2


@pytest.mark.parametrize("when", ["before it is taken", "after it is taken"])
def test_a_spare_runners_death_costs_no_run(shop, later, when):
    change, started = forecast(shop)
    [spare] = shop.memory.jobs
    shop.memory.hold_jobs = True
    if when == "before it is taken":
        spare.kill()
    change.approve(shop.owner)
    if when == "after it is taken":
        spare.kill()
        later(seconds=5)
    shop.memory.hold_jobs = False
    shop.memory.sweep()
    change.rest("done")
    assert started() == 2


def test_an_ended_jobs_token_gets_no_credentials_and_only_briefly_the_next_jobs_tokens(shop):
    change, _ = forecast(shop)
    [spare] = shop.memory.jobs
    old = spare._token
    with pytest.raises(JobOver):
        spare._call("credentials", jobs.CredentialsRequest(purpose="backend"))
    shop.memory.hold_jobs = True
    change.approve(shop.owner)
    first, repeated = spare._call("task"), spare._call("task")
    assert first == repeated and first["next_job"]["token"] != old
    spare.step()
    assert spare.task.kind == "plan"
    spare._token = old
    assert jobs.Assignment.model_validate(spare._call("task")) == jobs.Assignment()


def test_a_runner_that_is_told_to_exit_is_not_listed_as_spare(shop, later):
    shop.memory.hold_jobs = True
    shop.developer.post("batches", {"action": "apply", "resources": shop.entries()}, 202)
    [runner] = shop.memory.jobs
    runner.step()
    report = runner._do(runner.task)
    # The first reply is lost, and the report is repeated after the wait for an approval is over.
    runner._call("result", report)
    later(seconds=46)
    assert jobs.Assignment.model_validate(runner._call("result", report)) == jobs.Assignment()
    job = shop.memory.services.store.must(Job, runner._token.split(".")[1])
    assert job.status == "ended" and not job.has_spare_runner


def test_a_spare_runner_leaves_when_a_queued_job_needs_its_place(later):
    with MemoryPlatform(linger_seconds=45, max_jobs=1) as memory:
        shop = Shop(memory)
        change, _ = forecast(shop)
        [spare] = memory.jobs
        memory.hold_jobs = True
        shop.developer.start(change.members()["dev-net"]["resource"], "dry_run")
        later(seconds=3)
        spare.step()
        assert spare.status == "SUCCEEDED"


def test_spare_and_working_runners_together_stay_within_max_jobs(later):
    with MemoryPlatform(linger_seconds=45, max_jobs=3) as memory:
        shop = Shop(memory)
        entries = [entry("dev", "environment", shop.team), *(entry(name, "network", "dev") for name in "abc")]
        change, _ = forecast(shop, entries)
        spares = memory.jobs
        memory.hold_jobs = True
        for name in "ab":
            shop.developer.start(change.members()[name]["resource"], "dry_run")
        later(seconds=3)
        for spare in spares:
            spare.step()
        assert (len(spares), len(memory.jobs)) == (3, 3)


def test_a_runner_that_has_files_of_a_module_lying_about_takes_no_further_job(shop, monkeypatch):
    do = SimulatedJob._do
    monkeypatch.setattr(
        SimulatedJob, "_do", lambda *given: do(*given).model_copy(update={"takes_another_job": False})
    )
    _, started = forecast(shop)
    assert started() == 3


def running_job(**fields):
    pool = Pool(batch="batch_1", integrations=[], storage="default")
    fields = {"pool": pool, "compute_id": "build", "claimed_at": ids.now(), **fields}
    return Job(id="job_1", kind="run", subject="run_1", status="running", **fields)


@pytest.mark.parametrize(
    ("fields", "is_offered"),
    [
        ({}, True),
        ({"pool": None}, False),
        ({"minutes": 45, "runner_since": ids.now() - timedelta(minutes=3)}, False),
        ({"stop_at": ids.now()}, False),
        ({"runner_since": ids.now() - timedelta(minutes=31)}, False),
    ],
)
def test_which_runners_are_offered(fields, is_offered):
    job = running_job(**fields)
    job.offer_runner_if_ending(45)
    assert not job.has_spare_runner
    job.end()
    assert job.has_spare_runner == is_offered


def test_a_later_job_must_end_within_the_time_limit_of_its_runners_build():
    earlier = running_job(minutes=60, claimed_at=ids.now() - timedelta(minutes=20))
    job = running_job()
    job.take_runner_of(earlier)
    assert 29 * 60 < job.time_for_task(3600) <= 30 * 60
