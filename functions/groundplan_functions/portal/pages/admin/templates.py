"""Templates, with how many resources are on each version."""

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Refusal
from groundplan.services.identity import grants
from groundplan.services.platform import platform
from groundplan.services.resources import version_usage
from groundplan.services.templates import templates, versions
from groundplan.wire.templates import NewTemplate, TemplateChange
from groundplan_functions.portal.forms import choices, edits
from groundplan_functions.portal.forms.plain import chosen, listed, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PAGE = 50


@pages.get("/admin")
def start(request: Request) -> Reply:
    return redirect("/admin/templates" if request.caller.has("admin") else "/admin/tokens")


@pages.get("/admin/templates")
def listing(request: Request) -> Reply:
    page = templates.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    return render(request, "admin/templates.html", page=page)


@pages.get("/admin/templates/_new")
@pages.get("/admin/templates/<name>/edit")
def form(request: Request, name: str = "", refusal: Refusal | None = None) -> Reply:
    request.caller.require("admin", "change a template" if name else "create a template")
    return render(
        request,
        "admin/template_form.html",
        refusal,
        template=templates.read(platform(), request.caller, name) if name else None,
        parents=[pair for pair in choices.templates() if pair[0] != name],
    )


@pages.post("/admin/templates/_new")
@pages.post("/admin/templates/<name>/edit")
@or_back_to(form, name_taken="name", in_use="parents")
def save(request: Request, name: str = "") -> Reply:
    caller, sent = request.caller, request.form
    description, labels, parents = text(sent, "description"), listed(sent, "labels"), chosen(sent, "parents")
    if name:
        # The boxes are in the alphabet's order, which must not count as a change.
        same = set(parents) == set(templates.read(platform(), caller, name).parents)
        change = TemplateChange(description=description, labels=labels, parents=None if same else parents)
        templates.change(platform(), caller, name, change, edits.tag(sent))
    else:
        new = NewTemplate(
            name=text(sent, "name"),
            description=description,
            labels=labels,
            parents=parents,
            abstract=bool(sent["abstract"]),
        )
        name = templates.create(platform(), caller, new).name
    return redirect(f"/admin/templates/{name}", "The template is saved.")


@pages.get("/admin/templates/<name>")
def show(request: Request, name: str, refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    page = versions.page(platform(), caller, name, _PAGE, request.query["cursor"] or None)
    template, default = templates.find(platform(), name), versions.default(platform(), name)
    publishers = (
        grants.page(platform(), caller, f"template:{name}", limits.PAGE, None) if caller.role else None
    )
    return render(
        request,
        "admin/template.html",
        refusal,
        template=templates.view(template),
        page=page,
        usage=version_usage.usage(platform(), caller, name),
        default=default and default.label,
        may_publish=template.may_be_published_by(caller) and not template.abstract,
        publishers=publishers,
    )


@pages.post("/admin/templates/<name>/delete")
@or_back_to(show)
def delete(request: Request, name: str) -> Reply:
    templates.delete(platform(), request.caller, name)
    return redirect("/admin/templates", f"{name} is deleted.")
