"""The calls that a platform really made, judged by an IAM evaluator that is not ours."""

import json
from types import SimpleNamespace

import pytest

from groundplan_local.protocol import ACCOUNT, arn
from integrations import emulators
from integrations.making import READER, ROLE, integration
from like_aws.evaluator import Account, simulator
from like_aws.tour import tour
from support.api import Api
from support.platform import LocalPlatform

pytestmark = pytest.mark.long

WRITES = ("s3:PutObject", "s3:DeleteObject", "s3:DeleteObjectVersion")
READS = ("s3:GetObject", "s3:GetObjectVersion")
JOB_ACTIONS = {
    "codebuild": {"codebuild:StartBuild", "codebuild:BatchGetBuilds", "codebuild:StopBuild"},
    "fargate": {"ecs:RunTask", "ecs:DescribeTasks", "ecs:StopTask"},
}


def recorded_calls(platform):
    return [json.loads(line) for line in (platform.data / "calls.jsonl").read_text().splitlines()]


def watch_a_run(api, aws_config):
    """The AssumeRole calls of a plan and of its apply: for the state, and for an integration's account."""
    platform, seen = api.platform, SimpleNamespace()

    def state_sessions():
        return {
            call["new_session_policy"]
            for call in recorded_calls(platform)
            if call["action"] == "sts:AssumeRole" and run["id"] in call["context"]["sts:RoleSessionName"]
        }

    # The simulated cloud records nothing, so the integration reaches it through a recorder.
    with emulators.serving(emulators.Recorder) as recorder:
        recorder.calls, recorder.upstream = [], platform.cloud_url
        keys = "aws_access_key_id = dummy\naws_secret_access_key = dummy"
        aws_config.write_text(f"[profile work]\n{keys}\nendpoint_url = {recorder.url}\n")
        config = {"region": "us-east-1", "profile": "work", "role_arn": ROLE, "read_only_role_arn": READER}
        name = integration(api, "aws", config)["name"]
        # Only an integration without a profile has a role template. The external id outlasts the change.
        api.patch(f"integrations/{name}", {"unset": ["profile"]})
        seen.role_template = api.get(f"integrations/{name}/role-template")["template"]
        api.patch(f"integrations/{name}", {"config": {"profile": "work"}})
        resource = api.create(api.template(), integrations=[name])
        run = api.plan(resource)
        (seen.plan_policy,) = state_sessions()
        api.finish(run)
        (seen.apply_policy,) = state_sessions() - {seen.plan_policy}
    seen.state_path = api.read(resource)["storage_path"]
    seen.external_ids = {each["RoleArn"]: each["ExternalId"] for each in recorder.calls if "RoleArn" in each}
    seen.other_external_id = integration(api, "aws", config)["external_id"]
    return seen


@pytest.fixture(scope="module", params=["codebuild", "fargate"])
def seen(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    profiles = {
        "GROUNDPLAN_USER_AWS_CONFIG": str(folder / "aws-config"),
        "GROUNDPLAN_USER_AWS_CREDENTIALS": str(folder / "aws-credentials"),
    }
    with LocalPlatform(folder / "data", "--runner", request.param, **profiles) as platform:
        tour(Api(platform), folder)
        seen = watch_a_run(Api(platform), folder / "aws-config")
    seen.runner, seen.calls = request.param, recorded_calls(platform)
    return seen


@pytest.fixture(scope="module")
def is_allowed():
    with simulator() as ask:
        yield ask


@pytest.fixture
def account(seen, is_allowed):
    return Account(seen.runner, is_allowed)


def state_file(account, path):
    return f"arn:aws:s3:::{account.variables['GROUNDPLAN_STATE_BUCKET']}/{path}"


def session_may(account, policy, action, resource):
    return account.allows(account.variables["GROUNDPLAN_STATE_ROLE_ARN"], action, resource, None, policy)


def test_every_recorded_call_is_allowed(seen, account):
    assert {call["function"] for call in seen.calls} == {None, *account.stack.functions}
    actions = {call["action"] for call in seen.calls}
    services = {"dynamodb", "events", "kms", "s3", "ses", "sqs", "states", "sts"}
    assert {action.partition(":")[0] for action in actions} >= services
    assert actions >= JOB_ACTIONS[seen.runner]
    assert [(call, missing) for call in seen.calls if (missing := account.missing(**call))] == []


@pytest.mark.parametrize("kind", ["identity", "trust", "session", "key", "bucket", "queue"])
def test_a_wrong_policy_of_each_kind_gets_a_recorded_call_refused(seen, account, kind):
    action, place = {
        "identity": ("states:StartExecution", ""),
        "trust": ("sts:AssumeRole", account.variables["GROUNDPLAN_STATE_ROLE_ARN"]),
        "session": ("s3:PutObject", state_file(account, seen.state_path)),
        "key": ("dynamodb:GetItem", ""),
        "bucket": ("s3:GetObject", state_file(account, seen.state_path)),
        "queue": ("sqs:SendMessage", ""),
    }[kind]
    call = next(
        each
        for each in seen.calls
        if each["action"] == action
        and each["resource"].startswith(place)
        and (kind != "session" or each["policy"] == seen.apply_policy)
    )
    assert not account.missing(**call)

    def misspell(resource, right, wrong):
        policy = json.dumps(account.resource_policies[resource])
        account.resource_policies[resource] = json.loads(policy.replace(right, wrong))

    match kind:
        case "identity":
            role = account.stack.functions[call["function"]]["Role"]
            account.identity_policies[role] = account.identity_policies[account.role_of("Bootstrap")]
        case "trust":
            misspell(call["resource"], "/functions/", "/function/")
        case "session":
            call = call | {"policy": seen.plan_policy}
        case "key":
            misspell(account.variables["GROUNDPLAN_KEY_ARN"], ACCOUNT, "210987654321")
        case "bucket" | "queue":
            # These policies deny what does not come over TLS.
            misspell(call["resource"].partition("/")[0], '"false"', '"true"')
    assert account.missing(**call)


def test_a_plans_credentials_read_the_state_and_cannot_write_it(seen, account):
    state = state_file(account, seen.state_path)
    assert session_may(account, seen.plan_policy, "s3:GetObject", state)
    for file in (state, f"{state}.tflock"):
        assert session_may(account, seen.apply_policy, "s3:PutObject", file)
        assert not [action for action in WRITES if session_may(account, seen.plan_policy, action, file)]


def test_a_runs_credentials_list_its_own_state_and_the_workspaces_but_not_the_bucket(seen, account):
    role = account.variables["GROUNDPLAN_STATE_ROLE_ARN"]
    bucket = state_file(account, "").removesuffix("/")
    prefixes = {seen.state_path: True, "env:/": True, "": False, "resources/": False}
    for prefix, allowed in prefixes.items():
        assert (
            account.allows(role, "s3:ListBucket", bucket, {"s3:prefix": prefix}, seen.plan_policy) == allowed
        )
    # S3 asks this before it answers 404 for an absent file.
    assert session_may(account, seen.plan_policy, "s3:ListBucket", bucket)


def test_a_runs_credentials_reach_no_other_state_and_nothing_else_of_the_platform(seen, account):
    own = state_file(account, seen.state_path)
    states = {
        call["resource"] for call in seen.calls if call["resource"].startswith(state_file(account, ""))
    } - {own, f"{own}.tflock"}
    assert states
    variables = account.variables
    for other in (*states, f"{own}2", f"{own}/below"):
        # The role itself may, so it is the session policy that refuses.
        assert session_may(account, None, "s3:PutObject", other)
        for policy in (seen.plan_policy, seen.apply_policy):
            assert not [action for action in READS + WRITES if session_may(account, policy, action, other)]
    for action, resource in (
        ("s3:DeleteObjectVersion", own),
        ("s3:GetObject", f"arn:aws:s3:::{variables['GROUNDPLAN_ARTIFACT_BUCKET']}/bundles/a"),
        ("kms:Decrypt", variables["GROUNDPLAN_KEY_ARN"]),
        ("sts:AssumeRole", variables["GROUNDPLAN_STATE_ROLE_ARN"]),
    ):
        assert not session_may(account, seen.apply_policy, action, resource)


def test_the_runners_own_role_may_make_none_of_the_recorded_calls(seen, account):
    runner = account.variables["GROUNDPLAN_RUNNER_ROLE_ARN"]
    assert account.identity_policies[runner]
    calls = {(call["action"], call["resource"]): call.get("context") for call in seen.calls}
    assert [call for call, context in calls.items() if account.allows(runner, *call, context)] == []


def test_a_target_role_trusts_only_the_platforms_functions_with_the_external_id(seen, account):
    for each in seen.role_template["Resources"].values():
        role = each["Properties"]
        target = f"{ROLE.partition(':role')[0]}:role{role['Path']}{role['RoleName']}"
        account.resource_policies[target] = role["AssumeRolePolicyDocument"]
    assert seen.external_ids.keys() == {ROLE, READER}
    assumers = {
        account.stack.functions[call["function"]]["Role"]
        for call in seen.calls
        if call["action"] == "sts:AssumeRole"
    }
    assert account.role_of("Api") in assumers
    strangers = [
        account.variables["GROUNDPLAN_RUNNER_ROLE_ARN"],
        account.variables["GROUNDPLAN_STATE_ROLE_ARN"],
        f"arn:aws:iam::{ACCOUNT}:role/administrator",
        account.role_of("Api").replace(account.variables["GROUNDPLAN_ROLE_PATH"], "/groundplan/another/"),
        account.role_of("Api").replace(ACCOUNT, "999999999999"),
    ]
    # With every permission on their own side, only the trust policy can refuse them.
    everything = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
    account.identity_policies |= {stranger: [everything] for stranger in strangers}

    def admitted(role, context):
        return {
            each for each in (*assumers, *strangers) if account.allows(each, "sts:AssumeRole", role, context)
        }

    for role, sent in seen.external_ids.items():
        assert admitted(role, {"sts:ExternalId": sent}) == assumers
        assert admitted(role, {"sts:ExternalId": seen.other_external_id}) == set()
        assert admitted(role, {}) == set()

    trust = account.resource_policies[ROLE]
    unconditional = [{**statement, "Condition": {}} for statement in trust["Statement"]]
    account.resource_policies[ROLE] = trust | {"Statement": unconditional}
    assert admitted(ROLE, {}) >= set(strangers[:-1])


def test_each_service_may_assume_the_role_that_the_stack_gives_it(account):
    template = account.stack.template
    takers = {
        "AWS::Lambda::Function": ("lambda", "Role"),
        "AWS::StepFunctions::StateMachine": ("states", "RoleArn"),
        "AWS::CodeBuild::Project": ("codebuild", "ServiceRole"),
        "AWS::ECS::TaskDefinition": ("ecs-tasks", "TaskRoleArn", "ExecutionRoleArn"),
    }
    for type, (service, *names) in takers.items():
        for role in (each[name] for _, each in template.of_type(type) for name in names):
            assert account.allows(f"{service}.amazonaws.com", "sts:AssumeRole", role)
            assert not account.allows("ec2.amazonaws.com", "sts:AssumeRole", role)


def test_the_state_machine_may_invoke_its_function_and_no_other(account):
    ((_, machine),) = account.stack.template.of_type("AWS::StepFunctions::StateMachine")
    states = json.loads(machine["DefinitionString"])["States"].values()
    (invoked,) = {state["Parameters"]["FunctionName"] for state in states if state["Type"] == "Task"}
    other = invoked.replace(account.stack.function("Steps"), account.stack.function("Bootstrap"))
    assert account.allows(machine["RoleArn"], "lambda:InvokeFunction", invoked)
    assert not account.allows(machine["RoleArn"], "lambda:InvokeFunction", other)


def test_each_rule_may_reach_its_function_and_its_dead_letter_queue(account):
    template, uses = account.stack.template, []
    for id, rule in template.of_type("AWS::Events::Rule"):
        source = template.reference(f"{id}.Arn")
        for target in rule["Targets"]:
            uses.append(("lambda:InvokeFunction", target["Arn"], source))
            if "DeadLetterConfig" in target:
                uses.append(("sqs:SendMessage", target["DeadLetterConfig"]["Arn"], source))
    assert {action for action, _, _ in uses} == {"lambda:InvokeFunction", "sqs:SendMessage"}
    for action, resource, source in uses:
        foreign = source.replace(ACCOUNT, "999999999999")
        assert account.allows("events.amazonaws.com", action, resource, {"aws:SourceArn": source})
        assert not account.allows("events.amazonaws.com", action, resource, {"aws:SourceArn": foreign})


def test_the_runner_may_fetch_its_bundle_and_claim_a_job(account):
    template, runner = account.stack.template, account.variables["GROUNDPLAN_RUNNER_ROLE_ARN"]
    (bundle,) = [each["Source"]["Location"] for _, each in template.of_type("AWS::CodeBuild::Project")] + [
        argument.removeprefix("s3://")
        for _, task in template.of_type("AWS::ECS::TaskDefinition")
        for container in task["ContainerDefinitions"]
        for argument in container["Command"]
        if argument.startswith("s3://")
    ]
    assert account.allows(runner, "s3:GetObject", f"arn:aws:s3:::{bundle}")
    assert not account.allows(runner, "s3:PutObject", f"arn:aws:s3:::{bundle}")
    ((api, _),) = template.of_type("AWS::ApiGatewayV2::Api")
    routes = arn("execute-api", f"{template.reference(api)}/$default/POST/v1")
    assert account.allows(runner, "execute-api:Invoke", f"{routes}/runner/claim")
    assert not account.allows(runner, "execute-api:Invoke", f"{routes}/resources")
