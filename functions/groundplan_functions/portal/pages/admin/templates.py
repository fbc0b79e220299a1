"""Templates, with how many resources are on each version."""

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Refusal
from groundplan.domain.integrations.integration import SOURCE_KINDS
from groundplan.domain.templates.template import Names
from groundplan.services.identity import grants
from groundplan.services.platform import platform
from groundplan.services.resources import cost_sums, version_usage
from groundplan.services.templates import templates, versions
from groundplan.wire.templates import NewTemplate, TemplateChange
from groundplan_functions.portal.forms import choices, edits
from groundplan_functions.portal.forms.plain import chosen, filled, listed, or_back_to, text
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
    names: Names = "per_parent" if sent["names"] == "per_parent" else "per_version"
    if name:
        # The boxes are in the alphabet's order, which must not count as a change.
        same = set(parents) == set(templates.read(platform(), caller, name).parents)
        change = TemplateChange(
            description=description, labels=labels, names=names, parents=None if same else parents
        )
        templates.change(platform(), caller, name, change, edits.tag(sent))
    else:
        new = NewTemplate(
            name=text(sent, "name"),
            description=description,
            labels=labels,
            parents=parents,
            names=names,
            abstract=bool(sent["abstract"]),
        )
        name = templates.create(platform(), caller, new).name
    return redirect(f"/admin/templates/{name}", "The template is saved.")


@pages.get("/admin/templates/<name>")
def show(request: Request, name: str, refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    page = versions.page(platform(), caller, name, _PAGE, request.query["cursor"] or None)
    template = templates.find(platform(), name)
    shown = templates.details(platform(), template)
    publishers = (
        grants.page(platform(), caller, f"template:{name}", limits.PAGE, None) if caller.role else None
    )
    return render(
        request,
        "admin/template.html",
        refusal,
        template=shown,
        page=page,
        usage=version_usage.usage(platform(), caller, name),
        default=shown.effective_default_version,
        may_publish=template.may_be_published_by(caller) and not template.abstract,
        publishers=publishers,
        cost=cost_sums.of(platform(), caller, None, name, pages=1),
    )


@pages.post("/admin/templates/<name>/delete")
@or_back_to(show)
def delete(request: Request, name: str) -> Reply:
    templates.delete(platform(), request.caller, name)
    return redirect("/admin/templates", f"{name} is deleted.")


@pages.post("/admin/templates/<name>/default")
@or_back_to(show)
def name_default(request: Request, name: str) -> Reply:
    change = TemplateChange(default_version=text(request.form, "version") or None)
    changed = templates.change(platform(), request.caller, name, change, edits.tag(request.form))
    default = changed.effective_default_version
    return redirect(f"/admin/templates/{name}", f"The default is {default or 'no version'}.")


@pages.get("/admin/templates/<name>/watch")
def watch_form(request: Request, name: str, refusal: Refusal | None = None) -> Reply:
    template = templates.view(templates.publishable(platform(), request.caller, name))
    default = versions.default(platform(), name)
    return render(
        request,
        "admin/watch_form.html",
        refusal,
        name=name,
        template=template,
        watch=template.watch,
        like=template.watch or (default and default.source),
        credentials=choices.integrations_of(request.caller, *SOURCE_KINDS),
    )


@pages.post("/admin/templates/<name>/watch")
@or_back_to(watch_form)
def save_watch(request: Request, name: str) -> Reply:
    sent = request.form
    watch = {
        **filled(sent, "git", "path", "tags", prefix="watch."),
        "integrations": chosen(sent, "watch.integrations") or None,
    }
    change = TemplateChange.model_validate({"watch": watch})
    templates.change(platform(), request.caller, name, change, edits.tag(sent))
    return redirect(f"/admin/templates/{name}", "The watch is saved.")


@pages.post("/admin/templates/<name>/watch/check")
@or_back_to(show)
def check_watch(request: Request, name: str) -> Reply:
    templates.check_watch(platform(), request.caller, name)
    return redirect(f"/admin/templates/{name}")


@pages.post("/admin/templates/<name>/watch/stop")
@or_back_to(show)
def stop_watch(request: Request, name: str) -> Reply:
    templates.change(platform(), request.caller, name, TemplateChange(watch=None), edits.tag(request.form))
    return redirect(f"/admin/templates/{name}", "The repository is no longer watched.")
