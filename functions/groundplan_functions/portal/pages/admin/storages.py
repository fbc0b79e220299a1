"""The places where state files are kept."""

from groundplan.domain.base.errors import Refusal
from groundplan.domain.storages import CONFIGS
from groundplan.services.platform import platform
from groundplan.services.storages import storages
from groundplan.wire.storages import NewStorage, StorageChange
from groundplan_functions.portal.forms import choices, edits, kinds
from groundplan_functions.portal.forms.plain import filled, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PAGE = 50
_CONFIGS = {str(kind): config for kind, config in CONFIGS.items()}


@pages.get("/admin/storages")
def listing(request: Request) -> Reply:
    page = storages.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    scopes = choices.scope_names(request.caller, (each.scope for each in page.items))
    return render(request, "admin/storages.html", page=page, scopes=scopes, kinds=kinds.STORAGES)


@pages.get("/admin/storages/_new")
@pages.get("/admin/storages/<name>")
def form(request: Request, name: str = "", refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    caller.require("admin", "change a storage" if name else "create a storage")
    saved = storages.read(platform(), caller, name) if name else None
    kind = saved.kind if saved else request.query["kind"]
    if kind not in _CONFIGS:
        return render(request, "admin/kinds.html", refusal, noun="storage", kinds=kinds.STORAGES)
    return render(
        request,
        "admin/storage_form.html",
        refusal,
        saved=saved,
        kind=kinds.STORAGES[kind],
        config=kinds.asked(_CONFIGS[kind]),
        needs=_CONFIGS[kind].INTEGRATION,
        integrations=choices.integrations_of(caller, _CONFIGS[kind].INTEGRATION),
        scopes=[choices.WHOLE, *choices.resources(caller, saved.scope if saved else None)],
    )


@pages.post("/admin/storages/_new")
@pages.post("/admin/storages/<name>")
@or_back_to(form, name_taken="name")
def save(request: Request, name: str = "") -> Reply:
    caller, sent = request.caller, request.form
    saved = storages.read(platform(), caller, name) if name else None
    kind = saved.kind if saved else request.query["kind"]
    config = kinds.given(sent, _CONFIGS[kind], "config") if kind in _CONFIGS else {}
    fields = {
        **filled(sent, "scope", "integration"),
        "description": text(sent, "description"),
        "config": config,
    }
    if saved:
        unset = [key for key in saved.config or {} if key not in config]
        change = StorageChange.model_validate({**fields, "unset": unset})
        storages.change(platform(), caller, name, change, edits.revision(sent))
    else:
        new = NewStorage.model_validate({**fields, "name": text(sent, "name"), "kind": kind})
        storages.create(platform(), caller, new)
    return redirect("/admin/storages", "The storage is saved.")


@pages.post("/admin/storages/<name>/delete")
@or_back_to(form)
def delete(request: Request, name: str) -> Reply:
    storages.delete(platform(), request.caller, name)
    return redirect("/admin/storages", f"{name} is deleted. Its files stay where they are.")
