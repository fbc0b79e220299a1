"""`groundplan objects`."""

from typing import Annotated

import typer

from groundplan.client import Client
from groundplan.client.models import ObjectFilter
from groundplan.domain.base.errors import Invalid
from groundplan.wire import csv_lists
from groundplan_cli import output
from groundplan_cli.arguments import Below, Csv, Limit, first, given


def objects(
    type: Annotated[str | None, typer.Argument(metavar="[TYPE]", help="Such as aws_s3_bucket.")] = None,
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="One that a plan, a console or an ARN shows.")
    ] = None,
    ancestor: Below = None,
    limit: Limit = None,
    csv: Csv = False,
) -> None:
    """List the objects of all resources that you may read, by type or by id."""
    client = Client()
    where = given(type=type, id=id, ancestor=ancestor and client.resources.find(ancestor).id)
    if not where:
        raise Invalid("Name a type, such as aws_s3_bucket, or give --id or --ancestor.")
    found = first(client.objects.list(ObjectFilter(**where)), limit)
    if csv:
        output.csv(csv_lists.OBJECTS, found)
    elif not output.result(found):
        rows = (
            [each.resource_path, each.address, each.provider_id or each.cloud_id, each.status]
            for each in found
        )
        output.table(["resource", "object", "id", "status"], rows, empty="No object matches.")
