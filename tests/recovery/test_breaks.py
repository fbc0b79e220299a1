import json
import signal

import psutil

from groundplan.adapters.tools import toolchain
from recovery.scenes import events, held_at_the_gate, killed_at_the_gate, lock_of, orphans
from support.api import Api
from support.failures import inject, invoke, runner_pid, sweep_until
from support.gates import GATED, Gate
from support.lifecycle import counts, stands
from support.platform import LocalPlatform, eventually

TALLY = """
variable "file" {}
resource "terraform_data" "this" {
  provisioner "local-exec" { command = "echo applied >> ${var.file}" }
}
"""


def waiting(api, run):
    return eventually(lambda: api.get(f"runs/{run['id']}")["waiting"], "the run to say why it waits")


def test_steps_that_are_delivered_twice_and_replies_that_are_lost_apply_once(api, tmp_path):
    resource = api.create(api.template(TALLY), variables={"file": str(tmp_path / "tally")})
    twice = [{"kind": f"duplicate_{what}"} for what in ("step", "stream", "message", "event")]
    lost = [
        {"kind": "lost_reply", "call": call, "count": 2} for call in ("codebuild:*", "dynamodb:Transact*")
    ]
    inject(api.platform, *twice, *lost)
    api.run(resource)
    assert {"duplicate_step", "lost_reply"} <= inject(api.platform).keys()
    assert (tmp_path / "tally").read_text() == "applied\n"
    assert len(events(api, resource, "run.applied")) == 1


def test_the_sweep_takes_up_a_run_whose_execution_never_started(api, echo):
    resource = api.create(echo)
    inject(api.platform, {"kind": "denied", "call": "states:StartExecution", "function": "*Api*"})
    run = api.start(resource, "dry_run")
    sweep_until(api.platform, lambda: api.get(f"runs/{run['id']}")["status"] == "done")
    assert inject(api.platform)["denied"]


def test_jobs_beyond_the_limit_wait_and_say_so(api, gated, echo, tmp_path):
    gates = [Gate(tmp_path / name) for name in "ab"]
    held = [held_at_the_gate(api, api.create(gated, variables=gate.variables), gate) for gate in gates]
    queued = [api.start(api.create(echo), "dry_run") for _ in range(3)]
    for run in queued:
        assert waiting(api, run) == "Waiting for a free runner. At most 2 can work at once."
        assert runner_pid(api.platform, run) is None
    api.post(f"runs/{queued.pop(0)['id']}/cancel")
    gates[0].open()
    assert [api.wait(run, "done")["waiting"] for run in queued] == [None, None]
    gates[1].open()
    for run in held:
        api.wait(run, "done")


def test_a_quota_refusal_is_retried_and_then_named(api, echo):
    resource = api.create(echo)
    inject(api.platform, {"kind": "job_quota", "count": 2})
    api.run(resource, "dry_run")
    assert inject(api.platform, {"kind": "job_quota"}) == {"job_quota": 2}

    run = api.start(resource)
    eventually(lambda: "Concurrently running builds" in waiting(api, run), "the quota to be named")
    error = api.wait(run, "error")["error"]
    assert "3 attempts" in error and "Concurrently running builds" in error
    assert "provision" in api.read(resource)["allowed_actions"]


def test_a_run_whose_step_fails_for_ever_still_ends(api, echo):
    resource = api.create(echo)
    inject(api.platform, {"kind": "denied", "call": "dynamodb:Query", "function": "*Steps*"})
    assert "gave up" in api.run(resource, expect="error")["error"]
    inject(api.platform)
    api.run(resource)


def test_a_killed_platform_keeps_approvals_and_applies_and_notices_who_died_with_it(
    api, gated, echo, tmp_path
):
    platform, gates = api.platform, [Gate(tmp_path / name) for name in "ab"]
    pending = api.plan(api.create(echo))
    survivor, victim = (api.create(gated, variables=gate.variables) for gate in gates)
    going_on, dying = held_at_the_gate(api, survivor, gates[0]), held_at_the_gate(api, victim, gates[1])
    api.edit(survivor, description="acknowledged")
    runner = psutil.Process(runner_pid(platform, dying))
    platform.stop(signal.SIGKILL)
    runner.kill()
    gates[0].open()
    platform.start()

    api.wait(going_on, "done")
    assert (api.read(survivor)["description"], api.outputs(survivor)) == ("acknowledged", {"text": "a"})
    assert "The runner died" in api.wait(dying, "error")["error"]
    assert lock_of(api, victim) is None and orphans(api, victim)["terraform_data.first"]["id"]
    assert api.finish(pending)["plan"]["digest"] == pending["plan"]["digest"]


def test_a_dead_fargate_task_is_noticed_and_the_next_one_finishes_its_work(tmp_path, gate):
    with LocalPlatform(tmp_path / "data", "--runner", "fargate") as platform:
        api = Api(platform)
        resource = api.create(api.template(GATED), variables=gate.variables)
        assert "the ECS task" in killed_at_the_gate(api, resource, gate)["error"]
        assert lock_of(api, resource) is None
        gate.open()
        api.run(resource)
        assert stands(api, resource) == ("provisioned", "done")


def test_a_version_can_be_run_by_terraform(api, gate):
    version = toolchain.TOOLS["terraform"].version
    template = api.template(GATED, engine={"name": "terraform", "version": version})
    resource = api.create(template, variables=gate.variables)
    killed_at_the_gate(api, resource, gate)
    gate.open()
    assert counts(api.run(resource))["import"] == 1
    state = json.loads(api.platform.object("state", resource["storage_path"]))
    assert (state["terraform_version"], api.outputs(resource)) == (version, {"text": "a"})
    assert counts(api.run(resource, "destroy"))["destroy"] == 3
    assert stands(api, resource) == ("destroyed", "done")


def test_an_execution_hands_over_before_its_history_is_full(api, echo):
    platform, run = api.platform, api.plan(api.create(echo))
    machines = platform.aws("stepfunctions")
    machine = platform.environment["GROUNDPLAN_MACHINE_ARN"]
    first = f"{machine.replace(':stateMachine:', ':execution:')}:{run['id']}"

    def history(arn):
        return [each["type"] for each in machines.get_execution_history(executionArn=arn)["events"]]

    eventually(lambda: history(first)[-1] == "TaskSubmitted", "the first execution to sleep")
    assert invoke(
        platform, "steps.handler", {"step": "next", "id": run["id"], "turn": 1000, "execution": run["id"]}
    )
    eventually(lambda: history(f"{first}-1")[-1] == "TaskSubmitted", "the second execution to sleep")
    api.finish(run)
    eventually(lambda: history(f"{first}-1")[-1] == "ExecutionSucceeded", "the second execution to end")
