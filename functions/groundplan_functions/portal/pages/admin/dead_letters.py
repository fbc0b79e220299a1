"""Background work that was given up on."""

from groundplan.domain.base.errors import Refusal
from groundplan.services.events import dead_letters
from groundplan.services.platform import platform
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PAGE = 50


@pages.get("/admin/dead-letters")
def listing(request: Request, refusal: Refusal | None = None) -> Reply:
    page = dead_letters.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    return render(request, "admin/dead_letters.html", refusal, page=page)


@pages.post("/admin/dead-letters")
@or_back_to(listing)
def settle(request: Request) -> Reply:
    if id := request.form["resend"]:
        dead_letters.resend(platform(), request.caller, id)
        return redirect(request.path, "The work is being done again.")
    dead_letters.discard(platform(), request.caller, request.form["discard"])
    return redirect(request.path, "It is discarded.")
