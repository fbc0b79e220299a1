"""The approval settings of a resource and all that is below it."""

from groundplan.domain.base.errors import Refusal
from groundplan.domain.base.preconditions import tag_of
from groundplan.services.identity import settings
from groundplan.services.platform import platform
from groundplan.wire.identity import SubtreeUpdate
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms import edits
from groundplan_functions.portal.forms.approval_settings import approval_change
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


@pages.get("/resources/<id>/approval")
def form(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource, lineage = lookups.resource(request, id)
    lineage.require(request.caller, "owner", "change its approval settings")
    found = settings.read_subtree(platform(), request.caller, id)
    has_own = bool(found.own.model_dump(exclude_none=True))
    return render(
        request,
        "resources/approval.html",
        refusal,
        resource=resource,
        approval=found.approval,
        has_own=has_own,
        tag=tag_of(found),
    )


@pages.post("/resources/<id>/approval")
@or_back_to(form)
def save(request: Request, id: str) -> Reply:
    update = None
    if not request.form["inherit"]:
        # What was not touched goes on following the ancestors.
        before = dict(settings.read_subtree(platform(), request.caller, id).approval)
        changed = {
            name: value for name, value in approval_change(request.form).items() if value != before[name]
        }
        update = SubtreeUpdate.model_validate({"approval": changed})
    settings.change_subtree(platform(), request.caller, id, update, edits.tag(request.form))
    return redirect(f"/resources/{id}/access", "The approval settings are saved.")
