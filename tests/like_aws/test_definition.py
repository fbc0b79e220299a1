"""The state machine's definition on moto's interpreter, which shares no code with local mode's."""

import json

import pytest

from like_aws import step_functions
from like_aws.platforms import platform_with
from support.api import unique
from support.platform import eventually

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    with platform_with(step_functions, tmp_path_factory.mktemp("machine") / "data") as running:
        yield running


class Execution:
    def __init__(self, platform, machine, name):
        self._states = platform.aws("stepfunctions")
        self._arn = f"{machine.replace(':stateMachine:', ':execution:')}:{name}"

    def history(self):
        return self._states.get_execution_history(executionArn=self._arn)["events"]

    def entered(self):
        return [
            each["stateEnteredEventDetails"]["name"]
            for each in self.history()
            if "stateEnteredEventDetails" in each
        ]

    def count(self, type):
        return sum(each["type"] == type for each in self.history())

    def outcome(self):
        def ended():
            status = self._states.describe_execution(executionArn=self._arn)["status"]
            return status != "RUNNING" and status

        return eventually(ended, "the execution to end")


def altered_execution(platform, run, alter):
    """Drives the run with a changed copy of the stack's definition. Steps are idempotent, so that is safe."""
    states = platform.aws("stepfunctions")
    original = states.describe_state_machine(stateMachineArn=platform.environment["GROUNDPLAN_MACHINE_ARN"])
    definition = json.loads(original["definition"])
    alter(definition["States"])
    copy = states.create_state_machine(
        name=unique(), definition=json.dumps(definition), roleArn=original["roleArn"]
    )["stateMachineArn"]
    states.start_execution(
        stateMachineArn=copy, name=run["id"], input=json.dumps({"id": run["id"], "turn": 0})
    )
    return Execution(platform, copy, run["id"])


def test_task_tokens_take_a_run_through_plan_approval_and_apply(api, echo):
    resource = api.create(echo)
    run = api.plan(resource)
    execution = Execution(api.platform, api.platform.environment["GROUNDPLAN_MACHINE_ARN"], run["id"])
    eventually(lambda: execution.entered()[-1] == "Approval", "the execution to wait for the approval")
    api.finish(run)
    assert api.outputs(resource)["stored"] == "hello:1"
    assert execution.outcome() == "SUCCEEDED"
    phases = [name for name in execution.entered() if name not in ("Next", "Which")]
    assert list(dict.fromkeys(phases)) == ["Plan", "Approval", "Apply", "End"]
    # Every wait was ended by its token, and none by a failure or a timeout.
    assert execution.count("TaskSubmitted") == len(phases) - 1
    assert execution.count("TaskSucceeded") == execution.count("TaskScheduled")


def test_a_wait_that_times_out_asks_again_with_the_same_run(api, echo):
    run = api.plan(api.create(echo))
    execution = altered_execution(
        api.platform, run, lambda states: states["Approval"].update(TimeoutSeconds=1)
    )
    eventually(lambda: execution.entered().count("Approval") > 1, "a second wait")
    assert execution.count("TaskTimedOut")
    api.post(f"runs/{run['id']}/cancel", {})
    assert execution.outcome() == "SUCCEEDED"


def test_a_definition_with_a_wrong_path_fails_on_this_interpreter(api, echo):
    run = api.plan(api.create(echo))
    execution = altered_execution(
        api.platform, run, lambda states: states["Next"].update(OutputPath="$.Result")
    )
    assert execution.outcome() == "FAILED"
    assert "Approval" not in execution.entered()
