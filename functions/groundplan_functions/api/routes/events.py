from datetime import datetime
from typing import Literal

from groundplan.domain.base.paging import Items
from groundplan.domain.events.event import Outcome
from groundplan.services.events import audit
from groundplan.services.platform import platform
from groundplan.wire.events import CloudEvent
from groundplan.wire.identity import AuditFilter
from groundplan_functions.api.routing import Cursor, Limit, Place, Routes, Text, caller

routes = Routes()


@routes.get("/v1/events")
def list_events(
    resource: Place = None,
    actor: Text = None,
    type: Text = None,
    outcome: Outcome | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    order: Literal["asc", "desc"] = "asc",
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Items[CloudEvent]:
    """List the audit log as the CloudEvents that were published"""
    wanted = AuditFilter(
        resource=resource, actor=actor, type=type, outcome=outcome, since=since, until=until, order=order
    )
    return audit.select(platform(), caller(), wanted, limit, cursor).show(CloudEvent.of)
