"""Starting a run, and the actions that ask for the resource's name first."""

from functools import partial
from typing import Literal

from groundplan.domain.base.errors import Conflict, Invalid, Refusal, StaleRevision
from groundplan.domain.resources import actions
from groundplan.domain.resources.listings import DESCENDANTS
from groundplan.domain.resources.resource import Resource
from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.services.resources import delete, revisions
from groundplan.wire.runs import NewRun
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms.runs import start_as_shown
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

Grave = Literal["destroy", "recreate", "delete"]
_GRAVE: tuple[Grave, ...] = ("destroy", "recreate", "delete")
_NAMED = 50


@pages.post("/resources/<id>/runs")
def start(request: Request, id: str) -> Reply:
    new = NewRun.model_validate({"action": request.form["action"]})
    if new.action in _GRAVE:
        return redirect(f"/resources/{lookups.resource(request, id)[0].id}/{new.action}")
    try:
        return start_as_shown(request, id, new)
    except (Conflict, Invalid, StaleRevision) as refusal:
        resource = lookups.resource(request, id)[0]
        return render(request, "resources/not_started.html", refusal, resource=resource)


def _ask(action: Grave, request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource, lineage = lookups.resource(request, id)
    actions.require(lineage, request.caller, action)
    below = platform().store.first(Resource, DESCENDANTS.of(id), _NAMED) if resource.child_count else []
    readable = access.readable(platform(), request.caller, (each.id for each in below))
    below = [each for each in below if each.id in readable]
    draft = resource.draft and action == "recreate" and revisions.read_draft(platform(), request.caller, id)
    return render(
        request, "resources/confirm.html", refusal, resource=resource, action=action, below=below, draft=draft
    )


def _do(action: Grave, request: Request, id: str) -> Reply:
    name = lookups.resource(request, id)[0].name
    try:
        if request.form["name"].split() != name.split():
            raise Invalid.field("name", "That is not the name of this resource.")
        if action == "delete":
            delete.delete(platform(), request.caller, id)
            return redirect("/resources", f"{name} is deleted.")
        new = NewRun(action=action, reason=request.form["reason"].strip() or None)
        return start_as_shown(request, id, new)
    except (Conflict, Invalid, StaleRevision) as refusal:
        return _ask(action, request, id, refusal)


for _action in _GRAVE:
    pages.get(f"/resources/<id>/{_action}")(partial(_ask, _action))
    pages.post(f"/resources/<id>/{_action}")(partial(_do, _action))
