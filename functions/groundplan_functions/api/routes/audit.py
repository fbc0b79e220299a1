from datetime import datetime
from typing import Literal

from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import Outcome
from groundplan.services.events import actors, audit
from groundplan.services.platform import platform
from groundplan.wire.identity import AuditFilter, AuditItem
from groundplan_functions.api.routing import Cursor, Limit, Place, Routes, Text, caller

routes = Routes()


@routes.get("/v1/audit")
def list_audit(
    resource: Place = None,
    ancestor: Place = None,
    actor: Text = None,
    type: Text = None,
    outcome: Outcome | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    order: Literal["asc", "desc"] = "asc",
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Items[AuditItem]:
    """List what was done, as far as you may read it"""
    actor = actors.as_stored(platform(), actor)
    wanted = AuditFilter(
        resource=resource,
        ancestor=ancestor,
        actor=actor,
        type=type,
        outcome=outcome,
        since=since,
        until=until,
        order=order,
    )
    return audit.page(platform(), caller(), wanted, limit, cursor)
