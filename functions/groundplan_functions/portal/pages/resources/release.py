"""Letting a resource go while its infrastructure stays."""

from groundplan.domain.base.errors import Invalid, Refusal
from groundplan.domain.resources import actions
from groundplan.services.platform import platform
from groundplan.services.resources import delete
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


@pages.get("/resources/<id>/release")
def form(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource, lineage = lookups.resource(request, id)
    actions.require(lineage, request.caller, "release")
    return render(request, "resources/release.html", refusal, resource=resource)


@pages.post("/resources/<id>/release")
@or_back_to(form)
def release(request: Request, id: str) -> Reply:
    name = lookups.resource(request, id)[0].name
    if request.form["name"].split() != name.split():
        raise Invalid.field("name", "That is not the name of this resource.")
    delete.delete(platform(), request.caller, id, "release")
    return redirect("/resources", f"{name} is released. Its infrastructure and its state are as they were.")
