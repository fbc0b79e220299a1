"""A blueprint, its instances, and the form that orders or changes one."""

from functools import partial

from groundplan.domain.base.errors import Invalid, NotFound, StaleRevision
from groundplan.domain.base.preconditions import tag_of
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.batches import start
from groundplan.services.blueprints import blueprints, instances
from groundplan.services.platform import platform
from groundplan.services.resources import views
from groundplan.wire.batches import NewBatch
from groundplan.wire.blueprints import BlueprintOrder
from groundplan_functions.paging import several_pages
from groundplan_functions.portal.forms import parent_choices, resource_form, submission
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, json_reply

pages = Pages()


@pages.get("/blueprints/<name>")
def show(request: Request, name: str) -> Reply:
    blueprint = blueprints.read(platform(), request.caller, name, request.query["version"] or None)
    found, more = several_pages(partial(blueprints.instances, platform(), request.caller, name))
    return render(request, "blueprints/blueprint.html", blueprint=blueprint, instances=found, more=more)


def _root(request: Request, name: str) -> Resource | None:
    """Of the instance that is to be changed, if the address names one."""
    if not request.query["root"]:
        return None
    root = access.lineage(platform(), request.caller, request.query["root"], "write", "change it").resource
    if root.blueprint is None or root.blueprint.name != name:
        raise NotFound(f"{root.title} is no instance of the blueprint {name[:100]}.")
    return root


def _tag(root: Resource | None) -> str:
    """Changes with the instance's version and values."""
    return tag_of(views.instance_view(root.blueprint)) if root and root.blueprint else ""


@pages.get("/blueprints/<name>/order")
def order_form(request: Request, name: str) -> Reply:
    root = _root(request, name)
    instance = root.blueprint if root else None
    label = request.query["version"] or (instance.version if instance else None)
    blueprint = blueprints.read(platform(), request.caller, name, label)
    model = {
        "version": blueprint.version,
        "fields": [each.model_dump(mode="json") for each in resource_form.plain_fields(blueprint.variables)],
        "own": resource_form.own_values(instance.variables) if instance else {},
    }
    if request.wants_json:
        return json_reply(model)
    templates = [] if root else blueprint.parent_templates
    parents, chosen = parent_choices.offer(request, templates, parent_choices.named(request))
    return render(
        request,
        "blueprints/order.html",
        blueprint=blueprint,
        root=root,
        tag=_tag(root),
        model=model,
        versions=[(each, each) for each in blueprint.versions],
        parents=parents,
        chosen=chosen,
    )


@pages.post("/blueprints/<name>/order")
def order(request: Request, name: str) -> Reply:
    wanted, root = submission.read(request, BlueprintOrder), _root(request, name)
    if request.form["tag"] != _tag(root):
        raise StaleRevision("Somebody has changed this instance meanwhile. Load the page again.")
    wanted.name = name
    if root and root.blueprint:
        wanted.instance, wanted.parents = root.blueprint.instance, root.parents
    elif instances.find_root(platform(), request.caller, wanted):
        # The form started from the defaults, and would put them in place of that instance's values.
        raise Invalid.field(
            "instance", "An instance has this name already. Choose another, or change that one."
        )
    new = NewBatch(
        action="apply", blueprint=wanted, forecast=True, reason=request.form["reason"].strip() or None
    )
    return json_reply({"next": f"/batches/{start.start(platform(), request.caller, new).id}"})
