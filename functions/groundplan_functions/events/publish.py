"""From the table's stream to the bus and the audit archive."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from groundplan.services.events import publish
from groundplan.services.platform import platform
from groundplan_functions.observability import count, tracer


@tracer.capture_lambda_handler(capture_response=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    by_position = {
        record["dynamodb"]["SequenceNumber"]: stored
        for record in event["Records"]
        if (stored := publish.from_stream(platform(), record["dynamodb"]["NewImage"]))
    }
    failed = publish.publish(platform(), list(by_position.values()))
    count("EventsPublished", len(by_position) - len(failed))
    positions = (position for position, stored in by_position.items() if stored.id in failed)
    return {"batchItemFailures": [{"itemIdentifier": position} for position in positions]}
