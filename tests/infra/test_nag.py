import json

from groundplan_infra.settings import Settings

HERE = "<AWS::Region>:<AWS::AccountId>"


def wildcard(resource):
    return f"IAM5[Resource::{resource}]"


def arn(rest):
    return wildcard(f"arn:<AWS::Partition>:{rest}")


REASONS = {
    "APIG4": "The functions check Groundplan's own tokens, sessions and signatures.",
    "CB4": "The project makes no artifacts to encrypt.",
    "COG8": "The plus tier is charged per person, which is the team's choice to make.",
    "ECS2": "The only variable is a flag.",
    "ECS4": "Tasks are short jobs, and Groundplan follows each one itself.",
    "L1": "The layer's wheels and compiled files are built for one pinned runtime.",
    "S1": "Groundplan audits each use of state, and presigned addresses would land in access logs.",
    "SF1": "The execution history holds every transition, and logs would copy task tokens.",
    "SF2": "The functions trace themselves; an execution mostly waits.",
    wildcard("*"): "X-Ray, ListStreams, task tokens, account reads and network calls take no resource.",
    arn("s3:::groundplan-code-<AWS::AccountId>-<AWS::Region>/*.zip"): (
        "A job that starts during an upgrade fetches the previous bundle."
    ),
    arn(f"ecs:{HERE}:task-definition/groundplanGroundplanFargateTask17F5CCFF:*"): (
        "The previous release starts its own revision during an upgrade."
    ),
    wildcard("<GroundplanDataArtifactsC8E22290.Arn>/*"): "Keys are made at run time.",
    wildcard("<GroundplanDataArtifactsC8E22290.Arn>/blobs/*"): "Keys are hashes of their content.",
    wildcard("<GroundplanDataAudit3036CC62.Arn>/*"): "Keys are made at run time.",
    wildcard("<GroundplanDataState279EB9EA.Arn>/*"): "A session policy narrows it to one resource's state.",
    arn(f"ec2:{HERE}:network-interface/*"): "CodeBuild makes one for each build, in the chosen subnets.",
    arn(f"ecs:{HERE}:task/<GroundplanFargateCluster71CC334D>/*"): "Each job is a new task in this cluster.",
    arn("iam::*:role/*"): "Integrations name roles at run time; the platform's own roles are denied.",
    arn(f"ses:{HERE}:configuration-set/*"): "A sender may have a default set.",
    arn(f"ses:{HERE}:identity/*"): "The sandbox checks recipients too; a condition fixes the sender.",
    arn(f"states:{HERE}:execution:groundplan-runs:*"): "Each run is a new execution of this machine.",
}


def findings(cdk, settings, folder, reasons):
    from aws_cdk import Acknowledgment, App, Validations
    from cdk_nag import AwsSolutionsChecks

    stack = cdk.configured_stack("groundplan", Settings(**settings), folder, bundling=False)
    app = App.of(stack)
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    for rule, reason in reasons.items():
        Validations.of(stack).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))
    try:
        app.synth()
    except RuntimeError as error:
        assert "alidation" in str(error)
    reports = json.loads((folder / "validation-report.json").read_text())["pluginReports"]
    return {each["ruleName"] for report in reports for each in report["violations"]}


def test_cdk_nag_finds_nothing_that_has_no_reason(cdk, variants, tmp_path):
    for name, settings in variants.items():
        assert findings(cdk, settings, tmp_path / name, REASONS) == set()


def test_cdk_nag_reports_a_rule_once_its_reason_is_gone(cdk, tmp_path):
    fewer = {rule: reason for rule, reason in REASONS.items() if rule != "S1"}
    assert findings(cdk, {}, tmp_path, fewer) == {"AwsSolutions-S1"}
