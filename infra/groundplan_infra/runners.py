"""Where jobs run: CodeBuild or Fargate, each on a public image with the runner's bundle on top."""

from collections.abc import Sequence

from aws_cdk import Acknowledgment, Duration, RemovalPolicy, Stack, Validations
from aws_cdk import aws_codebuild as codebuild
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_ecs as ecs
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk.aws_logs import ILogGroup
from aws_cdk.aws_s3_assets import Asset
from constructs import Construct

from groundplan_infra.runtime import PYTHON

ENVIRONMENT = {"GROUNDPLAN_SIGN_CLAIM": "1"}
CONTAINER = "runner"
PYTHON_IMAGE = "public.ecr.aws/docker/library/python:3.13.16-bookworm"
AWS_CLI_IMAGE = "public.ecr.aws/aws-cli/aws-cli:2.37.9"

# Modules run as another user than root. That user needs the image's Python, which is under /root, and must
# stay out of /codebuild, where the agent keeps the build's variables and the scripts that it runs as root.
CODEBUILD_START = ["cp -R . /runner", "chmod o+x /root", "chmod go= /codebuild", "sh /runner/start"]

# The Python image has git but no AWS CLI, and AWS's image has the CLI but no git. So the second fetches the
# bundle ($1), and leaves its own self-contained CLI beside it for modules that run `aws eks get-token`.
FARGATE_FETCH = (
    'aws s3 cp --only-show-errors "$1" /bundle/runner.zip'
    " && cp -R /usr/local/aws-cli/v2/current/dist /bundle/aws-cli"
)
FARGATE_START = (
    "ln -s /bundle/aws-cli/aws /usr/local/bin/aws"
    " && python -m zipfile -e /bundle/runner.zip /runner"
    " && exec sh /runner/start"
)


class CodeBuildRunner(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        bundle: Asset,
        role: iam.IRole,
        logs: ILogGroup,
        vpc: ec2.IVpc | None,
        subnets: Sequence[ec2.ISubnet] | None,
    ) -> None:
        super().__init__(scope, id)
        self.security_group = _security_group(self, vpc) if vpc else None
        self.project = codebuild.Project(
            self,
            "Project",
            description="Groundplan's imports, plans and applies",
            role=role,
            grant_report_group_permissions=False,
            source=codebuild.Source.s3(bucket=bundle.bucket, path=bundle.s3_object_key),
            build_spec=codebuild.BuildSpec.from_object(
                {
                    "version": "0.2",
                    "phases": {
                        "install": {"runtime-versions": {"python": PYTHON}},
                        "build": {"commands": CODEBUILD_START},
                    },
                }
            ),
            environment=codebuild.BuildEnvironment(
                build_image=codebuild.LinuxBuildImage.AMAZON_LINUX_2023_6,
                compute_type=codebuild.ComputeType.SMALL,
            ),
            environment_variables={
                name: codebuild.BuildEnvironmentVariable(value=value) for name, value in ENVIRONMENT.items()
            },
            logging=codebuild.LoggingOptions(cloud_watch=codebuild.CloudWatchLoggingOptions(log_group=logs)),
            # CodeBuild kills without warning, so this lies well beyond the runner's own graceful limit.
            timeout=Duration.hours(18),
            vpc=vpc,
            subnet_selection=ec2.SubnetSelection(subnets=subnets) if vpc else None,
            security_groups=[self.security_group] if self.security_group else None,
        )
        Validations.of(self.project).acknowledge(
            Acknowledgment(id="CloudFormation-Validate::E3050", reason="The role is given by its ARN.")
        )
        self.environment = {
            "GROUNDPLAN_RUNNER": "codebuild",
            "GROUNDPLAN_BUILD_PROJECT": self.project.project_name,
        }
        self.ended = events.EventPattern(
            source=["aws.codebuild"],
            detail_type=["CodeBuild Build State Change"],
            detail={
                "project-name": [self.project.project_name],
                "build-status": ["SUCCEEDED", "FAILED", "FAULT", "STOPPED", "TIMED_OUT"],
            },
        )


class FargateRunner(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        bundle: Asset,
        role: iam.IRole,
        execution_role: iam.IRole,
        logs: ILogGroup,
        vpc: ec2.IVpc,
        subnets: Sequence[ec2.ISubnet] | None,
    ) -> None:
        super().__init__(scope, id)
        self.security_group = _security_group(self, vpc)
        self.cluster = ecs.Cluster(self, "Cluster", vpc=vpc)
        self.task = ecs.FargateTaskDefinition(
            self,
            "Task",
            cpu=1024,
            memory_limit_mib=4096,
            task_role=role,
            execution_role=execution_role,
            volumes=[ecs.Volume(name="bundle")],
        )
        # CloudFormation would deregister a replaced revision while the previous release still starts it.
        self.task.apply_removal_policy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE)
        runner = self.task.add_container(
            CONTAINER,
            image=ecs.ContainerImage.from_registry(PYTHON_IMAGE),
            command=["sh", "-c", FARGATE_START],
            environment=ENVIRONMENT,
            linux_parameters=ecs.LinuxParameters(self, "Linux", init_process_enabled=True),
            logging=ecs.LogDrivers.aws_logs(stream_prefix="job", log_group=logs),
            stop_timeout=Duration.seconds(120),
        )
        fetch = self.task.add_container(
            "fetch",
            image=ecs.ContainerImage.from_registry(AWS_CLI_IMAGE),
            entry_point=["sh", "-c"],
            command=[FARGATE_FETCH, "fetch", bundle.s3_object_url],
            essential=False,
            logging=ecs.LogDrivers.aws_logs(stream_prefix="job", log_group=logs),
        )
        for container in (runner, fetch):
            container.add_mount_points(
                ecs.MountPoint(
                    source_volume="bundle", container_path="/bundle", read_only=container is runner
                )
            )
        runner.add_container_dependencies(
            ecs.ContainerDependency(container=fetch, condition=ecs.ContainerDependencyCondition.SUCCESS)
        )
        chosen = vpc.select_subnets(subnets=subnets)
        settings = {
            "cluster": self.cluster.cluster_arn,
            "task_definition": self.task.task_definition_arn,
            "container": CONTAINER,
            "subnets": chosen.subnet_ids,
            "security_groups": [self.security_group.security_group_id],
            "public_ip": chosen.has_public,
        }
        self.environment = {
            "GROUNDPLAN_RUNNER": "fargate",
            "GROUNDPLAN_FARGATE": Stack.of(self).to_json_string(settings),
        }
        self.ended = events.EventPattern(
            source=["aws.ecs"],
            detail_type=["ECS Task State Change"],
            detail={"clusterArn": [self.cluster.cluster_arn], "lastStatus": ["STOPPED"]},
        )


def _security_group(scope: Construct, vpc: ec2.IVpc) -> ec2.SecurityGroup:
    return ec2.SecurityGroup(scope, "Network", vpc=vpc, description="Groundplan runner: outbound only")
