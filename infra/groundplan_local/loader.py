"""Builds the stack's resources in the local account. moto's CloudFormation skips or breaks half of them."""

import json
import re
import uuid
from collections.abc import Callable
from functools import partial

from groundplan_local.account import Account
from groundplan_local.errors import CannotStart
from groundplan_local.gateway import Route
from groundplan_local.patches.streams import Stream
from groundplan_local.protocol import ACCOUNT, REGION, Json, arn, timestamp
from groundplan_local.services.functions import Function
from groundplan_local.template import Template

# Permissions, versions, networks and monitoring mean nothing on one machine.
# The last two are read with their routes.
IGNORED = frozenset(
    f"AWS::{name}"
    for name in (
        *("IAM::Role", "IAM::Policy", "IAM::ManagedPolicy", "Lambda::Permission", "Lambda::LayerVersion"),
        *("Lambda::Version", "Lambda::Alias"),
        *("S3::BucketPolicy", "SQS::QueuePolicy", "SNS::Topic", "SNS::TopicPolicy", "SNS::Subscription"),
        *("EC2::VPC", "EC2::Subnet", "EC2::SecurityGroup", "CDK::Metadata", "Events::Archive"),
        *("CloudWatch::Alarm", "CloudWatch::Dashboard", "Logs::LogGroup", "ApiGatewayV2::Stage"),
        *("ApiGatewayV2::Api", "ApiGatewayV2::Integration"),
    )
)


class Stack:
    def __init__(self, template: Template, account: Account) -> None:
        self._template, self._account = template, account
        self.environment: dict[str, str] = {}
        self.routes: list[Route] = []
        name, reference = template.name, template.reference
        # In the order in which they need each other.
        builders: dict[str, Callable[[str, Json], object]] = {
            "AWS::KMS::Key": lambda id_, _: account.keys.create(reference(id_)),
            "AWS::KMS::Alias": lambda _, alias: account.keys.create_alias(
                alias["AliasName"], alias["TargetKeyId"]
            ),
            "AWS::DynamoDB::Table": self._table,
            "AWS::S3::Bucket": lambda id_, bucket: account.buckets.create(name(id_), bucket),
            "AWS::SQS::Queue": self._queue,
            "AWS::Lambda::Function": self._function,
            "AWS::Lambda::EventInvokeConfig": self._retries,
            "AWS::Lambda::EventSourceMapping": self._mapping,
            "AWS::Events::EventBus": lambda id_, _: account.buses.create_bus(name(id_)),
            "AWS::Events::Rule": self._rule,
            "AWS::StepFunctions::StateMachine": self._machine,
            "AWS::CodeBuild::Project": lambda id_, project: account.codebuild.create(name(id_), project),
            "AWS::ECS::Cluster": lambda id_, _: account.ecs.clusters.add(name(id_)),
            "AWS::ECS::TaskDefinition": lambda id_, task: account.ecs.define(reference(id_), task),
            "AWS::ApiGatewayV2::Route": self._route,
        }
        if unknown := {each["Type"] for each in template.resources.values()} - builders.keys() - IGNORED:
            raise CannotStart(
                f"Local mode cannot build {', '.join(sorted(unknown))} of the stack's template."
            )
        for type_, build in builders.items():
            # A dead-letter queue comes before the queue that names it.
            for id_, properties in sorted(
                template.of_type(type_), key=lambda each: "RedrivePolicy" in each[1]
            ):
                build(id_, properties)

    def _table(self, id_: str, table: Json) -> None:
        kinds = [each["AttributeType"] for each in table["AttributeDefinitions"]]
        if kinds != ["S", "S"] or any(name.endswith("SecondaryIndexes") for name in table):
            raise CannotStart(
                f"Local mode builds only tables with two string keys and no index, unlike {id_}."
            )
        self._account.tables.create(self._template.name(id_), table)

    def _queue(self, id_: str, queue: Json) -> None:
        self._account.queues.create(self._template.name(id_), queue)

    def _function(self, id_: str, function: Json) -> None:
        self.environment |= function.get("Environment", {}).get("Variables", {})
        timeout, memory = function.get("Timeout", 3), function.get("MemorySize", 128)
        self._account.functions.all[id_] = Function(id_, function["Handler"], timeout, memory)

    def _dead_letters(self, properties: Json) -> Callable[[Json], None] | None:
        queue = properties.get("DestinationConfig", {}).get("OnFailure", {}).get("Destination")
        return partial(self._account.queues.send, queue) if queue else None

    def _retries(self, _: str, config: Json) -> None:
        function = self._account.functions.named(config["FunctionName"])
        function.retries, function.give_up = config.get("MaximumRetryAttempts", 2), self._dead_letters(config)

    def _mapping(self, _: str, mapping: Json) -> None:
        account = self._account
        function = account.functions.named(mapping["FunctionName"])
        for id_, table in self._template.of_type("AWS::DynamoDB::Table"):
            if mapping["EventSourceArn"] == self._template.reference(f"{id_}.StreamArn"):
                view = table["StreamSpecification"]["StreamViewType"]
                stream = Stream(
                    account.database, account.faults, function, mapping, view, self._dead_letters(mapping)
                )
                account.tables.streams[self._template.name(id_)].append(stream)
                account.readers.append(stream.deliver_until)
                return
        account.readers.append(account.queues.reader(function, mapping))

    def _rule(self, id_: str, rule: Json) -> None:
        name = self._template.name(id_)
        if "ScheduleExpression" not in rule:
            self._account.buses.create_rule(name, rule)
            return
        if not (rate := re.fullmatch(r"rate\((\d+) (minute|hour|day)s?\)", rule["ScheduleExpression"])):
            raise CannotStart(f"Local mode cannot keep the schedule {rule['ScheduleExpression']} of {id_}.")

        def fire() -> None:
            event = {"version": "0", "id": str(uuid.uuid4()), "time": timestamp(), "detail": {}}
            origin = {
                "source": "aws.events",
                "account": ACCOUNT,
                "region": REGION,
                "detail-type": "Scheduled Event",
            }
            for target in rule["Targets"]:
                self._account.buses.invoke(
                    target, event | origin | {"resources": [arn("events", f"rule/{name}")]}
                )

        self._account.clock.every(int(rate[1]) * {"minute": 60, "hour": 3600, "day": 86_400}[rate[2]], fire)

    def _machine(self, id_: str, machine: Json) -> None:
        definition = machine.get("Definition") or json.loads(machine["DefinitionString"])
        self._account.machines.create(self._template.reference(id_), definition)

    def _route(self, _: str, route: Json) -> None:
        integration = self._template.properties(route["Target"].removeprefix("integrations/"))
        self.routes.append(
            Route(route["RouteKey"], self._account.functions.named(integration["IntegrationUri"]))
        )
