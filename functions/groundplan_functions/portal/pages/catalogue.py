"""The catalogue of templates, and the form that makes a resource from one."""

from functools import partial

from groundplan.domain.base.errors import Faults
from groundplan.domain.resources import names
from groundplan.domain.resources.inheritance import resolve
from groundplan.domain.resources.settings import Settings
from groundplan.domain.templates.template import CHILD_TEMPLATES, Template
from groundplan.services import access
from groundplan.services.blueprints import blueprints
from groundplan.services.platform import platform
from groundplan.services.resources import create as resource_create
from groundplan.services.resources import lists
from groundplan.services.resources.settings_editor import SettingsEditor
from groundplan.services.storages import storages
from groundplan.services.suggestions import has_words
from groundplan.services.templates import templates, versions
from groundplan.wire.resources import NewResource, ResourceFilter
from groundplan_functions.paging import several_pages
from groundplan_functions.portal.forms import parent_choices, resource_form, submission
from groundplan_functions.portal.lookups import offered_versions
from groundplan_functions.portal.readme import readme_html
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, json_reply

pages = Pages()

_RESOURCES_SHOWN = 10


def _template(request: Request, name: str) -> Template:
    access.require_member(platform(), request.caller)
    return templates.find(platform(), name)


@pages.get("/catalogue")
def catalogue(request: Request) -> Reply:
    every = several_pages(partial(templates.page, platform(), request.caller), most=20)[0]
    query = request.query["q"]
    found = [each for each in every if has_words(query, each.name, each.description, *each.labels)]
    offered = several_pages(partial(blueprints.page, platform(), request.caller), most=20)[0]
    return render(
        request,
        "catalogue/catalogue.html",
        templates=found,
        blueprints=[each for each in offered if has_words(query, each.name, each.description)],
        is_empty=not every,
    )


@pages.get("/catalogue/<name>")
def template(request: Request, name: str) -> Reply:
    caller = request.caller
    default = versions.default(platform(), name)
    return render(
        request,
        "catalogue/template.html",
        template=templates.read(platform(), caller, name),
        versions=offered_versions(caller, name),
        newest=default,
        readme=readme_html(versions.readme(platform(), default) if default else None),
        children=platform().store.ids(CHILD_TEMPLATES.of(name), 50),
        resources=lists.select(platform(), caller, ResourceFilter(template=name), _RESOURCES_SHOWN, None),
    )


def _form(request: Request, template: Template, parents: list[str]) -> resource_form.Form:
    new = NewResource(name="", template=template.id, parents=parents)
    lineage = resource_create.foresee(platform(), request.caller, template, new)
    return resource_form.build(request.caller, lineage, request.query["version"] or None)


@pages.get("/catalogue/<name>/new")
def new(request: Request, name: str) -> Reply:
    caller, template = request.caller, _template(request, name)
    named = parent_choices.named(request)
    if request.wants_json:
        return json_reply(_form(request, template, named).model_dump(mode="json"))
    parents, chosen = parent_choices.offer(request, template.parents, named)
    return render(
        request,
        "catalogue/new.html",
        template=template,
        resource=None,
        parents=parents,
        chosen=chosen,
        versions=offered_versions(caller, name),
        storages=several_pages(partial(storages.page, platform(), caller))[0],
        form=_form(request, template, chosen),
    )


@pages.post("/catalogue/<name>/new")
def create(request: Request, name: str) -> Reply:
    new = submission.read(request, NewResource)
    template, faults = _template(request, new.template), Faults()
    if len(new.parents) < len(template.parents):
        faults.add("parents", "Choose a parent of each kind.")
        names.check_name(new.name, faults)
    elif request.form["then"] == "provision":
        _check_complete(request, template, new, faults)
    faults.raise_any()
    resource = resource_create.create(platform(), request.caller, new)
    return submission.go_on(request, resource, f"{resource.name} is created.")


def _check_complete(request: Request, template: Template, new: NewResource, faults: Faults) -> None:
    """A resource can be saved with values missing, but not planned. Say so before it exists."""
    lineage = resource_create.foresee(platform(), request.caller, template, new)
    names.check_name(new.name, faults)
    settings = SettingsEditor(platform(), request.caller, lineage, faults).apply(Settings(), new)
    for name in resolve(lineage, settings).missing:
        faults.add(f"variables.{name}", "It needs a value before the resource can be planned.")
