"""Takes a platform through the features that make different AWS calls, so that every function has work."""

import json
from contextlib import suppress

import psutil

from support import toy
from support.api import unique
from support.batches import Batch
from support.failures import record, rewrite, runner_pid, sweep, sweep_until
from support.gates import GATED, Gate
from support.outbox import mail
from support.plain_forms import portal_of
from support.platform import eventually
from support.receiver import Receiver


def tour(api, folder):
    template = api.template(toy.source())
    resource = _provision_with_notifications(api, template)
    _administer_state(api, resource)
    _use_the_portal(api, resource)
    _recover_from_a_hung_runner(api, Gate(folder / "gate"))
    _operate(api)
    _destroy_in_a_cascade(api, resource)


def _provision_with_notifications(api, template):
    policy = api.post("policies", {"name": unique(), "rego": toy.KEEP_PRODUCTION})["name"]
    eventually(lambda: api.get(f"policies/{policy}")["status"] == "ready", "the policy")
    resource = api.create(template, variables={"password": "a secret"})
    address = f"{unique()}@example.com"
    approver = api.person("owner", resource, email=address)
    with Receiver() as hook:
        new = {"channel": "webhook", "target": hook.url, "scope": resource["id"]}
        subscription = api.post("subscriptions", new)
        run = api.plan(resource)
        assert mail(api.platform, address).link
        approver.finish(run)
        eventually(lambda: hook.calls, "the webhook")
        api.delete(f"subscriptions/{subscription['id']}")
    assert "Apply complete" in api.logs(run)
    api.get(f"runs/{run['id']}/plan")
    api.get(f"resources/{resource['id']}/graph")
    assert api.post(f"resources/{resource['id']}/outputs/password/reveal")["value"] == "a secret"
    return resource


def _administer_state(api, resource):
    state = f"resources/{resource['id']}/state"
    first = api.all(f"{state}/versions")[0]
    api.edit(resource, variables={"size": "large"})
    api.run(resource, "update")
    download = api.post(f"{state}/download", {"version": first["id"]})
    assert api.http.get(download["url"]).json()["resources"]
    api.post(f"{state}/restore", {"version": first["id"]})


def _use_the_portal(api, resource):
    page = portal_of(api)
    below = f"/resources/{resource['id']}"
    for path in ("/", below, f"{below}/state", f"{below}/graph", "/admin/dead-letters"):
        assert page(path).status == 200, path


def _recover_from_a_hung_runner(api, gate):
    platform, run = api.platform, api.plan(api.create(api.template(GATED), variables=gate.variables))
    api.approve(run)
    gate.reached()
    job = record(platform, "run", run["id"])["job"]
    runner = psutil.Process(runner_pid(platform, run))

    def is_told_to_stop():
        rewrite(platform, "job", job, seen_at="2020-01-01T00:00:00Z")
        return sweep(platform) and record(platform, "job", job)["stopped_because"]

    runner.suspend()
    try:
        eventually(is_told_to_stop, "the job to be stopped")
    finally:
        # CodeBuild has killed it already, and Fargate would in two minutes.
        with suppress(psutil.NoSuchProcess):
            runner.kill()
    sweep_until(platform, lambda: api.get(f"runs/{run['id']}")["status"] == "error")


def _operate(api):
    platform = api.platform
    queue = platform.environment["GROUNDPLAN_DEAD_LETTERS_URL"]
    platform.aws("sqs").send_message(QueueUrl=queue, MessageBody=json.dumps({"given": "up"}))
    (letter,) = eventually(lambda: api.all("dead-letters"), "the dead letter")
    api.delete(f"dead-letters/{letter['id']}")
    assert sweep(platform)
    assert api.get("doctor")["findings"]
    assert api.all("audit")


def _destroy_in_a_cascade(api, resource):
    cascade = Batch(api, action="destroy", root=resource["id"])
    cascade.approve()
    cascade.rest("done")
    api.delete(f"resources/{resource['id']}")
