"""The event bus, the task queue and the dead letters of both."""

from aws_cdk import Duration
from aws_cdk import aws_events as events
from aws_cdk import aws_sqs as sqs
from constructs import Construct

SOURCE = "groundplan"
TASK_SECONDS = 120


class Messaging(Construct):
    def __init__(self, scope: Construct, id: str, *, name: str) -> None:
        super().__init__(scope, id)
        self.bus = events.EventBus(self, "Bus", event_bus_name=name)
        archive = self.bus.archive(
            "Archive",
            description="Groundplan's events, for replay",
            event_pattern=events.EventPattern(source=[SOURCE]),
            retention=Duration.days(365),
        )
        # CDK writes an empty key, which some regions refuse.
        (resource,) = (each for each in archive.node.children if isinstance(each, events.CfnArchive))
        resource.add_property_deletion_override("KmsKeyIdentifier")
        self.dead_letters = sqs.Queue(
            self,
            "DeadLetters",
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            retention_period=Duration.days(14),
        )
        self.tasks = sqs.Queue(
            self,
            "Tasks",
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            retention_period=Duration.days(4),
            visibility_timeout=Duration.seconds(TASK_SECONDS + 60),
            dead_letter_queue=sqs.DeadLetterQueue(queue=self.dead_letters, max_receive_count=8),
        )
