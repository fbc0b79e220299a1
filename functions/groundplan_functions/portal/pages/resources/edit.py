"""The form, for a resource that exists."""

from groundplan.domain.base.errors import StaleRevision
from groundplan.domain.resources import actions
from groundplan.domain.resources.settings import Settings
from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.services.resources import edit as resource_edit
from groundplan.services.resources import revisions
from groundplan.services.runs import failures
from groundplan.wire.resources import ResourceChange
from groundplan_functions.portal import lookups, stale_notice
from groundplan_functions.portal.forms import edits, resource_form, submission
from groundplan_functions.portal.rendering import fragment, render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, json_reply

pages = Pages()


@pages.get("/resources/<id>/edit")
def edit(request: Request, id: str) -> Reply:
    resource, lineage = lookups.resource(request, id)
    actions.require(lineage, request.caller, "edit")
    if request.wants_json:
        built = resource_form.build(request.caller, lineage, request.query["version"] or None)
        return json_reply(built.model_dump(mode="json"))
    return render(
        request,
        "resources/edit.html",
        resource=resource,
        refused_values=failures.refused_values(platform(), lineage),
        stages=lineage.resource.stages_edits,
        versions=lookups.offered_versions(request.caller, resource.template, resource.version),
        form=resource_form.build(request.caller, lineage, None),
    )


@pages.post("/resources/<id>/edit")
def save(request: Request, id: str) -> Reply:
    change = submission.read(request, ResourceChange)
    _add_untouched(change, access.lineage(platform(), request.caller, id).resource.proposed)
    revision = edits.revision(request.form)
    try:
        resource = resource_edit.edit(platform(), request.caller, id, change, revision)
    except StaleRevision as refusal:
        return _conflict(request, id, revision or 1, refusal)
    notice = "Saved. The draft changes nothing until it is applied." if resource.draft else "Saved."
    return submission.go_on(request, resource, stale_notice.after_edit(resource, notice))


def _add_untouched(change: ResourceChange, earlier: Settings) -> None:
    """The form sends only what was touched, and the service replaces each of these fields whole."""
    gone = {
        *change.unset,
        *(change.variables or {}),
        *(change.references or {}),
        *(change.secret_references or {}),
    }
    for field in ("references", "secret_references"):
        if (sent := getattr(change, field)) is not None:
            kept = {name: each for name, each in getattr(earlier, field).items() if name not in gone}
            setattr(change, field, kept | sent)
    if change.run_options is not None:
        change.run_options = earlier.run_options.model_copy(
            update=change.run_options.model_dump(exclude_unset=True)
        )


def _conflict(request: Request, id: str, shown: int, refusal: StaleRevision) -> Reply:
    """Gives the form's script what changed meanwhile, and the resource as it is now."""
    resource, lineage = lookups.resource(request, id)
    editors, changes = revisions.since(platform(), request.caller, id, shown)
    proposed = resource.draft or resource
    latest = {
        "revision": resource.revision,
        "meanwhile": fragment(request, "resources/meanwhile.html", editors=editors, changes=changes),
        "form": resource_form.build(request.caller, lineage, None).model_dump(mode="json"),
        "fields": {
            "name": resource.name,
            "description": resource.description,
            "version": proposed.version,
            "workspace": proposed.workspace,
            **{f"run_options.{name}": value for name, value in proposed.run_options},
        },
    }
    return json_reply({"code": refusal.code, "detail": refusal.detail, "latest": latest}, 412)
