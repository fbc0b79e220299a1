"""A test platform has its calls judged when it stops. These tests cover the judge and what it cannot see."""

import json

import pytest

from groundplan.adapters.state_backends.s3 import session_policy
from groundplan.domain.storages import S3Config
from support.platform import LocalPlatform
from support.privileges import Need, stack

RUNNERS = ["codebuild", "fargate"]


@pytest.fixture(params=RUNNERS)
def deployed(request):
    return stack(request.param)


def bucket(deployed, name):
    return "arn:aws:s3:::" + deployed.variables[f"GROUNDPLAN_{name}_BUCKET"]


def test_a_call_that_its_role_would_not_allow_fails_the_platforms_stop(tmp_path):
    deployed = stack("codebuild")
    call = {"action": "s3:GetObject", "resource": f"{bucket(deployed, 'STATE')}/a"}
    platform = LocalPlatform(tmp_path)
    (tmp_path / "calls.jsonl").write_text(json.dumps({"function": deployed.function("Api"), **call}) + "\n")
    with pytest.raises(AssertionError, match=r"FunctionsApi\w+ lacks s3:GetObject on .*/a"):
        platform.stop()


def test_the_record_holds_the_calls_of_functions_sessions_and_opentofu(platform, api, echo):
    resource = api.provisioned(echo)
    api.get(f"resources/{resource['id']}/state/versions")
    calls = [json.loads(line) for line in (platform.data / "calls.jsonl").read_text().splitlines()]
    seen = {(call["function"], call["action"], call.get("role")) for call in calls}
    deployed = stack("codebuild")
    state_role = deployed.variables["GROUNDPLAN_STATE_ROLE_ARN"]
    assert seen >= {
        (deployed.function("Steps"), "codebuild:StartBuild", None),
        (deployed.function("Api"), "s3:ListBucketVersions", state_role),
        (None, "s3:PutObject", state_role),
    }
    # The API only presigns this write.
    uploads = [call for call in calls if "/uploads/" in call["resource"] and call["action"] == "s3:PutObject"]
    assert deployed.function("Api") in {call["function"] for call in uploads}


def test_a_deny_wins_and_conditions_count(deployed):
    api, publish = deployed.function("Api"), deployed.function("Publish")
    assert not deployed.missing("sts:AssumeRole", "arn:aws:iam::210987654321:role/target", api)
    assert deployed.missing("sts:AssumeRole", deployed.variables["GROUNDPLAN_RUNNER_ROLE_ARN"], api)
    assert not deployed.missing("s3:GetObject", f"{bucket(deployed, 'ARTIFACT')}/blobs/a", publish)
    assert deployed.missing("kms:Decrypt", deployed.variables["GROUNDPLAN_KEY_ARN"], publish)


def test_a_session_has_only_what_its_policy_allows_and_the_key_counts(deployed):
    config = S3Config(bucket=deployed.variables["GROUNDPLAN_STATE_BUCKET"], region="us-east-1")
    role, state = deployed.variables["GROUNDPLAN_STATE_ROLE_ARN"], bucket(deployed, "STATE")
    plan, apply = (json.dumps(session_policy(config, "a", "aws", write)) for write in (False, True))
    assert not deployed.missing("s3:PutObject", f"{state}/a", role=role, policy=apply)
    assert not deployed.missing("s3:GetObject", f"{state}/a", role=role, policy=plan)
    assert deployed.missing("s3:GetObject", f"{state}/b", role=role, policy=apply)
    assert deployed.missing("s3:PutObject", f"{state}/a", role=role, policy=plan) == [
        Need("s3:PutObject", f"{state}/a"),
        Need("kms:GenerateDataKey", deployed.variables["GROUNDPLAN_KEY_ARN"], "s3"),
    ]


@pytest.mark.parametrize(
    ("function", "action", "prefix"),
    [
        *(("Api", "s3:PutObject", prefix) for prefix in ("uploads", "tasks", "bundles", "rescued")),
        *(("Api", "s3:GetObject", prefix) for prefix in ("uploads", "tasks", "bundles", "rescued")),
        ("Portal", "s3:PutObject", "uploads"),
        ("Portal", "s3:GetObject", "rescued"),
    ],
)
def test_a_function_may_do_what_it_presigns(deployed, function, action, prefix):
    assert not deployed.missing(
        action, f"{bucket(deployed, 'ARTIFACT')}/{prefix}/a", deployed.function(function)
    )


def test_lambda_may_read_each_source_and_reach_each_destination_with_the_functions_role(deployed):
    template = deployed.template
    uses = []
    for _, mapping in template.of_type("AWS::Lambda::EventSourceMapping"):
        source = mapping["EventSourceArn"]
        actions = {
            "sqs": "sqs:ReceiveMessage sqs:DeleteMessage sqs:GetQueueAttributes",
            "dynamodb": "dynamodb:DescribeStream dynamodb:GetRecords dynamodb:GetShardIterator",
        }[source.split(":")[2]]
        uses += [(action, source, mapping["FunctionName"]) for action in actions.split()]
    for type in ("EventSourceMapping", "EventInvokeConfig"):
        for _, each in template.of_type(f"AWS::Lambda::{type}"):
            if failure := each.get("DestinationConfig", {}).get("OnFailure"):
                uses.append(("sqs:SendMessage", failure["Destination"], each["FunctionName"]))
    assert len(uses) == 8
    for action, resource, function in uses:
        assert not deployed.missing(action, resource, function.removesuffix(":live"))


def test_the_queues_need_no_key_and_the_key_leaves_access_to_iam(deployed):
    for _, queue in deployed.template.of_type("AWS::SQS::Queue"):
        assert queue["SqsManagedSseEnabled"] and "KmsMasterKeyId" not in queue
    ((_, key),) = deployed.template.of_type("AWS::KMS::Key")
    (statement,) = key["KeyPolicy"]["Statement"]
    assert (statement["Effect"], statement["Action"]) == ("Allow", "kms:*")
    assert statement["Principal"]["AWS"].endswith(":root")


def test_the_runner_reaches_no_table_key_state_or_other_role(deployed):
    variables = deployed.variables
    table = f"arn:aws:dynamodb:us-east-1:123456789012:table/{variables['GROUNDPLAN_TABLE']}"
    wanted = [
        ("dynamodb:GetItem", table),
        ("kms:Decrypt", variables["GROUNDPLAN_KEY_ARN"]),
        ("s3:GetObject", f"{bucket(deployed, 'STATE')}/a"),
        ("s3:GetObject", f"{bucket(deployed, 'ARTIFACT')}/bundles/a"),
        ("sts:AssumeRole", variables["GROUNDPLAN_STATE_ROLE_ARN"]),
    ]
    role = variables["GROUNDPLAN_RUNNER_ROLE_ARN"]
    assert deployed.roles[role]
    for call in wanted:
        assert deployed.missing(*call, role=role) == list(deployed.needs(*call))
