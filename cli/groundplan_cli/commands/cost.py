"""`groundplan cost`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.domain.costs.cost import dollars
from groundplan_cli import output
from groundplan_cli.arguments import AnyResource, template_names


def cost(
    resource: AnyResource = None,
    template: Annotated[
        str | None, typer.Option(help="Only this template's resources.", autocompletion=template_names)
    ] = None,
) -> None:
    """Add up the last estimates of a resource and all below it, or of all that you may read."""
    client = Client()
    total = client.cost(client.resources.find(resource).id if resource else None, template)
    if not output.result(total):
        output.say(("Cost: ", "bold"), f"{total}.")
        by_template = sorted(total.by_template.items(), key=lambda pair: -pair[1])
        output.table(
            ["template", "a month"], ([name, dollars(amount)] for name, amount in by_template), indent="  "
        )
        output.say()
        rows = ([each.path, dollars(each.monthly), str(each.unpriced_count or "")] for each in total.dearest)
        output.table(["dearest resources", "a month", "not priced"], rows, indent="  ")
