"""API tokens. A new one is shown in the reply that makes it, and never again."""

from groundplan.domain.base.errors import Refusal
from groundplan.services.identity import tokens
from groundplan.services.platform import platform
from groundplan.wire.identity import IssuedToken, NewToken
from groundplan_functions.portal.forms import choices
from groundplan_functions.portal.forms.plain import filled, or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, address, redirect

pages = Pages()

_PAGE = 50


def _holder(request: Request) -> str:
    return request.query["principal"] or request.caller.name


@pages.get("/admin/tokens")
def listing(request: Request, refusal: Refusal | None = None, issued: IssuedToken | None = None) -> Reply:
    holder = _holder(request)
    page = tokens.page(platform(), request.caller, holder, _PAGE, request.query["cursor"] or None)
    names = choices.scope_names(request.caller, [each.scope for each in page.items if each.scope])
    scopes = choices.resources(request.caller)
    return render(
        request,
        "admin/tokens.html",
        refusal,
        page=page,
        holder=holder,
        issued=issued,
        scopes=scopes,
        names=names,
    )


@pages.post("/admin/tokens")
@or_back_to(listing)
def change(request: Request) -> Reply:
    sent = request.form
    if sent["revoke"]:
        tokens.revoke(platform(), request.caller, sent["revoke"])
        return redirect(address(request.path, principal=request.query["principal"]), "The token is revoked.")
    new = NewToken.model_validate(
        {"principal": _holder(request), **filled(sent, "description", "expires_in_days", "role", "scope")}
    )
    return listing(request, issued=tokens.issue(platform(), request.caller, new))
