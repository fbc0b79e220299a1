"""`groundplan cluster`."""

from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar

import typer

from groundplan.client import Client
from groundplan.client.models import Command, PodView
from groundplan.domain.base.errors import Invalid
from groundplan.wire.kubernetes import COMMAND_SECONDS, MOST_TAIL_LINES, TAIL_LINES
from groundplan_cli import output, streams
from groundplan_cli.arguments import ResourceName
from groundplan_cli.output import Part

T = TypeVar("T")

# As timeout(1) ends.
_TIMED_OUT = 124

app = typer.Typer()
Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", help="By default those that the resource shows.")
]
Pod = Annotated[str, typer.Argument(metavar="POD")]
Container = Annotated[str | None, typer.Option("--container", "-c", help="By default the pod's first.")]


@app.command()
def namespaces(resource: ResourceName) -> None:
    """List the namespaces that a resource shows."""
    client = Client()
    found = list(client.clusters.namespaces(client.resources.find(resource).id))
    if not output.result(found):
        output.table([], ([one.name] for one in found))


@app.command()
def workloads(resource: ResourceName, namespace: Namespace = None) -> None:
    """List Deployments, StatefulSets and DaemonSets."""
    client = Client()
    found = _everywhere(client, resource, namespace, client.clusters.workloads)
    if not output.result(found):
        rows: list[list[Part]] = [
            [w.namespace, w.kind, w.name, _ready(w.ready, w.wanted), " ".join(w.images), w.problem or ""]
            for w in found
        ]
        headings = ["namespace", "kind", "name", "ready", "images", "problem"]
        output.table(headings, rows, empty="There is no workload.")


@app.command()
def services(resource: ResourceName, namespace: Namespace = None) -> None:
    """List Services."""
    client = Client()
    found = _everywhere(client, resource, namespace, client.clusters.services)
    if not output.result(found):
        rows = (
            [
                *(one.namespace, one.name, one.type, one.cluster_ip or "", " ".join(one.external)),
                " ".join(f"{port.port}/{port.protocol}" for port in one.ports),
            ]
            for one in found
        )
        headings = ["namespace", "name", "type", "address", "external", "ports"]
        output.table(headings, rows, empty="There is no service.")


@app.command()
def pods(resource: ResourceName, namespace: Namespace = None) -> None:
    """List pods."""
    client = Client()
    found = _everywhere(client, resource, namespace, client.clusters.pods)
    if not output.result(found):
        headings = ["namespace", "name", "ready", "status", "restarts", "created"]
        output.table(headings, map(_pod_row, found), empty="There is no pod.")


@app.command()
def pod(resource: ResourceName, pod: Pod, namespace: Namespace = None) -> None:
    """Show a pod, its containers and its events."""
    client = Client()
    found = client.clusters.pod(*_place(client, resource, namespace), pod)
    if output.result(found):
        return
    output.say((f"{found.namespace}/{found.name}", "bold"), "  ", found.status)
    labels = ", ".join(f"{name}={value}" for name, value in found.labels.items())
    output.facts([("owner", found.owner), ("node", found.node), ("address", found.ip), ("labels", labels)])
    output.heading("Containers")
    rows = ([c.name, c.reason or c.state, str(c.restarts), c.image] for c in found.containers)
    output.table(["name", "state", "restarts", "image"], rows, indent="  ")
    if found.events:
        output.heading("Events")
        rows = ([output.moment(e.time), e.type, e.reason, str(e.count), e.message] for e in found.events)
        output.table(["time", "type", "reason", "count", "message"], rows, indent="  ")


@app.command()
def logs(
    resource: ResourceName,
    pod: Pod,
    namespace: Namespace = None,
    container: Container = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the pod has ended.")] = False,
    previous: Annotated[bool, typer.Option("--previous", help="From before its last restart.")] = False,
    tail: Annotated[int, typer.Option(min=1, max=MOST_TAIL_LINES, metavar="LINES")] = TAIL_LINES,
) -> None:
    """Show a container's log."""
    client = Client()
    where = _place(client, resource, namespace)
    pieces = client.clusters.logs(
        *where, pod, container=container, tail=tail, previous=previous, follow=follow
    )
    kept = []
    for piece in pieces:
        output.block(piece)
        if streams.json_stream():
            kept.append(piece)
    output.result({"text": "".join(kept)})


@app.command("exec")
def run_command(
    resource: ResourceName,
    pod: Pod,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    namespace: Namespace = None,
    container: Container = None,
    timeout: Annotated[int, typer.Option(min=1, max=COMMAND_SECONDS, metavar="SECONDS")] = COMMAND_SECONDS,
) -> None:
    """Run a command in a pod, and end with its exit code. It has no input, and is audited."""
    client = Client()
    asked = Command.model_construct(command=command, container=container, timeout_seconds=timeout)
    ran = client.clusters.exec(*_place(client, resource, namespace), pod, asked)
    if not output.result(ran):
        output.block(ran.stdout)
        output.block(ran.stderr, err=True)
        if ran.truncated:
            output.note("The rest of the output was dropped.")
    if ran.exit_code is None:
        output.note(f"The command had not ended after {timeout} s. It may still be running.")
        raise typer.Exit(_TIMED_OUT)
    if ran.exit_code:
        raise typer.Exit(ran.exit_code if 0 < ran.exit_code < 256 else 1)


def _place(client: Client, resource: str, namespace: str | None) -> tuple[str, str]:
    id = client.resources.find(resource).id
    names = [namespace] if namespace else [one.name for one in client.clusters.namespaces(id)]
    if len(names) != 1:
        raise Invalid(f"Choose a namespace with -n: {', '.join(names[:20])}{', ...' * (len(names) > 20)}.")
    return id, names[0]


def _everywhere(
    client: Client, resource: str, namespace: str | None, listed: Callable[[str, str], Iterable[T]]
) -> list[T]:
    id = client.resources.find(resource).id
    names = [namespace] if namespace else [one.name for one in client.clusters.namespaces(id)]
    return [one for name in names for one in listed(id, name)]


def _ready(ready: int, wanted: int) -> Part:
    return f"{ready}/{wanted}", "green" if ready >= wanted else "yellow"


def _pod_row(one: PodView) -> list[Part]:
    lasting = [container for container in one.containers if not container.init]
    ready = _ready(sum(container.ready for container in lasting), len(lasting))
    restarts = sum(container.restarts for container in one.containers)
    return [one.namespace, one.name, ready, one.status, str(restarts), output.moment(one.created_at)]
