import json
import os
import re
import shutil
import subprocess
import sys
from fnmatch import fnmatchcase
from itertools import permutations
from pathlib import Path
from zipfile import ZipFile

import pytest
from cfnlint.api import ManualArgs, lint

from groundplan.domain.base import limits
from groundplan_infra import local_template
from groundplan_infra.runtime import PYTHON

# CloudFormation replaces a resource whose logical id changes, and the platform would start empty.
DATA = {
    "GroundplanDataKey855CC7A0",
    "GroundplanDataTable688CA169",
    "GroundplanDataState279EB9EA",
    "GroundplanDataArtifactsC8E22290",
}


def of_type(template, type):
    found = {id: each for id, each in template["Resources"].items() if each["Type"] == f"AWS::{type}"}
    assert found
    return found


def properties(template, type):
    return [each["Properties"] for each in of_type(template, type).values()]


def roles(template, prefix=""):
    found = of_type(template, "IAM::Role").items()
    return [each["Properties"] for id, each in found if id.startswith(f"GroundplanRoles{prefix}")]


def statements(role, effect="Allow"):
    every = [each for policy in role["Policies"] for each in policy["PolicyDocument"]["Statement"]]
    return [each for each in every if each["Effect"] == effect]


def listed(value):
    return value if isinstance(value, list) else [value]


def actions(role):
    return {action for each in statements(role) for action in listed(each["Action"])}


def text(value):
    """A template's value, with each reference as <its target>."""
    if isinstance(value, str):
        return value
    ((kind, argument),) = value.items()
    if kind == "Fn::Join":
        return argument[0].join(map(text, argument[1]))
    return f"<{listed(argument)[0]}>"


def environment(template):
    first, *rest = [each["Environment"]["Variables"] for each in properties(template, "Lambda::Function")]
    assert all(each == first for each in rest)
    return {name: text(value) for name, value in first.items()}


@pytest.mark.slow
@pytest.mark.parametrize("runner", local_template.FILES)
def test_the_templates_of_local_mode_are_fresh(runner):
    fresh = local_template.render(runner) == local_template.FILES[runner].read_text()
    assert fresh, "Run `python -m groundplan_infra.local_template` and commit the result."


def test_every_variant_passes_cfn_lint(templates):
    for template in templates.values():
        assert lint(json.dumps(template), config=ManualArgs(regions=["eu-west-1"])) == []


def test_data_keeps_its_ids_and_outlives_the_stack(templates):
    for template in templates.values():
        kinds = ("AWS::KMS::Key", "AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::Cognito::UserPool")
        holders = {id: each for id, each in template["Resources"].items() if each["Type"] in kinds}
        assert holders.keys() >= DATA
        for holder in holders.values():
            assert holder["DeletionPolicy"] == "RetainExceptOnCreate"
            assert holder["UpdateReplacePolicy"] == "Retain"


def test_buckets_are_versioned_and_encrypted_and_only_uploads_and_bundles_expire(templates):
    expiring = {}
    for bucket in properties(templates["everything"], "S3::Bucket"):
        assert bucket["VersioningConfiguration"] == {"Status": "Enabled"}
        assert "GroundplanDataKey" in json.dumps(bucket["BucketEncryption"])
        for rule in bucket["LifecycleConfiguration"]["Rules"]:
            if "ExpirationInDays" in rule or "NoncurrentVersionExpiration" in rule:
                expiring[rule.get("Prefix")] = rule["ExpirationInDays"]
    assert expiring == {"uploads/": 2, "bundles/": 35}


def test_the_runner_reaches_only_its_bundle_its_logs_and_the_claim_route(templates):
    reachable = ("arn:*:s3:::<groundplan-code-*", "<GroundplanRunnerLogs*", "*/$default/POST/v1/runner/claim")
    for variant, template in templates.items():
        for role in roles(template, "Runner"):
            assert "ManagedPolicyArns" not in role
            for statement in statements(role):
                if variant == "in-vpc" and all(
                    each.startswith("ec2:") for each in listed(statement["Action"])
                ):
                    continue
                assert any(fnmatchcase(text(statement["Resource"]), each) for each in reachable), statement
            assert not {action for action in actions(role) if action.startswith(("s3:Put", "s3:List"))}


def test_all_permissions_are_inline_and_name_each_action(templates):
    for template in templates.values():
        types = {each["Type"] for each in template["Resources"].values()}
        assert not types & {"AWS::IAM::Policy", "AWS::IAM::ManagedPolicy"}
        assert len(roles(template)) == len(of_type(template, "IAM::Role"))
        for role in roles(template):
            assert not [action for action in actions(role) if "*" in action or action == "dynamodb:Scan"]


def test_only_the_state_role_reaches_state_and_it_cannot_decrypt_secrets_or_erase_a_version(templates):
    (state,) = roles(templates["plain"], "State")
    assert [role for role in roles(templates["plain"]) if "GroundplanDataState" in json.dumps(role)] == [
        state
    ]
    assert "s3:DeleteObjectVersion" not in actions(state)
    (key,) = [each for each in statements(state) if "kms:Decrypt" in each["Action"]]
    assert key["Condition"] == {"StringLike": {"kms:ViaService": "s3.*.amazonaws.com"}}


def test_an_integration_cannot_name_one_of_the_platforms_own_roles(templates):
    template = templates["everything"]
    assumers = [role for role in roles(template) if "sts:AssumeRole" in actions(role)]
    assert len(assumers) == 5
    for assumer in assumers:
        denied = [text(each).split(":role")[1] for s in statements(assumer, "Deny") for each in s["Resource"]]
        free = [r for r in roles(template) if not any(fnmatchcase(f"{r['Path']}name", d) for d in denied)]
        assert free == roles(template, "State")


def test_the_stack_can_be_restored_throttles_and_raises_alarms(shipped):
    for template in shipped.values():
        (table,) = properties(template, "DynamoDB::Table")
        assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
        (stage,) = properties(template, "ApiGatewayV2::Stage")
        assert stage["DefaultRouteSettings"]["ThrottlingRateLimit"] == 200
        assert all(each["RetentionInDays"] for each in properties(template, "Logs::LogGroup"))
        alarms = {
            each["MetricName"] for each in properties(template, "CloudWatch::Alarm") if each["AlarmActions"]
        }
        assert alarms >= {"ExecutionsFailed", "ApproximateNumberOfMessagesVisible", "IteratorAge", "5xx"}
        assert len(properties(template, "CloudWatch::Dashboard")) == 1


def test_only_the_claim_route_needs_an_aws_signature(templates):
    routes = properties(templates["plain"], "ApiGatewayV2::Route")
    assert {route["RouteKey"]: route["AuthorizationType"] for route in routes} == {
        "ANY /v1/{proxy+}": "NONE",
        "ANY /mcp": "NONE",
        "POST /v1/runner/claim": "AWS_IAM",
        "$default": "NONE",
    }


def test_codebuild_outlasts_the_longest_apply(templates):
    (project,) = properties(templates["plain"], "CodeBuild::Project")
    assert project["TimeoutInMinutes"] * 60 > limits.APPLY_SECONDS + 3600


def test_codebuild_has_the_newest_standard_image_since_older_ones_start_slowly(templates):
    (project,) = properties(templates["plain"], "CodeBuild::Project")
    assert project["Environment"]["Image"] == "aws/codebuild/amazonlinux-x86_64-standard:6.0"


def test_codebuild_joins_the_chosen_subnets(templates, variants):
    (project,) = properties(templates["in-vpc"], "CodeBuild::Project")
    assert project["VpcConfig"]["Subnets"] == variants["in-vpc"]["vpc"]["subnets"]
    assert "ec2:CreateNetworkInterface" in actions(*roles(templates["in-vpc"], "Runner"))


def test_cognito_admits_only_invited_people_through_the_portals_callback(templates):
    template = templates["plain"]
    (pool,) = properties(template, "Cognito::UserPool")
    (client,) = properties(template, "Cognito::UserPoolClient")
    settings = environment(template)
    assert pool["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"]
    assert [text(url) for url in client["CallbackURLs"]] == [
        settings["GROUNDPLAN_PUBLIC_URL"] + "/auth/callback"
    ]
    assert json.loads(settings["GROUNDPLAN_OIDC"])["groups_claim"] == "cognito:groups"


def test_each_setting_reaches_the_stack(templates, variants):
    template, given = templates["everything"], variants["everything"]
    settings = environment(template)
    fargate = json.loads(settings["GROUNDPLAN_FARGATE"])
    assert (fargate["subnets"], fargate["public_ip"]) == (given["vpc"]["subnets"], True)
    assert json.loads(settings["GROUNDPLAN_OIDC"]) == given["sign_in"] | {"groups_claim": "groups"}
    assert settings["GROUNDPLAN_PUBLIC_URL"] == "https://infra.example.com" != settings["GROUNDPLAN_API_URL"]
    assert (settings["GROUNDPLAN_MAX_JOBS"], settings["GROUNDPLAN_MAIL_FROM"]) == ("3", "infra@example.com")
    assert settings["GROUNDPLAN_PLAN_AND_LOG_DAYS"] == "180"
    assert settings["GROUNDPLAN_SHARE_PROVIDERS"] == "false"
    build = {name: settings[f"GROUNDPLAN_OPENTOFU_{name.upper()}"] for name in ("url", "sha256")}
    assert build == given["opentofu"]
    assert "GROUNDPLAN_PLAN_AND_LOG_DAYS" not in environment(templates["plain"])
    audit = template["Resources"][settings["GROUNDPLAN_AUDIT_BUCKET"].strip("<>")]["Properties"]
    assert audit["ObjectLockConfiguration"]["Rule"]["DefaultRetention"] == {"Days": 400, "Mode": "COMPLIANCE"}
    for writer in (*roles(template, "Publish"), *roles(template, "Work")):
        statements = [
            json.dumps(each)
            for policy in writer["Policies"]
            for each in policy["PolicyDocument"]["Statement"]
        ]
        assert any(
            "s3:PutObject" in each and settings["GROUNDPLAN_AUDIT_BUCKET"].strip("<>") in each
            for each in statements
        )
        assert any("kms:GenerateDataKey" in each and "s3." in each for each in statements)
    assert {group["RetentionInDays"] for group in properties(template, "Logs::LogGroup")} == {30}
    assert [each["Endpoint"] for each in properties(template, "SNS::Subscription")] == ["on-call@example.com"]
    assert "Cognito" not in json.dumps(template)


def test_the_construct_fits_twice_in_a_users_own_app(cdk, tmp_path):
    from aws_cdk import App, Environment, Stack
    from aws_cdk import aws_ec2 as ec2

    from groundplan_infra import Groundplan

    app = App(outdir=str(tmp_path), context={"aws:cdk:bundling-stacks": []})
    stack = Stack(app, "Company", env=Environment(account="123456789012", region="eu-west-1"))
    vpc = ec2.Vpc(stack, "Vpc", availability_zones=["eu-west-1a", "eu-west-1b"])
    Groundplan(stack, "One", name="one", runner="fargate", vpc=vpc)
    Groundplan(stack, "Two", name="two", vpc=vpc, subnets=vpc.private_subnets[:1])
    template = app.synth().get_stack_by_name("Company").template
    for type, name in (("Events::EventBus", "Name"), ("Cognito::UserPoolDomain", "Domain")):
        first, second = properties(template, type)
        assert first[name] != second[name]
    (project,) = properties(template, "CodeBuild::Project")
    assert len(project["VpcConfig"]["Subnets"]) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"runner": "fargate"}, "needs a vpc"),
        ({"runner": "lambda"}, "either"),
        ({"domain": "infra.example.com"}, "both domain and certificate"),
        ({"name": "Not/Valid"}, "lower-case"),
        ({"sign_in": "okta"}, "an Issuer"),
        ({"max_jobs": 0}, "at least 1"),
        ({"plan_and_log_days": 0}, "at least 1"),
    ],
)
def test_the_construct_names_a_wrong_argument(cdk, tmp_path, arguments, cause):
    from groundplan_infra import Groundplan

    with pytest.raises(ValueError, match=cause):
        Groundplan(cdk.empty_stack("test", tmp_path, bundling=False), "Groundplan", **arguments)


def test_the_stack_avoids_what_some_accounts_and_regions_refuse(templates):
    template = templates["plain"]
    (archive,) = properties(template, "Events::Archive")
    assert "KmsKeyIdentifier" not in archive
    (stage,) = properties(template, "ApiGatewayV2::Stage")
    log = template["Resources"][text(stage["AccessLogSettings"]["DestinationArn"]).strip("<>")]
    assert fnmatchcase(text(log["Properties"]["LogGroupName"]), "/aws/vendedlogs/*/<GroundplanGatewayApi*>")
    assert log["DeletionPolicy"] == "RetainExceptOnCreate"
    for bucket in properties(template, "S3::Bucket"):
        prefixes = [rule.get("Prefix", "") for rule in bucket["LifecycleConfiguration"]["Rules"]]
        assert not [pair for pair in permutations(prefixes, 2) if pair[0].startswith(pair[1])]


def test_no_wait_holds_up_the_stacks_deletion_for_more_than_an_hour(templates):
    (machine,) = properties(templates["plain"], "StepFunctions::StateMachine")
    states = json.loads(text(machine["DefinitionString"]))["States"].values()
    waits = [
        each["TimeoutSeconds"] for each in states if each.get("Resource", "").endswith("waitForTaskToken")
    ]
    assert len(waits) == 4 and max(waits) <= 3600


@pytest.mark.parametrize(("variant", "most"), [("plain", 5), ("everything", 2)])
def test_queued_tasks_cannot_take_all_of_a_new_accounts_ten_functions(templates, variant, most):
    mappings = properties(templates[variant], "Lambda::EventSourceMapping")
    (queue,) = (each for each in mappings if "Tasks" in text(each["EventSourceArn"]))
    assert queue["ScalingConfig"] == {"MaximumConcurrency": most}


def test_task_tokens_and_mail_are_granted_as_iam_authorizes_them(templates):
    granted = [each for role in roles(templates["everything"]) for each in statements(role)]
    assert {each["Resource"] for each in granted if "states:SendTaskSuccess" in each["Action"]} == {"*"}
    (mail,) = (each for each in granted if "ses:SendEmail" in each["Action"])
    assert "ses:SendRawEmail" in mail["Action"] and "ses:FromAddress" in mail["Condition"]["StringEquals"]


def test_fargates_images_are_pinned_and_its_python_is_the_bundles(templates):
    (task,) = properties(templates["everything"], "ECS::TaskDefinition")
    images = {each["Name"]: each["Image"].rpartition("/")[2] for each in task["ContainerDefinitions"]}
    assert re.fullmatch(rf"python:{PYTHON}\.\d+-\w+", images["runner"])
    assert re.fullmatch(r"aws-cli:2\.\d+\.\d+", images["fetch"])


def test_fargates_two_commands_leave_the_runner_an_aws_command(templates, tmp_path):
    """Runs them with each absolute path moved under a folder, and with a script in place of the AWS CLI."""
    (task,) = properties(templates["everything"], "ECS::TaskDefinition")
    containers = {each["Name"]: each for each in task["ContainerDefinitions"]}
    cli, commands = tmp_path / "usr/local/aws-cli/v2/2.0.0/dist", tmp_path / "usr/local/bin"
    for folder in (cli, commands, tmp_path / "bundle"):
        folder.mkdir(parents=True)
    (cli.parent.parent / "current").symlink_to(cli.parent)
    (cli / "aws").write_text('#!/bin/sh\nif [ "$1" = s3 ]; then cp "$4" "$5"; else echo "aws $*"; fi\n')
    (cli / "aws").chmod(0o755)
    with ZipFile(tmp_path / "source.zip", "w") as source:
        source.writestr("start", "aws eks get-token")

    def run(container, *path):
        words = [*container.get("EntryPoint", []), *container["Command"]]
        moved = [
            each.replace(" /", f" {tmp_path}/") if isinstance(each, str) else tmp_path / "source.zip"
            for each in words
        ]
        environment = {"PATH": os.pathsep.join(map(str, (*path, os.defpath)))}
        return subprocess.run(moved, env=environment, check=True, capture_output=True, text=True).stdout

    run(containers["fetch"], cli)
    shutil.rmtree(tmp_path / "usr/local/aws-cli")
    assert run(containers["runner"], commands, Path(sys.executable).parent) == "aws eks get-token\n"
