"""A resource's state file: its versions and its lock."""

from groundplan.domain.base.errors import Refusal
from groundplan.domain.runs.run import Run
from groundplan.services.platform import platform
from groundplan.services.resources.restore_state import restore
from groundplan.services.state import admin
from groundplan.wire.state import DownloadRequest, RestoreRequest, StateDownload, UnlockRequest
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms.plain import filled, or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PAGE = 25


@pages.get("/resources/<id>/state")
def show(
    request: Request, id: str, refusal: Refusal | None = None, download: StateDownload | None = None
) -> Reply:
    caller = request.caller
    page = admin.versions(platform(), caller, id, _PAGE, request.query["cursor"] or None)
    return render(
        request,
        "resources/state.html",
        refusal,
        state=admin.read(platform(), caller, id),
        page=page,
        runs=platform().store.many(Run, {each.run for each in page.items if each.run}),
        resource=lookups.resource(request, id)[0],
        download=download,
    )


@pages.post("/resources/<id>/state")
@or_back_to(show)
def act(request: Request, id: str) -> Reply:
    caller, sent = request.caller, request.form
    if sent["intent"] == "restore":
        restore(platform(), caller, id, RestoreRequest.model_validate(filled(sent, "version", "reason")))
        return redirect(request.path, "That version is the current state. A dry run shows what it means.")
    if sent["intent"] == "unlock":
        admin.unlock(platform(), caller, id, UnlockRequest.model_validate(filled(sent, "lock_id", "reason")))
        return redirect(request.path, "The lock is removed.")
    # The page links to the file, since a form may not lead to another site.
    wanted = DownloadRequest(version=sent["version"] or None)
    return show(request, id, download=admin.download(platform(), caller, id, wanted))
