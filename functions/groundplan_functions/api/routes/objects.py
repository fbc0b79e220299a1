from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.paging import Items
from groundplan.services.graph import search
from groundplan.services.platform import platform
from groundplan.wire.graph import FoundObject, ObjectFilter
from groundplan_functions.api.routing import Cursor, Limit, Place, Routes, Text, caller

routes = Routes()

Identifier = Annotated[str | None, Query(max_length=4000)]


@routes.get("/v1/objects")
def find_objects(
    type: Text = None,
    id: Identifier = None,
    ancestor: Place = None,
    cloud_id: Identifier = None,
    urn: Identifier = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Items[FoundObject]:
    """List objects by type or by id, each with the resource, team and run behind it

    `id` is an ARN or another cloud id, the id that plans print, or the end of an ARN, in any letter case.
    `ancestor` takes a resource and all below it. A `cloud_id` or a `urn` must match exactly.
    """
    from groundplan.services.resources import inventory

    if (type or id or ancestor) and (cloud_id or urn):
        raise Invalid.field("cloud_id", "A cloud_id or a urn goes with no other filter. Use `id`.")
    if type or id or ancestor:
        wanted = ObjectFilter(type=type, id=id, ancestor=ancestor)
        return inventory.page(platform(), caller(), wanted, limit, cursor)
    return search.find(platform(), caller(), cloud_id, urn, limit, cursor)
