"""Finishes what a crash left: once a minute, and when CodeBuild or ECS says that a job has stopped."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from groundplan.services import wiring
from groundplan.services.jobs import supervisor
from groundplan.services.operations import upkeep
from groundplan.services.platform import platform
from groundplan_functions.observability import tracer


@tracer.capture_lambda_handler(capture_response=False)
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    detail = event.get("detail") or {}
    if stopped := detail.get("build-id") or detail.get("taskArn"):
        supervisor.compute_ended(platform(), wiring.JOB_HANDLERS, stopped)
    elif not upkeep.is_importing(platform()):
        wiring.run_scheduled_jobs(platform())
