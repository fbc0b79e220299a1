"""From the bus to the platform's own reactions."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from groundplan.services import wiring
from groundplan.services.platform import platform
from groundplan_functions.observability import tracer


@tracer.capture_lambda_handler(capture_response=False)
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    wiring.react(platform(), event["detail-type"], str(event["detail"].get("id")))
