"""Roles on the organization, and who may publish a template. A resource has its own tab."""

from groundplan.domain.base.errors import NotFound, Refusal
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.services.identity import grants
from groundplan.services.platform import platform
from groundplan_functions.portal.forms import choices, edits
from groundplan_functions.portal.forms import grants as grant_form
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, address, redirect

pages = Pages()

_PAGE = 50


def _scope(request: Request) -> str:
    return request.query["scope"] or ORGANIZATION


@pages.get("/admin/grants")
def listing(request: Request, refusal: Refusal | None = None) -> Reply:
    caller, scope = request.caller, _scope(request)
    scopes = [choices.WHOLE, *choices.template_scopes()]
    if scope not in dict(scopes):
        raise NotFound("That is neither the organization nor a template. A resource has the tab Access.")
    # Read first, so that it is never newer than the grants that are shown.
    tag = grants.tag(platform(), caller, scope)
    page = grants.page(platform(), caller, scope, _PAGE, request.query["cursor"] or None)
    may_change = caller.has("owner" if scope == ORGANIZATION else "admin")
    return render(
        request,
        "admin/grants.html",
        refusal,
        tag=tag,
        page=page,
        scope=scope,
        scopes=scopes,
        may_change=may_change,
        names=grant_form.suggestions(request, page.items) if may_change else [],
        lowering=grant_form.lowering(request, scope),
    )


@pages.post("/admin/grants")
@or_back_to(listing, principal="who", group="who")
def change(request: Request) -> Reply:
    sent, back = request.form, address(request.path, scope=request.query["scope"])
    if sent["revoke"]:
        grants.revoke(platform(), request.caller, sent["revoke"], edits.tag(sent))
        return redirect(back, "The role is taken away.")
    return redirect(back, grant_form.submit(request, _scope(request)))
