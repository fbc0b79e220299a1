"""Starting a run from a page, on the settings and under the rules that the page showed."""

from groundplan.domain.base.errors import Conflict
from groundplan.domain.resources.states import READ_ONLY
from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.services.runs import start
from groundplan.wire.runs import NewRun
from groundplan_functions.portal.forms import edits
from groundplan_functions.portal.web import Reply, Request, redirect


def require_promised_approval(request: Request, resource_id: str) -> None:
    """A button that said "plan" must not apply at once because approval was turned off meanwhile."""
    if not request.form["promises_approval"]:
        return
    lineage = access.lineage(platform(), request.caller, resource_id)
    if not lineage.approval(request.caller.organization).required:
        raise Conflict("Approval was turned off after you opened the page, so this would be applied at once.")


def start_as_shown(request: Request, resource_id: str, new: NewRun) -> Reply:
    new.revision = edits.revision(request.form)
    if new.action not in READ_ONLY:
        require_promised_approval(request, resource_id)
    return redirect(f"/runs/{start.start(platform(), request.caller, resource_id, new).id}")
