"""The Lambda functions, and what triggers those that no request reaches."""

from dataclasses import dataclass

from aws_cdk import Duration, Stack
from aws_cdk import aws_events as events
from aws_cdk import aws_lambda as lambda_
from aws_cdk.aws_events_targets import LambdaFunction
from aws_cdk.aws_lambda_destinations import SqsDestination
from aws_cdk.aws_lambda_event_sources import SqsDlq
from aws_cdk.aws_logs import RetentionDays
from constructs import Construct

from groundplan_infra.assets import Assets
from groundplan_infra.grants import FunctionGrants
from groundplan_infra.logs import log_group
from groundplan_infra.messaging import SOURCE, TASK_SECONDS
from groundplan_infra.roles import drop_wait_for_role
from groundplan_infra.runtime import PYTHON


@dataclass(frozen=True)
class Shape:
    module: str
    seconds: int
    megabytes: int


# 1,769 MB is where a function gets a whole core, which is what a cold start waits for.
SHAPES = {
    "api": Shape("api.handler", 29, 1769),
    "portal": Shape("portal.handler", 29, 1769),
    "steps": Shape("steps.handler", 120, 1769),
    "bootstrap": Shape("steps.bootstrap", 50, 1024),
    "publish": Shape("events.publish", 60, 512),
    "react": Shape("events.react", 120, 1024),
    "work": Shape("events.work", TASK_SECONDS, 1024),
    "sweep": Shape("events.sweep", 120, 1024),
}

ALIAS = "live"

POWERTOOLS = {
    "POWERTOOLS_SERVICE_NAME": "groundplan",
    "POWERTOOLS_METRICS_NAMESPACE": "Groundplan",
    "POWERTOOLS_LOG_LEVEL": "INFO",
    # Replies and errors can hold tokens and credentials.
    "POWERTOOLS_TRACER_CAPTURE_RESPONSE": "false",
    "POWERTOOLS_TRACER_CAPTURE_ERROR": "false",
}


class Functions(Construct):
    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        assets: Assets,
        grants: FunctionGrants,
        environment: dict[str, str],
        retention: RetentionDays,
        max_jobs: int,
    ) -> None:
        super().__init__(scope, id)
        runtime = lambda_.Runtime(f"python{PYTHON}", lambda_.RuntimeFamily.PYTHON)
        layer = lambda_.LayerVersion(
            self,
            "Layer",
            code=lambda_.Code.from_bucket_v2(assets.layer.bucket, assets.layer.s3_object_key),
            compatible_runtimes=[runtime],
        )
        self.named: dict[str, lambda_.Function] = {}
        for name, shape in SHAPES.items():
            logs = log_group(self, f"{name.title()}Logs", retention)
            self.named[name] = lambda_.Function(
                self,
                name.title(),
                # CDK publishes a version when the function's own properties change. A new layer or task
                # definition changes only what they refer to, so the release must be one of them.
                description=f"Release {assets.release} of Groundplan {name}",
                runtime=runtime,
                handler=f"groundplan_functions.{shape.module}.handler",
                code=lambda_.Code.from_bucket_v2(assets.functions.bucket, assets.functions.s3_object_key),
                layers=[layer],
                role=grants.roles.for_function(name.title(), grants.of(name, logs)),
                environment=environment | POWERTOOLS,
                log_group=logs,
                timeout=Duration.seconds(shape.seconds),
                memory_size=shape.megabytes,
                tracing=lambda_.Tracing.ACTIVE,
                # A task may queue its own next attempt, and Lambda would drop the 17th as a loop.
                recursive_loop=lambda_.RecursiveLoop.ALLOW if name == "work" else None,
            )
            drop_wait_for_role(self.named[name])
        self.live = self._aliases()
        self._trigger(grants, max_jobs)

    def _aliases(self) -> dict[str, lambda_.Alias]:
        """CloudFormation updates a function's layer and its code in two steps, and it is broken in between.

        So triggers call an alias, which moves only when every function has been updated and published.
        """
        # Only the person who deploys calls `bootstrap`, after the update.
        versions = {name: each.current_version for name, each in self.named.items() if name != "bootstrap"}
        aliases = {
            name: lambda_.Alias(self, f"{name.title()}Live", alias_name=ALIAS, version=version)
            for name, version in versions.items()
        }
        for name, alias in aliases.items():
            alias.node.add_dependency(*(version for other, version in versions.items() if other != name))
        return aliases

    def _trigger(self, parts: FunctionGrants, max_jobs: int) -> None:
        dead_letters = parts.messaging.dead_letters
        is_event = {"eventName": ["INSERT"], "dynamodb": {"NewImage": {"kind": {"S": ["event"]}}}}
        # A mapping's scope gives it its logical id. With a new id, it would read the stream from the start.
        lambda_.EventSourceMapping(
            self.named["publish"],
            "Stream",
            target=self.live["publish"],
            event_source_arn=parts.data.table.table_stream_arn,
            starting_position=lambda_.StartingPosition.TRIM_HORIZON,
            filters=[lambda_.FilterCriteria.filter(is_event)],
            batch_size=100,
            report_batch_item_failures=True,
            bisect_batch_on_error=True,
            # The stream keeps a record for a day, and a dead letter only points into the stream.
            max_record_age=Duration.hours(6),
            on_failure=SqsDlq(dead_letters),
        )
        lambda_.EventSourceMapping(
            self.named["work"],
            "Tasks",
            target=self.live["work"],
            event_source_arn=parts.messaging.tasks.queue_arn,
            batch_size=1,
            # A new account runs 10 functions at once, and a burst of tasks must leave some to the API.
            # Lambda accepts 2 to 1,000.
            max_concurrency=min(max(2, max_jobs // 2), 1000),
            report_batch_item_failures=True,
        )
        # The rule's retries cover only the hand-over to Lambda; these cover the function's own failures.
        react = self.live["react"]
        react.configure_async_invoke(retry_attempts=2, on_failure=SqsDestination(dead_letters))
        on_event = events.Rule(
            self,
            "OnEvent",
            event_bus=parts.messaging.bus,
            event_pattern=events.EventPattern(source=[SOURCE]),
            targets=[LambdaFunction(react, dead_letter_queue=dead_letters, retry_attempts=185)],
        )
        _permit_first(on_event, parts.messaging.bus)
        # The next minute's sweep is the retry.
        sweep = self.live["sweep"]
        sweep.configure_async_invoke(retry_attempts=0, max_event_age=Duration.minutes(5))
        every_minute = events.Schedule.rate(Duration.minutes(1))
        events.Rule(self, "EveryMinute", schedule=every_minute, targets=[LambdaFunction(sweep)])
        events.Rule(self, "OnJobEnded", event_pattern=parts.runner.ended, targets=[LambdaFunction(sweep)])


def _permit_first(rule: events.Rule, bus: events.IEventBus) -> None:
    """EventBridge does not retry a call that it was not permitted, so the permission must precede the rule.

    CDK's permission names the rule, and so follows it. This one names the bus's rules instead.
    """
    (permission,) = (each for each in rule.node.children if isinstance(each, lambda_.CfnPermission))
    permission.source_arn = Stack.of(rule).format_arn(
        service="events", resource="rule", resource_name=f"{bus.event_bus_name}/*"
    )
    resource = rule.node.default_child
    assert isinstance(resource, events.CfnRule)
    resource.node.add_dependency(permission)
