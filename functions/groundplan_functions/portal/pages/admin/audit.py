"""The audit log. Its filters are in the address, under the names that the API gives them."""

import time
from datetime import UTC
from functools import partial

from groundplan.domain.base import limits
from groundplan.domain.events.types import TYPES
from groundplan.services.events import actors, audit
from groundplan.services.platform import platform
from groundplan.wire import csv_lists
from groundplan.wire.identity import AuditFilter
from groundplan_functions.portal import event_rows, exports, lookups
from groundplan_functions.portal.forms import choices
from groundplan_functions.portal.forms.plain import filled
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()

_PAGE = 50
# What one reply of an export may take. The page's script joins the replies into one file.
_EXPORT_BYTES = limits.MB
_EXPORT_SECONDS = 10


def _wanted(request: Request, order: str) -> AuditFilter:
    given = filled(request.query, "resource", "actor", "type", "outcome", "since", "until")
    wanted = AuditFilter.model_validate({**given, "order": order})
    wanted.ancestor, _, refusal = lookups.under(request)
    if refusal:
        raise refusal
    wanted.actor = actors.as_stored(platform(), wanted.actor)
    for name in ("since", "until"):
        if (moment := getattr(wanted, name)) and moment.tzinfo is None:
            setattr(wanted, name, moment.replace(tzinfo=UTC))
    return wanted


@pages.get("/admin/audit")
def listing(request: Request) -> Reply:
    caller, wanted = request.caller, _wanted(request, "desc")
    if request.query["format"] == "csv":
        return exports.download(
            "audit", "audit", csv_lists.AUDIT, partial(audit.page, platform(), caller, wanted)
        )
    page = audit.page(platform(), caller, wanted, _PAGE, request.query["cursor"] or None)
    return render(
        request,
        "admin/audit.html",
        page=page,
        rows=event_rows.rows(caller, page.items),
        types=sorted(TYPES),
        titles=choices.scope_names(caller, filter(None, [wanted.resource])),
    )


@pages.get("/admin/audit/export")
def export(request: Request) -> Reply:
    """Oldest first. `X-Next` is the cursor of what follows."""
    wanted, cursor = _wanted(request, "asc"), request.query["cursor"] or None
    lines, stop = "", time.monotonic() + _EXPORT_SECONDS
    while True:
        page = audit.page(platform(), request.caller, wanted, limits.PAGE, cursor)
        lines += "".join(each.model_dump_json() + "\n" for each in page.items)
        if (cursor := page.next) is None or len(lines) > _EXPORT_BYTES or time.monotonic() > stop:
            return Reply(
                lines, content_type="application/jsonl", headers={"X-Next": cursor} if cursor else {}
            )
