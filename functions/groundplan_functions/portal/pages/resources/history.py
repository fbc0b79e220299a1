"""A resource's runs and its audit trail."""

from groundplan.services.events import audit
from groundplan.services.platform import platform
from groundplan.services.runs import queries
from groundplan.wire.identity import AuditFilter
from groundplan_functions.portal import event_rows, lookups
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()


@pages.get("/resources/<id>/runs")
def runs(request: Request, id: str) -> Reply:
    page = queries.of_resource(platform(), request.caller, id, 30, request.query["cursor"] or None)
    return render(request, "resources/runs.html", resource=lookups.resource(request, id)[0], page=page)


@pages.get("/resources/<id>/audit")
def trail(request: Request, id: str) -> Reply:
    wanted = AuditFilter(resource=id, order="desc")
    page = audit.page(platform(), request.caller, wanted, 50, request.query["cursor"] or None)
    resource, rows = lookups.resource(request, id)[0], event_rows.rows(request.caller, page.items)
    return render(request, "resources/audit.html", resource=resource, page=page, rows=rows)
