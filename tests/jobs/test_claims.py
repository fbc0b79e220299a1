"""Which runner gets a job, and what a rotation of the signing key leaves working. In memory, as on AWS."""

import json
import re
from datetime import timedelta

import pytest

from groundplan.adapters import keyring
from groundplan.adapters.compute import Fargate
from groundplan.domain.jobs import Job
from groundplan.domain.runs.run import Run
from groundplan.services.notifications import links
from groundplan_functions.api import handler
from support import toy
from support.api import Api


@pytest.fixture
def api(memory):
    return Api(memory)


@pytest.fixture
def template(api):
    return api.template(toy.source())


def job_of(memory, run):
    store = memory.services.store
    return store.must(Job, store.must(Run, run["id"]).job)


def claim_status(memory, job, role, session):
    """As API Gateway hands over a claim whose signature it has verified."""
    code = memory.services.keyring.signature("claim", job.id, job.queued_at)
    signer = f"arn:aws:sts::123456789012:assumed-role/{role}/{session}"
    event = {
        "version": "2.0",
        "rawPath": "/v1/runner/claim",
        "rawQueryString": "",
        "headers": {},
        "requestContext": {
            "http": {"method": "POST"},
            "stage": "$default",
            "authorizer": {"iam": {"userArn": signer}},
        },
        "body": json.dumps({"job": job.id, "code": code, "nonce": session, "compute_id": job.compute_id}),
    }
    return handler.handler(event, None)["statusCode"]


def test_a_second_build_cannot_claim_anothers_job_even_with_its_code(api, memory, template):
    memory.hold_jobs = True
    mine, other = (job_of(memory, api.start(api.create(template))) for _ in range(2))
    memory.services.deployment = memory.services.deployment.model_copy(update={"local": False})
    session, other_session = (f"AWSCodeBuild-{job.compute_id.partition(':')[2]}" for job in (mine, other))
    assert claim_status(memory, mine, "runner", other_session) == 401
    assert claim_status(memory, mine, "another-role", session) == 401
    assert claim_status(memory, mine, "runner", session) == 200


def test_a_runner_that_is_quicker_than_the_record_of_its_start_is_asked_to_wait(api, memory, template):
    memory.hold_jobs = True
    job = job_of(memory, api.start(api.create(template)))
    job.compute_id = None
    memory.services.store.save(job)
    memory.services.deployment = memory.services.deployment.model_copy(update={"local": False})
    assert claim_status(memory, job, "runner", "AWSCodeBuild-any") == 503


def test_a_fargate_task_signs_as_its_id():
    assert Fargate("{}").session_name("arn:aws:ecs:eu-west-1:123456789012:task/cluster/0a1b2c") == "0a1b2c"


def die_before_the_claim(memory, run):
    (build,) = memory.jobs
    build.kill()
    if (job_id := memory.services.store.must(Run, run["id"]).job) is not None:
        job = memory.services.store.must(Job, job_id)
        job.retry_at = job.queued_at
        memory.services.store.save(job)
        memory.sweep()


def test_an_approval_outlives_a_runner_that_dies_before_its_claim(api, memory, template):
    run = api.plan(api.create(template))
    memory.hold_jobs = True
    api.approve(run)
    die_before_the_claim(memory, run)
    memory.finish_jobs()
    assert api.get(f"runs/{run['id']}")["status"] == "done"


def test_a_runner_that_always_dies_ends_the_run_with_the_cause(api, memory, template):
    memory.hold_jobs = True
    run = api.start(api.create(template))
    for _ in range(3):
        die_before_the_claim(memory, run)
    assert "ended as FAILED" in api.wait(run, "error")["error"]


@pytest.fixture
def rotate(api, monkeypatch):
    """Without the half minute in which other functions learn of the key."""
    monkeypatch.setattr(keyring, "_ROTATION_DELAY", timedelta(0))
    monkeypatch.setattr(keyring, "SIGNING_KEY_SECONDS", 0)
    api.platform.services.keyring._trusted_until = 0
    return lambda **body: api.post("signing-key/rotate", body)


def test_a_rotation_ends_no_run_and_the_old_key_signs_nothing_new(api, memory, template, rotate):
    resource = api.create(template)
    memory.hold_jobs = True
    run = api.start(resource)
    old = job_of(memory, run)
    memory.jobs[0].step()
    fingerprint = memory.services.keyring.seal("secret").fingerprint

    rotate()
    memory.finish_jobs()
    api.approve(api.wait(run, "approval_pending"))
    new = job_of(memory, run)
    by_old_key = memory.services.keyring.signature("claim", new.id, old.queued_at)
    api.post("runner/claim", {"job": new.id, "code": by_old_key, "nonce": "forged"}, 401)
    memory.finish_jobs()

    assert api.get(f"runs/{run['id']}")["status"] == "done"
    assert memory.services.keyring.seal("secret").fingerprint == fingerprint
    assert len(api.all("audit", type="signing_key.rotated")) == 1


def test_a_mailed_link_outlives_a_rotation_unless_it_is_revoked(api, memory, template, rotate):
    run = api.plan(api.create(template))
    key = re.search(r"key=(dlv_\w+\.\w+)", str(memory.mail.sent[-1]))[1]
    rotate()
    assert links.look(memory.services, key).verdict == "open"
    rotate(revoke_links=True)
    assert links.look(memory.services, key).verdict == "invalid"
    api.finish(run)
