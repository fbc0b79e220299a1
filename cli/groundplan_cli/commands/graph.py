"""`groundplan graph` and `groundplan whois`."""

from collections import Counter, defaultdict
from enum import StrEnum
from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import FoundObject, Graph, Node, ObjectFilter, as_text
from groundplan.domain.base.errors import Invalid, NotFound
from groundplan_cli import output
from groundplan_cli.arguments import find_run, resource_names
from groundplan_cli.output import Part

_STYLES = {"applied": "green", "provisioned": "green", "add": "green", "abstract": "dim"}
_STYLES |= dict.fromkeys(("destroy", "replace", "failed", "error"), "red")


class Format(StrEnum):
    table = "table"
    json = "json"
    mermaid = "mermaid"
    dot = "dot"


def graph(
    name: Annotated[
        str,
        typer.Argument(
            metavar="RESOURCE",
            help="A name, template/name or id; or a run's id.",
            autocompletion=resource_names,
        ),
    ],
    subtree: Annotated[bool, typer.Option("--subtree", help="Also every resource below it.")] = False,
    plan: Annotated[bool, typer.Option("--plan", help="What its latest run plans.")] = False,
    format: Annotated[Format, typer.Option("--format", "-f")] = Format.table,
) -> None:
    """Show a resource's objects and their dependencies, or write them as Mermaid or DOT."""
    client = Client()
    if plan or (name.startswith("run_") and len(name) == 24):
        if subtree:
            raise Invalid("A plan covers one resource, so leave out --subtree.")
        found = client.graphs.of_plan(find_run(client, name).id)
    else:
        found = client.graphs.of_resource(client.resources.find(name).id, subtree=subtree)
    if output.result(found):
        return
    if format is Format.table:
        _show(found)
    elif format is Format.json:
        output.block(found.model_dump_json(indent=2, ensure_ascii=True, warnings=False))
    else:
        output.block(as_text(found, "mermaid" if format is Format.mermaid else "dot"))


def _title(node: Node) -> str:
    if node.is_resource:
        return f"{node.type}/{node.name}"
    return ".".join(filter(None, (node.module, node.type, node.name)))


def _show(found: Graph) -> None:
    titles = {node.id: _title(node) for node in found.nodes}
    needs: dict[str, list[str]] = defaultdict(list)
    for edge in found.edges:
        needs[edge.source].append(
            titles.get(edge.target, edge.target) + (f" ({edge.kind})" * bool(edge.kind))
        )

    def row(node: Node) -> list[Part]:
        title = (_title(node), "bold") if node.is_resource else "  " * bool(node.resource) + _title(node)
        status = f"to {node.planned}" if node.planned else node.status
        style = _STYLES.get(node.planned or node.status, "yellow")
        return [title, (status, style), node.cloud_id, (", ".join(needs[node.id]), "dim")]

    output.table(
        ["object", "status", "cloud id", "depends on"], map(row, found.nodes), empty="It has no objects."
    )
    if orphans := Counter(node.status for node in found.nodes)["orphaned"]:
        output.note(f"{orphans} of these never reached the state. The next run imports those that it can.")


def whois(
    identifier: Annotated[
        str, typer.Argument(metavar="ID", help="An ARN, a URN, or an id that a plan or a console shows.")
    ],
) -> None:
    """Show which resource, team and run made an object."""
    client = Client()
    found = list(client.objects.list(ObjectFilter(id=identifier))) or list(
        client.objects.find(urn=identifier)
    )
    if not found:
        raise NotFound(f"No resource that you may read manages {identifier[:300]}.")
    if not output.result(found):
        for one in found:
            _describe(one)


def _describe(one: FoundObject) -> None:
    output.say((f"{one.type}.{one.name}", "bold"), "  ", (one.status, _STYLES.get(one.status, "yellow")))
    output.facts(
        [
            ("resource", f"{one.template}/{one.resource_name} ({one.resource})"),
            ("tags", ", ".join(f"{name}={value}" for name, value in one.tags.items())),
            ("labels", ", ".join(one.labels)),
            ("owners", ", ".join(one.owners)),
            ("creator", one.creator),
            ("made by", f"{one.run}, started by {one.requester} on {output.moment(one.run_at)}"),
            ("urn", one.urn),
            ("cloud id", one.cloud_id),
        ]
    )
