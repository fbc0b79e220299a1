from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from groundplan.domain.base.paging import Items
from groundplan.services.graph import search
from groundplan.services.platform import platform
from groundplan.wire.graph import FoundObject
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()

Identifier = Annotated[str | None, Query(max_length=4000)]


@routes.get("/v1/objects")
def find_objects(
    cloud_id: Identifier = None, urn: Identifier = None, limit: Limit = 50, cursor: Cursor = None
) -> Items[FoundObject]:
    """Find the resource, team and run behind an ARN, another cloud id or a URN"""
    return search.find(platform(), caller(), cloud_id, urn, limit, cursor)
