"""The graph of a plan."""

from groundplan.services import access
from groundplan.services.graph.queries import plan_parts
from groundplan.services.platform import platform
from groundplan.services.resources import views
from groundplan.services.runs import queries
from groundplan_functions.portal.graphs.picture import picture
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()


@pages.get("/runs/<id>/graph")
def graph(request: Request, id: str) -> Reply:
    run, lineage = access.run(platform(), request.caller, id)
    parts = plan_parts(platform(), lineage.resource, run, run.find_plan(request.query["plan"] or None))
    return render(
        request,
        "graph/plan.html",
        run=queries.view(platform(), run, lineage, request.caller),
        resource=views.view(platform(), request.caller, lineage),
        picture=picture(request, parts, of_plan=True),
    )
