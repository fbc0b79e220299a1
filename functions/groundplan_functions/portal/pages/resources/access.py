"""Who may do what with a resource."""

from functools import partial

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Refusal
from groundplan.domain.identity.roles import ORGANIZATION, ROLES
from groundplan.services.identity import grants
from groundplan.services.platform import platform
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms import edits
from groundplan_functions.portal.forms import grants as grant_form
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


@pages.get("/resources/<id>/access")
def show(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    resource, lineage = lookups.resource(request, id)
    ancestors = lookups.readable_ancestors(caller, lineage)
    read = partial(grants.page, platform(), caller, limit=limits.PAGE, cursor=None)
    scopes = [
        id,
        *(each.id for each in ancestors.values() if each.grants),
        *[ORGANIZATION] * bool(caller.role),
    ]
    # Read first, so that it is never newer than the grants that are shown.
    tag = grants.tag(platform(), caller, id)
    found = [read(scope) for scope in scopes]
    shown = [grant for page in found for grant in page.items]
    return render(
        request,
        "resources/access.html",
        refusal,
        resource=resource,
        grants=shown,
        names=grant_form.suggestions(request, shown) if lineage.allows(caller, "owner") else [],
        lowering=grant_form.lowering(request, id),
        partial=not caller.role or any(page.next for page in found),
        ancestors=ancestors,
        role=lineage.role(caller),
        roles=ROLES,
        tag=tag,
        approval=lineage.approval(caller.organization),
    )


@pages.post("/resources/<id>/access")
@or_back_to(show, principal="who", group="who", scope="who")
def grant(request: Request, id: str) -> Reply:
    return redirect(request.path, grant_form.submit(request, id))


@pages.post("/resources/<id>/access/revoke")
@or_back_to(show)
def revoke(request: Request, id: str) -> Reply:
    grants.revoke(platform(), request.caller, request.form["grant"], edits.tag(request.form))
    return redirect(request.path.removesuffix("/revoke"), "The role is taken away.")
