"""Publishing blueprints, and deleting their versions."""

from groundplan.domain.base.errors import Invalid, Refusal
from groundplan.services.blueprints import blueprints
from groundplan.services.platform import platform
from groundplan.wire.blueprints import NewBlueprint
from groundplan_functions.portal.forms.plain import lines_of, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, address, redirect

pages = Pages()

_PAGE = 50


@pages.get("/admin/blueprints")
def listing(request: Request, refusal: Refusal | None = None) -> Reply:
    page = blueprints.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    return render(request, "admin/blueprints.html", refusal, page=page)


@pages.post("/admin/blueprints")
@or_back_to(listing)
def delete(request: Request) -> Reply:
    name, version = request.form["blueprint"], request.form["label"]
    blueprints.delete(platform(), request.caller, name, version)
    return redirect("/admin/blueprints", f"Version {version} of {name} is deleted.")


@pages.get("/admin/blueprints/_new")
def form(request: Request, refusal: Refusal | None = None) -> Reply:
    request.caller.require("admin", "publish a blueprint")
    name = request.query["from"]
    earlier = blueprints.read(platform(), request.caller, name) if name else None
    return render(request, "admin/blueprint_form.html", refusal, earlier=earlier)


@pages.post("/admin/blueprints/_new")
@or_back_to(form, name_taken="version")
def publish(request: Request) -> Reply:
    sent = request.form
    definition = sent["definition"].replace("\r\n", "\n")
    new = NewBlueprint(name=text(sent, "name"), version=text(sent, "version"), definition=definition)
    try:
        blueprints.publish(platform(), request.caller, new)
    except Invalid as refusal:
        raise Invalid.field("definition", lines_of(refusal)) from None
    return redirect(address(f"/blueprints/{new.name}", version=new.version), "It is published.")
