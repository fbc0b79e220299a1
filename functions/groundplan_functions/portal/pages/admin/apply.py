"""Applying a file of resources."""

from groundplan.adapters.files.text import decode_text
from groundplan.domain.base.errors import Refusal
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.manifests import Preview, preview_or_start
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, json_reply

pages = Pages()


@pages.get("/admin/apply")
def form(request: Request, refusal: Refusal | None = None, preview: Preview | None = None) -> Reply:
    request.caller.require("write", "apply a file in the portal")
    return render(request, "admin/apply.html", refusal, preview=preview)


@pages.post("/admin/text")
def text_of_file(request: Request) -> Reply:
    """The browser sends a chosen manifest here, so that the portal and the CLI read its bytes alike."""
    request.caller.require("write", "read a file in the portal")
    return json_reply({"text": decode_text(request.body, "The file")})


@pages.post("/admin/apply")
@or_back_to(form)
def send(request: Request) -> Reply:
    request.caller.require("write", "apply a file in the portal")
    options = {name: bool(request.form[name]) for name in ("forecast", "take_draft")}
    outcome = preview_or_start(request, "apply", **options)
    return form(request, preview=outcome) if isinstance(outcome, Preview) else outcome
