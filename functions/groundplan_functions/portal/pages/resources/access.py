"""Who may do what with a resource."""

from functools import partial

from pydantic import ValidationError

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, Refusal
from groundplan.domain.identity.roles import ORGANIZATION, ROLES
from groundplan.services.identity import grants
from groundplan.services.platform import platform
from groundplan.wire.identity import NewGrant
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms import edits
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
    return render(
        request,
        "resources/access.html",
        refusal,
        resource=resource,
        grants=[grant for page in found for grant in page.items],
        partial=not caller.role or any(page.next for page in found),
        ancestors=ancestors,
        role=lineage.role(caller),
        roles=ROLES,
        tag=tag,
        approval=lineage.approval(caller.organization),
    )


@pages.post("/resources/<id>/access")
@or_back_to(show)
def grant(request: Request, id: str) -> Reply:
    form = request.form
    kind = "group" if form["kind"] == "group" else "principal"
    try:
        new = NewGrant.model_validate({kind: form["who"].strip(), "role": form["role"], "scope": id})
        grants.grant(platform(), request.caller, new, edits.tag(form))
    except ValidationError:
        return show(request, id, Invalid.field("who", f"That is not the name of a {kind}."))
    except Invalid as refusal:
        return show(request, id, Invalid.field("who", refusal.errors[0].message))
    return redirect(request.path, f"{form['who']} now has the role {new.role}.")


@pages.post("/resources/<id>/access/revoke")
@or_back_to(show)
def revoke(request: Request, id: str) -> Reply:
    grants.revoke(platform(), request.caller, request.form["grant"], edits.tag(request.form))
    return redirect(request.path.removesuffix("/revoke"), "The role is taken away.")
