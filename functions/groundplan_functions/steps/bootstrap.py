"""Invoked by `groundplan deploy` and by local mode, never through the API."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from groundplan.services.operations.bootstrap import bootstrap
from groundplan.services.platform import platform
from groundplan_functions.observability import tracer


@tracer.capture_lambda_handler(capture_response=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    token, created = bootstrap(platform(), event.get("email"), bool(event.get("new_token")))
    return {"token": token, "created": created}
