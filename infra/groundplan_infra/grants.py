"""Every permission in the stack. Roles are closed to CDK's own grants, so this file is the whole truth."""

from dataclasses import dataclass
from typing import Any

from aws_cdk import Aws
from aws_cdk.aws_iam import Effect, PolicyStatement
from aws_cdk.aws_lambda import Alias
from aws_cdk.aws_logs import ILogGroup
from aws_cdk.aws_s3_assets import Asset

from groundplan_infra.data import Data
from groundplan_infra.messaging import Messaging
from groundplan_infra.roles import Roles
from groundplan_infra.runners import CodeBuildRunner, FargateRunner

Grant = list[PolicyStatement]


@dataclass(frozen=True, kw_only=True)
class FunctionGrants:
    data: Data
    messaging: Messaging
    roles: Roles
    runner: CodeBuildRunner | FargateRunner
    machine_name: str
    mail_from: str | None
    client_secret_arn: str | None

    def of(self, function: str, logs: ILogGroup) -> Grant:
        services = [self.table, self.artifacts, self.secrets, self.send_tasks, self.executions]
        front = [*services, self.assume, self.inspect_jobs, self.dead_letters, self.sign_in]
        grants = {
            "api": [*front, self.checkup, self.prices],
            "portal": front,
            "steps": [*services, self.assume, self.inspect_jobs, self.start_jobs],
            "bootstrap": [self.table, self.artifacts, self.secrets],
            "publish": [self.stream, self.large_fields, self.put_events, self.archive, self.give_up],
            "react": [*services, self.give_up],
            "work": [*services, self.assume, self.receive_tasks, self.mail, self.put_events, self.archive],
            "sweep": [*services, self.assume, self.inspect_jobs, self.start_jobs],
        }
        tracing = allow("xray", "PutTraceSegments PutTelemetryRecords", "*")
        return [*write_logs(logs), tracing, *(each for grant in grants[function] for each in grant())]

    def table(self) -> Grant:
        actions = "GetItem BatchGetItem Query PutItem BatchWriteItem UpdateItem DeleteItem ConditionCheckItem"
        return [allow("dynamodb", actions, self.data.table.table_arn)]

    def artifacts(self) -> Grant:
        return _versioned_objects(self.data.artifacts.bucket_arn, "DeleteObjectVersion")

    def secrets(self) -> Grant:
        """The table and the artifact bucket need these too."""
        return [allow("kms", "GenerateDataKey Decrypt", self.data.key.key_arn)]

    def send_tasks(self) -> Grant:
        return [allow("sqs", "SendMessage", self.messaging.tasks.queue_arn)]

    def receive_tasks(self) -> Grant:
        return [allow("sqs", _RECEIVE, self.messaging.tasks.queue_arn)]

    def give_up(self) -> Grant:
        return [allow("sqs", "SendMessage", self.messaging.dead_letters.queue_arn)]

    def dead_letters(self) -> Grant:
        return [allow("sqs", _RECEIVE, self.messaging.dead_letters.queue_arn)]

    def executions(self) -> Grant:
        return [
            allow("states", "StartExecution", machine_arn(self.machine_name)),
            # IAM's reference gives this action no resource type. The task token is what limits it.
            allow("states", "SendTaskSuccess", "*"),
            allow("states", "DescribeExecution", _arn("states", f"execution:{self.machine_name}:*")),
        ]

    def assume(self) -> Grant:
        """Integrations name roles in any account, and each role's trust policy has the last word."""
        never = PolicyStatement(
            effect=Effect.DENY, actions=["sts:AssumeRole"], resources=self.roles.never_assumed
        )
        return [allow("sts", "AssumeRole", f"arn:{Aws.PARTITION}:iam::*:role/*"), never]

    def inspect_jobs(self) -> Grant:
        if isinstance(self.runner, CodeBuildRunner):
            return [allow("codebuild", "BatchGetBuilds", self.runner.project.project_arn)]
        return [allow("ecs", "DescribeTasks", _tasks_of(self.runner))]

    def start_jobs(self) -> Grant:
        if isinstance(self.runner, CodeBuildRunner):
            return [allow("codebuild", "StartBuild StopBuild", self.runner.project.project_arn)]
        task = self.runner.task
        return [
            allow(
                "ecs",
                "RunTask",
                # Any revision, since the previous release starts jobs while the stack is updated.
                _arn("ecs", f"task-definition/{task.family}:*"),
                when={"ArnEquals": {"ecs:cluster": self.runner.cluster.cluster_arn}},
            ),
            allow("ecs", "StopTask", _tasks_of(self.runner)),
            allow(
                "iam",
                "PassRole",
                task.task_role.role_arn,
                task.obtain_execution_role().role_arn,
                when={"StringEquals": {"iam:PassedToService": "ecs-tasks.amazonaws.com"}},
            ),
        ]

    def stream(self) -> Grant:
        stream = self.data.table.table_stream_arn
        assert stream
        return [
            allow("dynamodb", "DescribeStream GetRecords GetShardIterator", stream),
            allow("dynamodb", "ListStreams", "*"),
            allow("kms", "Decrypt", self.data.key.key_arn, when=_through("dynamodb")),
        ]

    def large_fields(self) -> Grant:
        """What did not fit in an event's item."""
        return [
            allow("s3", "GetObject", self.data.artifacts.arn_for_objects("blobs/*")),
            allow("kms", "Decrypt", self.data.key.key_arn, when=_through("s3")),
        ]

    def put_events(self) -> Grant:
        return [allow("events", "PutEvents", self.messaging.bus.event_bus_arn)]

    def archive(self) -> Grant:
        if self.data.audit is None:
            return []
        return [
            allow("s3", "PutObject", self.data.audit.arn_for_objects("*")),
            allow("kms", "GenerateDataKey Decrypt", self.data.key.key_arn, when=_through("s3")),
        ]

    def mail(self) -> Grant:
        """In the SES sandbox the recipient's identity is checked too, so the limit is on the sender."""
        if self.mail_from is None:
            return []
        sender = {"StringEquals": {"ses:FromAddress": self.mail_from}}
        resources = _arn("ses", "identity/*"), _arn("ses", "configuration-set/*")
        # SES may authorize a SendEmail call that sets headers as SendRawEmail.
        return [allow("ses", "SendEmail SendRawEmail", *resources, when=sender)]

    def sign_in(self) -> Grant:
        if self.client_secret_arn is None:
            return []
        return [allow("secretsmanager", "GetSecretValue", self.client_secret_arn)]

    def prices(self) -> Grant:
        """The Price List API has no resources."""
        return [allow("pricing", "GetProducts", "*")]

    def checkup(self) -> Grant:
        """For `groundplan doctor`. The sender may be verified by any of its parent domains."""
        quotas = allow("servicequotas", "GetServiceQuota GetAWSDefaultServiceQuota", "*")
        if self.mail_from is None:
            return [quotas]
        sender = allow("ses", "GetEmailIdentity", _arn("ses", "identity/*"))
        return [quotas, allow("ses", "GetAccount", "*"), sender]


def state_role(data: Data) -> Grant:
    """Its sessions reach modules' code, so they use the key through S3 alone and erase no version."""
    key = allow("kms", "GenerateDataKey Decrypt", data.key.key_arn, when=_through("s3"))
    return [*_versioned_objects(data.state.bucket_arn), key]


def runner_role(bundle: Asset, claim_arn: str) -> Grant:
    """Any module's code can use this role.

    It reads any bundle, since a job that was started before an upgrade fetches the previous one. A bundle's
    key is its hash, and the role cannot list the bucket.
    """
    return [
        allow("s3", "GetObject GetObjectVersion", bundle.bucket.arn_for_objects("*.zip")),
        allow("execute-api", "Invoke", claim_arn),
    ]


def codebuild(bundle: Asset, logs: ILogGroup) -> Grant:
    """CodeBuild fetches the source and writes the log with the build's own role."""
    return [
        allow("s3", "GetBucketAcl GetBucketLocation", bundle.bucket.bucket_arn),
        allow("logs", "CreateLogGroup CreateLogStream PutLogEvents", logs.log_group_arn),
    ]


def codebuild_network(subnet_ids: list[str]) -> Grant:
    """CodeBuild joins a VPC with the build's own role."""
    reads = (
        "DescribeDhcpOptions DescribeNetworkInterfaces DescribeSecurityGroups DescribeSubnets DescribeVpcs"
    )
    subnets = [f"arn:{Aws.PARTITION}:ec2:{Aws.REGION}:*:subnet/{id}" for id in subnet_ids]
    return [
        allow("ec2", f"CreateNetworkInterface DeleteNetworkInterface {reads}", "*"),
        allow(
            "ec2",
            "CreateNetworkInterfacePermission",
            _arn("ec2", "network-interface/*"),
            when={
                "StringEquals": {"ec2:AuthorizedService": "codebuild.amazonaws.com"},
                "ArnLike": {"ec2:Subnet": subnets},
            },
        ),
    ]


def machine_role(steps: Alias) -> Grant:
    """An execution keeps the definition that it started with, which may lack the alias."""
    return [allow("lambda", "InvokeFunction", steps.function_arn, steps.version.lambda_.function_arn)]


def write_logs(logs: ILogGroup) -> Grant:
    return [allow("logs", "CreateLogStream PutLogEvents", logs.log_group_arn)]


def machine_arn(name: str) -> str:
    """Built from the name, since the machine refers to a function that refers to the machine."""
    return _arn("states", f"stateMachine:{name}")


def allow(service: str, actions: str, *resources: str, when: dict[str, Any] | None = None) -> PolicyStatement:
    names = [f"{service}:{action}" for action in actions.split()]
    return PolicyStatement(actions=names, resources=list(resources), conditions=when)


_RECEIVE = "ReceiveMessage DeleteMessage ChangeMessageVisibility GetQueueAttributes"


def _versioned_objects(bucket_arn: str, more: str = "") -> Grant:
    actions = f"GetObject GetObjectVersion PutObject DeleteObject AbortMultipartUpload {more}"
    return [allow("s3", "ListBucket ListBucketVersions", bucket_arn), allow("s3", actions, f"{bucket_arn}/*")]


def _tasks_of(runner: FargateRunner) -> str:
    return _arn("ecs", f"task/{runner.cluster.cluster_name}/*")


def _through(service: str) -> dict[str, Any]:
    return {"StringLike": {"kms:ViaService": f"{service}.*.amazonaws.com"}}


def _arn(service: str, resource: str) -> str:
    return f"arn:{Aws.PARTITION}:{service}:{Aws.REGION}:{Aws.ACCOUNT_ID}:{resource}"
