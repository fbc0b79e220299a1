"""Rotating the signing key."""

from groundplan.services.operations import signing_key
from groundplan.services.platform import platform
from groundplan.wire.operations import KeyRotation
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()


@pages.get("/admin/signing-key")
def show(request: Request) -> Reply:
    return render(request, "admin/signing_key.html", key=signing_key.read(platform(), request.caller))


@pages.post("/admin/signing-key/rotate")
def rotate(request: Request) -> Reply:
    signing_key.rotate(
        platform(), request.caller, KeyRotation(revoke_links=bool(request.form["revoke_links"]))
    )
    return redirect("/admin/signing-key", "The key is rotated.")
