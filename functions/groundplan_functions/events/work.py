"""Does queued tasks."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from groundplan.adapters.task_queue import task_in
from groundplan.services import wiring
from groundplan.services.platform import platform
from groundplan_functions.observability import logger, tracer


@tracer.capture_lambda_handler(capture_response=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    failures = []
    for record in event["Records"]:
        try:
            wiring.do_queued_task(platform(), task_in(record["body"]))
        except Exception:
            logger.exception("A queued task failed", extra={"message_id": record["messageId"]})
            failures.append({"itemIdentifier": record["messageId"]})
    return {"batchItemFailures": failures}
