"""Running a command in a pod."""

import shlex
import time

from groundplan.adapters.kubernetes import commands
from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Forbidden, Invalid, Unavailable
from groundplan.domain.events.event import FieldChange, resource_event
from groundplan.domain.identity.principals import Caller
from groundplan.services import access
from groundplan.services.kubernetes import cluster_access, views
from groundplan.services.kubernetes.masking import mask_for
from groundplan.services.platform import Platform
from groundplan.wire.kubernetes import Command, CommandResult

_STREAM_BYTES = 256 * 1024
# A secret that the limit would cut in two is read to its end, so that it is still recognized.
_MARGIN_BYTES = 16 * 1024
# The command is sent in the URL.
_COMMAND_CHARACTERS = 8000
_AUDITED_PIECE = 200
# Leaves room to connect and to answer, within API Gateway's 30 s.
_REQUEST_SECONDS = 22


def run(
    platform: Platform, caller: Caller, resource_id: str, namespace: str, name: str, asked: Command
) -> CommandResult:
    """Runs the command only after it has been audited. Known secrets are masked in its output."""
    until = time.monotonic() + _REQUEST_SECONDS
    lineage = access.lineage(platform, caller, resource_id, "admin", "run a command in its pods")
    reach = cluster_access.reach_of(platform, lineage)
    if not reach.allows_exec:
        raise Forbidden(
            f'The integration "{reach.integration.id}" allows no commands in pods. '
            "Whoever manages it can set `allow_exec` in its `config`.",
            code="exec_disabled",
        ).denying(resource_id)
    if not asked.command[0] or len(shlex.join(asked.command)) > _COMMAND_CHARACTERS:
        raise Invalid.field("command", f"Name a program, and use at most {_COMMAND_CHARACTERS:,} characters.")
    with cluster_access.entered(platform, reach, read_only=False) as visit:
        pod = visit.pod(namespace, name)
        container = views.container_of(pod, asked.container)
        if container.state != "running":
            why = container.reason or container.state
            raise Conflict(f"The container {container.name} is not running: {why}.", code="not_running")
        mask = mask_for(platform, visit, pod)
        where = {"namespace": namespace, "pod": name, "container": container.name}
        # Before it starts, so that no command runs unrecorded.
        _audit(platform, caller, resource_id, where, shlex.join(map(mask, asked.command)))
        if (seconds := min(asked.timeout_seconds, until - time.monotonic())) <= 0:
            raise Unavailable("The cluster answers too slowly. Nothing was run.", code="cluster_unreachable")
        path = visit.pod_path(namespace, name)
        most = _STREAM_BYTES + _MARGIN_BYTES
        ran = commands.run(visit.cluster.connection, path, container.name, asked.command, seconds, most)
    stdout, stderr = (mask(each.decode(errors="replace")) for each in (ran.stdout, ran.stderr))
    return CommandResult(
        stdout=_shortened(stdout, len(ran.stdout)),
        stderr=_shortened(stderr, len(ran.stderr)),
        exit_code=ran.exit_code,
        truncated=max(len(ran.stdout), len(ran.stderr)) > _STREAM_BYTES,
    )


def _shortened(masked: str, bytes_read: int) -> str:
    excess = bytes_read - _STREAM_BYTES
    return masked.encode()[:-excess].decode(errors="ignore") if excess > 0 else masked


@retried
def _audit(platform: Platform, caller: Caller, resource_id: str, where: dict[str, str], command: str) -> None:
    """An event clips each value, so a long command goes in numbered pieces."""
    resource = access.load(platform, resource_id).resource
    said = dict(where)
    for number, start in enumerate(range(0, len(command), _AUDITED_PIECE), 1):
        said[f"command.{number}" if start else "command"] = command[start : start + _AUDITED_PIECE]
    changes = {name: FieldChange(after=value) for name, value in said.items()}
    platform.store.save(resource, resource_event(resource, "resource.command_run", caller.name, changes))
