"""Styles, scripts and the icon."""

from pathlib import PurePath

from groundplan.domain.base.errors import NotFound
from groundplan_functions.portal import assets
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages("open")


@pages.get("/static/<version>/<name>")
def file(request: Request, version: str, name: str) -> Reply:
    if name not in assets.files():
        raise NotFound("There is no such file.")
    # During a deployment, a page of one release may reach a function of the other.
    keep = "public, max-age=31536000, immutable" if version == assets.version() else "no-store"
    return Reply(assets.files()[name], 200, assets.TYPES[PurePath(name).suffix], {"Cache-Control": keep})
