"""Where jobs run: CodeBuild or Fargate."""

import json
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol

from botocore.exceptions import ClientError

from groundplan.adapters.aws import client, error_code
from groundplan.adapters.deployment import Deployment

if TYPE_CHECKING:
    from mypy_boto3_codebuild.type_defs import EnvironmentVariableTypeDef
    from mypy_boto3_ecs.type_defs import AwsVpcConfigurationTypeDef, KeyValuePairTypeDef


class NoCapacity(Exception):
    """A quota or a shortage. Asking again later may work."""


class CannotStart(Exception):
    """Asking again will not help."""


class Started(NamedTuple):
    id: str
    # After which the service kills it. AWS lowers this in some accounts, whatever the project asks for.
    minutes: int | None = None


class Death(NamedTuple):
    cause: str
    at: datetime | None = None


class Compute(Protocol):
    def start(self, variables: dict[str, str], once: str) -> Started:
        """Starts the runner, at most once for the same `once`."""

    def death(self, compute_id: str) -> Death | None:
        """None as long as the job may still be running."""

    def stop(self, compute_id: str) -> None: ...

    def session_name(self, compute_id: str) -> str:
        """The name under which AWS assumes the runner's role for this build or task."""


_THROTTLED = ("ThrottlingException", "Throttling", "RequestLimitExceeded", "TooManyRequestsException")


def _refusal(service: str, error: ClientError, quota_codes: tuple[str, ...]) -> Exception:
    message = f"{service} said {error_code(error)}: {error.response.get('Error', {}).get('Message', '')}"
    if error_code(error) in quota_codes + _THROTTLED:
        return NoCapacity(message)
    server_fault = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500
    return error if server_fault else CannotStart(message)


class CodeBuild:
    def __init__(self, project: str) -> None:
        self._project = project

    def start(self, variables: dict[str, str], once: str) -> Started:
        overrides: list[EnvironmentVariableTypeDef] = [
            {"name": name, "value": value, "type": "PLAINTEXT"} for name, value in variables.items()
        ]
        try:
            reply = client("codebuild").start_build(
                projectName=self._project, environmentVariablesOverride=overrides, idempotencyToken=once
            )
        except ClientError as error:
            service = 'CodeBuild (quota "Concurrently running builds")'
            quota = error_code(error) == "AccountLimitExceededException"
            raise _refusal(
                service if quota else "CodeBuild", error, ("AccountLimitExceededException",)
            ) from error
        return Started(reply["build"]["id"], reply["build"].get("timeoutInMinutes"))

    def death(self, compute_id: str) -> Death | None:
        builds = client("codebuild").batch_get_builds(ids=[compute_id])["builds"]
        if not builds:
            return Death(f"CodeBuild no longer knows the build {compute_id}")
        build = builds[0]
        if build["buildStatus"] == "IN_PROGRESS" or not build.get("buildComplete", True):
            return None
        contexts = (context for phase in build.get("phases", []) for context in phase.get("contexts", []))
        said = "; ".join(context["message"] for context in contexts if context.get("message"))
        ended = f"the CodeBuild build {compute_id} ended as {build['buildStatus']}"
        return Death(f"{ended}: {said.rstrip('.')}" if said else ended, build.get("endTime"))

    def stop(self, compute_id: str) -> None:
        client("codebuild").stop_build(id=compute_id)

    def session_name(self, compute_id: str) -> str:
        return f"AWSCodeBuild-{compute_id.rpartition(':')[2]}"


class Fargate:
    def __init__(self, settings: str) -> None:
        self._settings = json.loads(settings)

    def start(self, variables: dict[str, str], once: str) -> Started:
        settings = self._settings
        environment: list[KeyValuePairTypeDef] = [
            {"name": name, "value": value} for name, value in variables.items()
        ]
        network: AwsVpcConfigurationTypeDef = {
            "subnets": settings["subnets"],
            "securityGroups": settings["security_groups"],
            "assignPublicIp": "ENABLED" if settings["public_ip"] else "DISABLED",
        }
        try:
            reply = client("ecs").run_task(
                cluster=settings["cluster"],
                taskDefinition=settings["task_definition"],
                launchType="FARGATE",
                clientToken=once,
                networkConfiguration={"awsvpcConfiguration": network},
                overrides={
                    "containerOverrides": [{"name": settings["container"], "environment": environment}]
                },
            )
        except ClientError as error:
            raise _refusal("ECS", error, ("LimitExceededException",)) from error
        if not reply.get("tasks"):
            # ECS reports a lack of capacity or of vCPU quota inside a successful reply.
            reasons = "; ".join(failure.get("reason", "") for failure in reply.get("failures", []))
            raise NoCapacity(f'ECS (quota "Fargate On-Demand vCPU resource count") said: {reasons}')
        return Started(reply["tasks"][0]["taskArn"])

    def death(self, compute_id: str) -> Death | None:
        tasks = client("ecs").describe_tasks(cluster=self._settings["cluster"], tasks=[compute_id])["tasks"]
        if not tasks:
            return Death(f"ECS no longer knows the task {compute_id}")
        if tasks[0]["lastStatus"] != "STOPPED":
            return None
        reason = tasks[0].get("stoppedReason", "no reason given").rstrip(".")
        return Death(f"the ECS task {compute_id} stopped: {reason}", tasks[0].get("stoppedAt"))

    def stop(self, compute_id: str) -> None:
        client("ecs").stop_task(
            cluster=self._settings["cluster"], task=compute_id, reason="Stopped by Groundplan"
        )

    def session_name(self, compute_id: str) -> str:
        return compute_id.rpartition("/")[2]


def compute_for(deployment: Deployment) -> Compute:
    return (
        Fargate(deployment.fargate) if deployment.runner == "fargate" else CodeBuild(deployment.build_project)
    )
