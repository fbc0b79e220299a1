"""Starting a batch. What it takes in is in the address, so the batch that starts is the one previewed."""

from functools import partial

from groundplan.domain.base.errors import Conflict, Invalid, Refusal
from groundplan.domain.base.model import Json
from groundplan.domain.base.paging import Items
from groundplan.services import access
from groundplan.services.batches import start
from groundplan.services.platform import platform
from groundplan.services.templates import version_differences, versions
from groundplan.wire.batches import NewBatch, Prospect
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms import choices
from groundplan_functions.portal.forms.plain import filled, listed, or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PAGE = 50
_KINDS = ("cascade", "upgrade", "check")


def _asked(kind: str, request: Request) -> dict[str, Json] | None:
    """None while there is too little to preview."""
    query = request.query
    if kind == "cascade":
        return {"root": query["root"], "action": query["action"] or "update"}
    select = filled(query, "template", "label", "under")
    version = None
    if template := select.get("template"):
        # The versions in the address may be those of a template that was chosen before.
        known = dict(choices.ready_versions(request.caller, template, archived=True))
        select |= {"version": query["from"]} if query["from"] in known else {}
        version = query["version"] if query["version"] in known else None
        if kind == "upgrade" and not version and (default := versions.default(platform(), template)):
            version = default.label
    if kind == "upgrade":
        return {"action": "update", "select": select, "version": version} if version else None
    action = query["action"] or "check_drift"
    if action not in ("check_drift", "dry_run"):
        raise Invalid.field("action", "A check is a drift check or a dry run.")
    return {"action": action, "select": select, "version": version if action == "dry_run" else None}


def _differences(request: Request, new: NewBatch, preview: Items[Prospect]) -> dict[str, Json]:
    if not (new.version and new.select and new.select.template):
        return {}
    olds = sorted({each.version for each in preview.items if each.version} - {new.version})
    compare = partial(version_differences.compare, platform(), request.caller, new.select.template)
    return {old: compare(old, new.version).changes for old in olds[:10]}


def _form(kind: str, request: Request, refusal: Refusal | None = None) -> Reply:
    caller, query = request.caller, request.query
    access.require_member(platform(), caller)
    root = lookups.resource(request, query["root"])[0] if kind == "cascade" else None
    asked, template = _asked(kind, request), text(query, "template")
    new, preview = NewBatch.model_validate(asked) if asked else None, None
    try:
        preview = start.preview(platform(), caller, new, _PAGE, query["cursor"] or None) if new else None
    except (Conflict, Invalid) as obstacle:
        refusal = refusal or obstacle
    return render(
        request,
        "batches/start.html",
        refusal,
        kind=kind,
        root=root,
        new=new,
        preview=preview,
        differences=_differences(request, new, preview) if new and preview else {},
        templates=[] if root else choices.templates(),
        versions=choices.ready_versions(caller, template, archived=True) if template else [],
        subtrees=[] if root else choices.resources(caller, query["under"]),
    )


def _start(kind: str, request: Request) -> Reply:
    sent = request.form
    options = {
        **filled(sent, "reason", "concurrency"),
        "forecast": bool(sent["forecast"]),
        "wave_sizes": listed(sent, "wave_sizes", ", ") or None,
    }
    if (asked := _asked(kind, request)) is None:
        raise Invalid("Choose a template and a version first.")
    new = NewBatch.model_validate({**asked, **options})
    if new.version != (sent["previewed"] or None):
        raise Conflict("Another version has become the default since your preview. Look at this one first.")
    doomed = lookups.resource(request, new.root)[0] if new.root and new.action == "destroy" else None
    if doomed and sent["name"].split() != doomed.name.split():
        raise Invalid.field("name", "That is not the name of this resource.")
    return redirect(f"/batches/{start.start(platform(), request.caller, new).id}")


for _kind in _KINDS:
    pages.get(f"/batches/{_kind}")(partial(_form, _kind))
    pages.post(f"/batches/{_kind}")(or_back_to(partial(_form, _kind))(partial(_start, _kind)))
