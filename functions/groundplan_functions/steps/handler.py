"""The state machine's two tasks."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from groundplan.services.platform import platform
from groundplan.services.wiring import DRIVERS
from groundplan.services.workflow import step
from groundplan_functions.observability import logger, tracer


@tracer.capture_lambda_handler(capture_response=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    if event["step"] == "wait":
        platform().workflow.wait(event["id"], event["mark"], event["token"])
        return {}
    turn = step.take_turn(platform(), DRIVERS, event["id"], event["turn"], event["execution"])
    logger.info("Took a turn", extra=turn._asdict())
    return turn._asdict()
