"""What is running in a cluster. No shape here has room for a variable's value, a command or an annotation."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from groundplan.domain.base.model import Body, Model
from groundplan.wire.common import LogPage

COMMAND_SECONDS = 20
TAIL_LINES = 200
MOST_TAIL_LINES = 10_000


class ClusterView(Model):
    integration: str
    version: str
    whole: bool = Field(description="False when only the namespaces that the resource deploys into show.")
    allow_exec: bool = Field(description="Whether the integration allows commands in pods.")
    may_exec: bool = Field(description="Whether this caller can run one.")


class NamespaceView(Model):
    name: str


class Described(Model):
    name: str
    namespace: str
    labels: dict[str, str]
    created_at: datetime | None


class WorkloadView(Described):
    kind: Literal["Deployment", "StatefulSet", "DaemonSet"]
    wanted: int
    ready: int
    updated: int
    images: list[str]
    problem: str | None = Field(description="What the cluster says keeps it from being ready.")


class ServicePort(Model):
    name: str | None
    protocol: str
    port: int
    target_port: str
    node_port: int | None


class ServiceView(Described):
    type: str
    cluster_ip: str | None
    external: list[str]
    ports: list[ServicePort]


class ContainerView(Model):
    name: str
    image: str
    init: bool
    ready: bool
    restarts: int
    state: Literal["waiting", "running", "terminated"]
    reason: str | None
    exit_code: int | None = Field(description="Of its last end, if it has had one.")
    ports: list[int]
    requests: dict[str, str]
    limits: dict[str, str]
    variables: list[str] = Field(description="The names of its environment variables.")


class PodView(Described):
    phase: str
    status: str = Field(description="The phase, or the reason that says more, such as CrashLoopBackOff.")
    node: str | None
    ip: str | None
    owner: str | None = Field(description="As Kind/name.")
    containers: list[ContainerView]


class Condition(Model):
    type: str
    status: str
    reason: str | None
    message: str | None


class PodEvent(Model):
    type: str
    reason: str
    message: str
    count: int
    time: datetime | None


class PodDetails(PodView):
    default_container: str
    conditions: list[Condition]
    events: list[PodEvent] = Field(description="The last 100, newest first.")


class ContainerLog(LogPage):
    more: bool = Field(description="The page was full, so the next one need not be waited for.")


class Command(Body):
    command: list[Annotated[str, Field(max_length=4000, pattern=r"^[^\x00]*$")]] = Field(
        min_length=1, max_length=100, description="The program and its arguments. No shell reads them."
    )
    container: str | None = Field(default=None, max_length=253)
    timeout_seconds: int = Field(default=COMMAND_SECONDS, ge=1, le=COMMAND_SECONDS)


class CommandResult(Model):
    stdout: str
    stderr: str
    exit_code: int | None = Field(description="Null when it had not ended in time. It may still be running.")
    truncated: bool = Field(description="Output beyond 256 KB a stream was dropped.")
