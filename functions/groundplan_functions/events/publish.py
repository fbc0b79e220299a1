"""From the table's stream to the bus and the audit archive."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from groundplan.domain.events.event import Event
from groundplan.services.events import publish
from groundplan.services.platform import platform
from groundplan_functions.observability import count, tracer


@tracer.capture_lambda_handler(capture_response=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    changes = [record["dynamodb"] for record in event["Records"]]
    events = [platform().store.decode(Event, change["NewImage"]) for change in changes]
    failed = publish.publish(platform(), events)
    count("EventsPublished", len(events) - len(failed))
    positions = (
        change["SequenceNumber"] for change, each in zip(changes, events, strict=True) if each.id in failed
    )
    return {"batchItemFailures": [{"itemIdentifier": position} for position in positions]}
