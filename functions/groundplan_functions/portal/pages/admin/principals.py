"""People and services: what is known of them, what they trust, and their leaving."""

from groundplan.domain.base.errors import Refusal
from groundplan.domain.identity.principals import Trust
from groundplan.services.identity import principals
from groundplan.services.platform import platform
from groundplan.wire.identity import NewPrincipal, PrincipalChange
from groundplan_functions.portal.forms import edits
from groundplan_functions.portal.forms.plain import filled, listed, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PAGE = 50


@pages.get("/admin/people")
def listing(request: Request) -> Reply:
    page = principals.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    return render(request, "admin/people.html", page=page)


@pages.get("/admin/people/_new")
def form(request: Request, refusal: Refusal | None = None) -> Reply:
    request.caller.require("admin", "create a principal")
    return render(request, "admin/person_form.html", refusal)


@pages.post("/admin/people/_new")
@or_back_to(form)
def create(request: Request) -> Reply:
    sent = request.form
    new = {**filled(sent, "name", "kind", "email", "slack_user"), "groups": listed(sent, "groups")}
    made = principals.create(platform(), request.caller, NewPrincipal.model_validate(new))
    return redirect(f"/admin/people/{made.name}", f"{made.name} is added, and has no role yet.")


@pages.get("/admin/people/<name>")
def show(request: Request, name: str, refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    person = principals.read(platform(), caller, name)
    cursor = request.query["cursor"] or None
    return render(
        request,
        "admin/person.html",
        refusal,
        person=person,
        public_url=platform().deployment.public_url,
        # Those from the identity provider lapse, and saving the form must not make them permanent.
        shows_details=principals.may_see_details(caller, name),
        own_groups=principals.find(platform(), name).groups,
        ownerless=principals.ownerless(platform(), caller, name, _PAGE, cursor)
        if caller.has("admin")
        else None,
    )


def _change(request: Request, name: str, change: PrincipalChange, notice: str) -> Reply:
    principals.change(platform(), request.caller, name, change, edits.tag(request.form))
    return redirect(f"/admin/people/{name}", notice)


@pages.post("/admin/people/<name>")
@or_back_to(show)
def change(request: Request, name: str) -> Reply:
    sent = request.form
    change = PrincipalChange(
        email=text(sent, "email") or None,
        slack_user=text(sent, "slack_user") or None,
        groups=listed(sent, "groups"),
        git_accounts=listed(sent, "git_accounts"),
    )
    return _change(request, name, change, f"{name} is saved.")


@pages.post("/admin/people/<name>/disabled")
@or_back_to(show)
def disable(request: Request, name: str) -> Reply:
    disabled = request.form["disabled"] == "true"
    notice = f"{name} is {'disabled' if disabled else 'enabled'}."
    return _change(request, name, PrincipalChange(disabled=disabled), notice)


@pages.post("/admin/people/<name>/trusts")
@or_back_to(show)
def trust(request: Request, name: str) -> Reply:
    new = Trust.model_validate(filled(request.form, *Trust.model_fields))
    kept = [each for each in principals.read(platform(), request.caller, name).trusts if each != new]
    return _change(request, name, PrincipalChange(trusts=[*kept, new]), "That CI system is trusted.")


@pages.post("/admin/people/<name>/trusts/remove")
@or_back_to(show)
def distrust(request: Request, name: str) -> Reply:
    gone = {field: request.form[f"trust.{field}"] for field in Trust.model_fields}
    kept = [each for each in principals.read(platform(), request.caller, name).trusts if dict(each) != gone]
    return _change(request, name, PrincipalChange(trusts=kept), "That CI system is no longer trusted.")
