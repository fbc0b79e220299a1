"""Checks."""

import shlex

from groundplan.domain.base.errors import Invalid, Refusal
from groundplan.services.checks import checks
from groundplan.services.platform import platform
from groundplan.wire.checks import CheckChange, NewCheck
from groundplan_functions.portal.forms import choices, edits
from groundplan_functions.portal.forms.plain import filled, listed, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PAGE = 50


@pages.get("/admin/checks")
def listing(request: Request) -> Reply:
    page = checks.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    scopes = choices.scope_names(request.caller, (each.scope for each in page.items))
    return render(request, "admin/checks.html", page=page, scopes=scopes)


@pages.get("/admin/checks/_new")
@pages.get("/admin/checks/<name>")
def form(request: Request, name: str = "", refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    caller.require("admin", "attach or change a check")
    saved = checks.find(platform(), caller, name) if name else None
    return render(
        request,
        "admin/check.html",
        refusal,
        saved=saved,
        command=shlex.join(saved.command) if saved else "",
        scopes=[] if saved else [choices.WHOLE, *choices.resources(caller)],
        scope=saved and choices.scope_names(caller, [saved.scope])[saved.scope],
    )


@pages.post("/admin/checks/_new")
@pages.post("/admin/checks/<name>")
@or_back_to(form, name_taken="name")
def save(request: Request, name: str = "") -> Reply:
    caller, sent = request.caller, request.form
    caller.require("admin", "attach or change a check")
    try:
        command = shlex.split(text(sent, "command").replace("\\\n", " "))
    except ValueError as error:
        raise Invalid.field("command", f"{error}.") from None
    fields = {
        "command": command,
        "tools": listed(sent, "tools", ",\n "),
        "description": text(sent, "description"),
        "enforce": bool(sent["enforce"]),
        "on_destroy": bool(sent["on_destroy"]),
        **filled(sent, "seconds"),
    }
    if name:
        checks.change(platform(), caller, name, CheckChange.model_validate(fields), edits.revision(sent))
    else:
        checks.create(platform(), caller, NewCheck.model_validate(fields | filled(sent, "name", "scope")))
    return redirect("/admin/checks", "The check is saved. It runs after every plan from now on.")


@pages.post("/admin/checks/<name>/delete")
@or_back_to(form)
def delete(request: Request, name: str) -> Reply:
    checks.delete(platform(), request.caller, name)
    return redirect("/admin/checks", f"{name} is deleted.")
