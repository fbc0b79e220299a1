"""A resource's draft and its revisions."""

from groundplan.domain.base.errors import NotFound, Refusal
from groundplan.services.platform import platform
from groundplan.services.resources import edit, revisions
from groundplan_functions.portal import lookups, stale_notice
from groundplan_functions.portal.forms import edits
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


def _number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 9):
        raise NotFound("The resource has no revision of that number.")
    return int(text)


@pages.get("/resources/<id>/draft")
def draft(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    resource = lookups.resource(request, id)[0]
    found = resource.draft and revisions.read_draft(platform(), request.caller, id)
    return render(request, "resources/draft.html", refusal, resource=resource, draft=found)


@pages.post("/resources/<id>/draft/discard")
@or_back_to(draft)
def discard(request: Request, id: str) -> Reply:
    edit.discard_draft(platform(), request.caller, id, edits.revision(request.form))
    return redirect(f"/resources/{id}", "The draft is discarded. It stays among the revisions.")


@pages.get("/resources/<id>/revisions")
def history(request: Request, id: str) -> Reply:
    page = revisions.page(platform(), request.caller, id, 30, request.query["cursor"] or None)
    return render(request, "resources/revisions.html", resource=lookups.resource(request, id)[0], page=page)


@pages.get("/resources/<id>/revisions/<number>")
def revision(request: Request, id: str, number: str, refusal: Refusal | None = None) -> Reply:
    shown = revisions.read(platform(), request.caller, id, _number(number))
    other = _number(request.query["with"]) if request.query["with"] else max(shown.revision - 1, 1)
    return render(
        request,
        "resources/revision.html",
        refusal,
        resource=lookups.resource(request, id)[0],
        revision=shown,
        other=other,
        compared=revisions.compare(platform(), request.caller, id, other, shown.revision),
    )


@pages.post("/resources/<id>/revisions/<number>/restore")
@or_back_to(revision)
def restore(request: Request, id: str, number: str) -> Reply:
    resource = edit.restore(platform(), request.caller, id, _number(number), edits.revision(request.form))
    if resource.draft:
        return redirect(f"/resources/{id}/draft", f"Revision {number} is now the draft.")
    return redirect(f"/resources/{id}", stale_notice.after_edit(resource, f"Revision {number} is restored."))
