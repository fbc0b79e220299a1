"""Moving a resource: choosing its parents, reading what would change, and confirming."""

from functools import partial

from groundplan.domain.base.errors import Invalid, Refusal
from groundplan.domain.resources.lineage import Lineage
from groundplan.services.moves import move as moving
from groundplan.services.moves import preview, proposal
from groundplan.services.platform import platform
from groundplan.services.resources import lists
from groundplan.wire.resources import ResourceFilter
from groundplan_functions.paging import several_pages
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms import edits
from groundplan_functions.portal.forms.choices import Choices
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


def _choices(request: Request, lineage: Lineage, template: str) -> Choices:
    """The current parent first, since the list of the others may be cut short."""
    caller, wanted = request.caller, ResourceFilter(template=template, state="provisioned")
    found = several_pages(partial(lists.select, platform(), caller, wanted))[0]
    current = {
        id: f"{lineage.of(lineage.resources[id]).path} (now)"
        for id in lineage.resource.parents
        if lineage.resources[id].template == template
    }
    others = [each for each in found if each.allows(caller, "owner") and each.resource.id not in current]
    others.sort(key=lambda each: each.path)
    return [*current.items(), *((each.resource.id, each.path) for each in others)]


@pages.get("/resources/<id>/move")
def form(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource, lineage = lookups.resource(request, id)
    proposal.require_role(lineage, request.caller)
    # In the order of its parents, since the first of them gives its path.
    kinds = [lineage.resources[parent].template for parent in resource.parents] + resource.missing_parents
    chosen = request.query.all("parents")
    foreseen = None
    if chosen and chosen != resource.parents:
        try:
            foreseen = preview.preview(platform(), request.caller, resource.id, chosen)
        except Invalid as unfit:
            refusal = refusal or unfit
    return render(
        request,
        "resources/move.html",
        refusal,
        resource=resource,
        choices={kind: _choices(request, lineage, kind) for kind in kinds},
        chosen=chosen,
        preview=foreseen,
    )


@pages.post("/resources/<id>/move")
@or_back_to(form)
def move(request: Request, id: str) -> Reply:
    """The parents come from the address, so a refused move shows its preview again."""
    parents = request.query.all("parents")
    moved = moving.move(platform(), request.caller, id, parents, edits.revision(request.form))
    return redirect(f"/resources/{moved.id}", f"It has moved to {moved.path}.")
