"""A plan's job waits a while for an approval, and then applies the plan itself."""

import os
import signal

import pytest

from support.api import Api, unique
from support.forecasts import Change, entry
from support.platform import LocalPlatform, eventually


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    settings = {"GROUNDPLAN_LINGER_SECONDS": "3600", "GROUNDPLAN_MAX_JOBS": "1"}
    with LocalPlatform(tmp_path_factory.mktemp("lingering") / "data", **settings) as platform:
        yield Api(platform)


@pytest.fixture(scope="module")
def echo(api):
    return api.template()


def runners(api):
    return [int(file.read_text()) for file in (api.platform.data / "jobs").glob("*.pid")]


def jobs_started(api):
    return api.http.get(f"{api.platform.aws_url}/_groundplan/usage").json()["used"]["codebuild StartBuild"]


def test_a_quick_approval_needs_no_second_job(api, echo):
    before = jobs_started(api)
    resource = api.provisioned(echo)
    assert api.outputs(resource)["stored"] == "hello:1"
    assert jobs_started(api) == before + 1


def test_a_real_runner_goes_on_to_the_next_job_of_its_batch(api, echo):
    first, second = unique(), unique()
    reading = entry(second, echo, references={"text": {"resource": first, "output": "stored"}})
    before = jobs_started(api)
    change = Change(api, resources=[entry(first, echo), reading], forecast=True)
    change.approve(api)
    change.rest("done")
    assert api.outputs(change.members()[second]["resource"])["stored"] == "hello:1:1"
    # There are four jobs. A runner that looks at the very moment when one is queued gives way to it.
    assert jobs_started(api) - before < 4


def test_a_waiting_job_gives_way_to_a_queued_one_and_ends_with_a_rejection(api, echo):
    first = api.plan(api.create(echo))
    second = api.plan(api.create(echo))
    api.post(f"runs/{second['id']}/reject")
    eventually(lambda: not runners(api), "the runners to end")
    api.finish(first)


def test_an_approval_outlives_the_job_that_waited_for_it(api, echo):
    eventually(lambda: not runners(api), "earlier runners to end")
    resource = api.create(echo)
    run = api.plan(resource)
    [runner] = runners(api)
    os.kill(runner, signal.SIGSTOP)
    api.approve(run)
    os.kill(runner, signal.SIGKILL)
    api.finish(run)
    assert api.outputs(resource)["stored"] == "hello:1"
