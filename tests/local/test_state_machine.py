import json
import subprocess
import sys
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from local.harness import Platform, eventually, probe_template, unique


def token_of(platform, name):
    return eventually(lambda: [each["token"] for each in platform.notes("steps", name) if "token" in each])[0]


def history(platform, arn):
    pages = (
        platform.aws("stepfunctions")
        .get_paginator("get_execution_history")
        .paginate(executionArn=arn, maxResults=7)
    )
    return [event for page in pages for event in page["events"]]


def ending(platform, arn):
    eventually(lambda: platform.execution_status(arn) != "RUNNING")
    return platform.execution_status(arn)


def test_an_execution_waits_for_its_token_which_counts_once(probed):
    name, states = unique("approval"), probed.aws("stepfunctions")
    arn = probed.start_execution(name)
    token = token_of(probed, name)
    assert probed.execution_status(arn) == "RUNNING"
    states.send_task_success(taskToken=token, output="{}")
    with pytest.raises(ClientError, match="TaskTimedOut"):
        states.send_task_success(taskToken=token, output="{}")
    assert ending(probed, arn) == "SUCCEEDED"
    entered = [
        each["stateEnteredEventDetails"]["name"] for each in history(probed, arn) if "Entered" in each["type"]
    ]
    assert entered == ["Next", "Which", "Approval", "Next", "Which", "End"]


def test_a_token_can_be_answered_before_its_function_returns(probed):
    assert ending(probed, probed.start_execution(unique("approval-eager"))) == "SUCCEEDED"


def test_a_failed_task_keeps_its_cause_and_is_caught(probed):
    name = unique("apply")
    arn = probed.start_execution(name)
    probed.aws("stepfunctions").send_task_failure(
        taskToken=token_of(probed, name), error="Dead", cause="killed"
    )
    assert ending(probed, arn) == "SUCCEEDED"
    (failure,) = [
        each["taskFailedEventDetails"] for each in history(probed, arn) if each["type"] == "TaskFailed"
    ]
    assert (failure["error"], failure["cause"]) == ("Dead", "killed")


def test_a_failed_step_is_retried(probed):
    name = unique("end")
    block = probed.block(name)
    arn = probed.start_execution(name)
    eventually(lambda: any(each["type"] == "TaskFailed" for each in history(probed, arn)))
    block.unlink()
    assert ending(probed, arn) == "SUCCEEDED"


def test_a_name_starts_one_execution(probed):
    name = unique("approval")
    arn = probed.start_execution(name)
    assert probed.start_execution(name) == arn
    token = token_of(probed, name)
    probed.aws("stepfunctions").stop_execution(executionArn=arn)
    assert probed.execution_status(arn) == "ABORTED"
    assert len(probed.notes("steps", name)) == 2
    with pytest.raises(ClientError, match="ExecutionAlreadyExists"):
        probed.start_execution(name)
    with pytest.raises(ClientError, match="TaskTimedOut"):
        probed.aws("stepfunctions").send_task_success(taskToken=token, output="{}")
    with pytest.raises(ClientError, match="ExecutionDoesNotExist"):
        probed.execution_status(f"{arn}x")
    listed = probed.aws("stepfunctions").list_executions(
        stateMachineArn=probed.variables["GROUNDPLAN_MACHINE_ARN"], statusFilter="ABORTED"
    )
    assert name in [each["name"] for each in listed["executions"]]


def test_an_execution_with_no_matching_choice_fails(probed):
    arn = probed.start_execution(unique("nowhere"))
    assert ending(probed, arn) == "FAILED"
    assert (
        probed.aws("stepfunctions").describe_execution(executionArn=arn)["error"] == "States.NoChoiceMatched"
    )


SHAPING = {
    "StartAt": "Shape",
    "States": {
        "Shape": {
            "Type": "Pass",
            "InputPath": "$.run",
            "Parameters": {"first.$": "$.list[0]", "fixed": {"name.$": "$$.Execution.Name"}},
            "ResultPath": "$.shaped.deep",
            "Next": "Choose",
        },
        "Choose": {
            "Type": "Choice",
            "Choices": [
                {"Variable": "$.stop", "IsPresent": True, "Next": "Refuse"},
                {"Variable": "$.n", "IsNull": True, "Next": "Done"},
                {
                    "And": [
                        {"Variable": "$.n", "NumericGreaterThanEqualsPath": "$.shaped.deep.first"},
                        {"Not": {"Variable": "$.n", "NumericEquals": 7}},
                    ],
                    "Next": "Rest",
                },
            ],
            "Default": "Constant",
        },
        "Rest": {"Type": "Wait", "Seconds": 0, "OutputPath": "$.shaped", "Next": "Done"},
        "Constant": {"Type": "Pass", "Result": {"a": 1}, "End": True},
        "Refuse": {"Type": "Fail", "Error": "Refused", "Cause": "asked to"},
        "Done": {"Type": "Succeed"},
    },
}
INPUTS = [{"run": {"list": [5]}} | more for more in ({"n": 5}, {"n": 4}, {"n": 7}, {"n": None}, {"stop": 1})]
INPUTS.append({"run": {"list": []}})


@pytest.fixture(scope="module")
def altered(tmp_path_factory):
    text = json.dumps(probe_template()).replace(r"\"TimeoutSeconds\":3600", r"\"TimeoutSeconds\":1")
    template, machine = json.loads(text), {"StateMachineName": "shaping", "Definition": SHAPING}
    template["Resources"]["Shaping"] = {"Type": "AWS::StepFunctions::StateMachine", "Properties": machine}
    platform = Platform(tmp_path_factory.mktemp("altered"), template)
    try:
        yield platform.start()
    finally:
        platform.stop()


def test_a_wait_that_times_out_goes_round_again(altered):
    arn = altered.start_execution("approval-late")
    assert ending(altered, arn) == "SUCCEEDED"
    assert "TaskTimedOut" in [each["type"] for each in history(altered, arn)]


def test_data_is_shaped_and_choices_are_made_as_by_motos_interpreter(altered):
    def outcomes(*endpoint):
        command = [sys.executable, Path(__file__).with_name("probes") / "outcomes.py", *endpoint]
        given = json.dumps([SHAPING, INPUTS])
        return json.loads(
            subprocess.run(command, input=given, text=True, stdout=subprocess.PIPE, check=True).stdout
        )

    ours = outcomes(altered.about["aws_url"])
    assert ours == outcomes()
    assert [each["status"] for each in ours] == ["SUCCEEDED"] * 4 + ["FAILED"] * 2
