"""Where the link in an approver's mail leads. The link is the proof, so there is no sign-in."""

from groundplan.domain.base.errors import Invalid
from groundplan.services.notifications import links
from groundplan.services.notifications.links import Verdict, Visit
from groundplan.services.platform import platform
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages("open")

_COMMENT = 2000
_CLOSED: dict[Verdict, int] = {
    "invalid": 404,
    "forbidden": 403,
    "expired": 410,
    "outdated": 410,
    "used": 409,
    "decided": 409,
}


def _show(request: Request, visit: Visit) -> Reply:
    reply = render(request, "approval.html", visit=visit)
    reply.status = _CLOSED.get(visit.verdict, 200)
    reply.headers["X-Robots-Tag"] = "noindex"
    return reply


@pages.get(links.PATH)
def confirm(request: Request) -> Reply:
    return _show(request, links.look(platform(), request.query["key"]))


@pages.post(links.PATH)
def decide(request: Request) -> Reply:
    decision, comment = request.form["decision"], request.form["comment"].replace("\r\n", "\n").strip()
    if decision not in ("approve", "reject"):
        raise Invalid.field("decision", "Press Approve or Reject.")
    if len(comment) > _COMMENT:
        raise Invalid.field("comment", f"Use at most {_COMMENT:,} characters.")
    approves = decision == "approve"
    visit = links.use(platform(), request.query["key"], "approve" if approves else "reject", comment or None)
    return _show(request, visit)
