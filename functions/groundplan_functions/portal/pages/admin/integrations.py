"""Integrations. A secret goes in, and no page shows it again."""

import json

from groundplan.domain.base.errors import Invalid, Refusal
from groundplan.domain.base.model import Json
from groundplan.domain.integrations.integration import SOURCE_KINDS
from groundplan.domain.integrations.kinds import SHAPES
from groundplan.services.integrations import credential_check
from groundplan.services.integrations import edit as integration_edit
from groundplan.services.integrations import queries as integration_queries
from groundplan.services.platform import platform
from groundplan.wire.integrations import IntegrationChange, NewIntegration
from groundplan_functions.portal.forms import choices, edits, kinds
from groundplan_functions.portal.forms.plain import chosen, filled, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Fields, Reply, Request, redirect

pages = Pages()

_PAGE = 50
_SHAPES = {str(kind): shape for kind, shape in SHAPES.items()}


@pages.get("/admin/integrations")
def listing(request: Request) -> Reply:
    page = integration_queries.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    scopes = choices.scope_names(request.caller, (each.scope for each in page.items))
    return render(request, "admin/integrations.html", page=page, scopes=scopes, kinds=kinds.INTEGRATIONS)


@pages.get("/admin/integrations/_new")
@pages.get("/admin/integrations/<name>/edit")
def form(request: Request, name: str = "", refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    caller.require("admin", "change an integration" if name else "create an integration")
    saved = integration_queries.read(platform(), caller, name) if name else None
    kind = saved.kind if saved else request.query["kind"]
    if kind not in kinds.INTEGRATIONS:
        return render(request, "admin/kinds.html", refusal, noun="integration", kinds=kinds.INTEGRATIONS)
    shape = _SHAPES.get(kind)
    below = (
        choices.template_scopes()
        if kind in SOURCE_KINDS
        else choices.resources(caller, saved.scope if saved else None)
    )
    return render(
        request,
        "admin/integration_form.html",
        refusal,
        saved=saved,
        kind=kinds.INTEGRATIONS[kind],
        config=shape and kinds.asked(shape.config),
        secrets=shape and kinds.asked(shape.secrets),
        scopes=[choices.WHOLE, *below],
    )


def _variables(sent: Fields, field: str) -> dict[str, Json]:
    """No message repeats a line, which may be a secret."""
    found = {}
    for number, line in enumerate(text(sent, field).split("\n"), 1):
        name, equals, value = line.partition("=")
        if equals:
            found[name.strip()] = value.strip()
        elif line.strip():
            raise Invalid.field(field, f"Line {number} must be like NAME=value.")
    return found


def _given(sent: Fields, kind: str) -> tuple[dict[str, Json], dict[str, Json]]:
    if shape := _SHAPES.get(kind):
        return kinds.given(sent, shape.config, "config"), kinds.given(sent, shape.secrets, "secrets")
    return _variables(sent, "config"), _variables(sent, "secrets")


@pages.post("/admin/integrations/_new")
@pages.post("/admin/integrations/<name>/edit")
@or_back_to(form, name_taken="name")
def save(request: Request, name: str = "") -> Reply:
    caller, sent = request.caller, request.form
    saved = integration_queries.read(platform(), caller, name) if name else None
    kind = saved.kind if saved else request.query["kind"]
    config, secrets = _given(sent, kind)
    fields = {
        **filled(sent, "scope"),
        "description": text(sent, "description"),
        "default": bool(sent["default"]),
        "config": config,
        "secrets": secrets,
    }
    if saved:
        # A value of several lines, which only the API can set, is not in the form and stays.
        shown = (key for key, value in (saved.config or {}).items() if kind in _SHAPES or "\n" not in value)
        unset = [*(key for key in shown if key not in config), *chosen(sent, "unset")]
        change = IntegrationChange.model_validate({**fields, "unset": unset})
        integration_edit.change(platform(), caller, name, change, edits.revision(sent))
    else:
        new = NewIntegration.model_validate({**fields, "name": text(sent, "name"), "kind": kind})
        name = integration_edit.create(platform(), caller, new).name
    return redirect(f"/admin/integrations/{name}", "The integration is saved.")


@pages.get("/admin/integrations/<name>")
def show(request: Request, name: str, refusal: Refusal | None = None) -> Reply:
    saved = integration_queries.read(platform(), request.caller, name)
    shape = _SHAPES.get(saved.kind)
    fields = [*kinds.asked(shape.config), *kinds.asked(shape.secrets)] if shape else []
    return render(
        request,
        "admin/integration.html",
        refusal,
        saved=saved,
        kind=kinds.INTEGRATIONS[saved.kind][0],
        labels={field.name: field.label for field in fields},
        scopes=choices.scope_names(request.caller, [saved.scope]),
    )


@pages.post("/admin/integrations/<name>/check")
@or_back_to(show)
def check(request: Request, name: str) -> Reply:
    credential_check.check(platform(), request.caller, name)
    return redirect(request.path.removesuffix("/check"))


@pages.get("/admin/integrations/<name>/role-template")
def role_template(request: Request, name: str) -> Reply:
    read_secrets = request.query["read_secrets"] == "true"
    made = integration_queries.role_template(platform(), request.caller, name, read_secrets)
    headers = {"Content-Disposition": f'attachment; filename="groundplan-{name}.json"'}
    return Reply(json.dumps(made.template, indent=2), content_type="application/json", headers=headers)


@pages.post("/admin/integrations/<name>/delete")
@or_back_to(show)
def delete(request: Request, name: str) -> Reply:
    integration_edit.delete(platform(), request.caller, name)
    return redirect("/admin/integrations", f"{name} is deleted.")
