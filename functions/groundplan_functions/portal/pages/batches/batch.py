"""A batch's progress, one decision on its plans, and steering it."""

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Invalid, Refusal
from groundplan.domain.batches import MOST_OPEN
from groundplan.services import access
from groundplan.services.batches import approvals, cancel_resume, queries
from groundplan.services.platform import platform
from groundplan.services.runs import queries as runs
from groundplan.wire.batches import Approvals, ListedPlan, Resumption, grouped
from groundplan_functions.portal import diffs, lookups, wording
from groundplan_functions.portal.forms import choices
from groundplan_functions.portal.forms.plain import or_back_to, text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, redirect

pages = Pages()

_PAGE = 50
_CHANGES = 15
# Each costs a read of its plan. The others link to theirs.
_GROUPS_SHOWN = 10


@pages.get("/batches")
def listing(request: Request) -> Reply:
    access.require_member(platform(), request.caller)
    page = queries.page(platform(), request.caller, _PAGE, request.query["cursor"] or None)
    return render(request, "batches/list.html", page=page)


@pages.get("/batches/<id>")
def show(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    caller = request.caller
    batch = queries.read(platform(), caller, id)
    under_way = queries.members(platform(), caller, id, True, MOST_OPEN, None).items
    waiting = [each for each in under_way if each.status == "approval_pending"]
    groups = grouped(waiting)
    plans = runs.read_many(platform(), caller, [each.run for each in waiting if each.run])
    template = batch.select and batch.select.template
    may_aim = template and batch.version and batch.status in ("stopped", "cancelled")
    return render(
        request,
        "batches/batch.html",
        refusal,
        batch=batch,
        page=queries.members(platform(), caller, id, False, limits.PAGE, request.query["cursor"] or None),
        groups=groups,
        changes={
            first.group: runs.changes(platform(), caller, first.run or "", first.plan_digest, _CHANGES, None)
            for first, *_ in groups[:_GROUPS_SHOWN]
        },
        runs=plans,
        places=lookups.places_of_runs(caller, plans.values()),
        lines=diffs.lines,
        versions=choices.ready_versions(caller, template or "") if may_aim else [],
    )


def _approve(request: Request) -> str:
    pairs = (each.partition(" ") for each in request.form.all("plans"))
    plans = [ListedPlan(run=run, plan_digest=digest) for run, _, digest in pairs]
    wanted = Approvals(plans=plans, comment=text(request.form, "comment") or None)
    results = approvals.approve(platform(), request.caller, wanted, "portal").results
    if reasons := [each.detail or "" for each in results if not each.approved]:
        lead = f"{len(results) - len(reasons)} of {len(results)} are approved. For the others:"
        raise Conflict("\n".join([lead, *dict.fromkeys(reasons)]))
    return f"You approved {wording.counted(len(results), 'plan')}."


@pages.post("/batches/<id>")
@or_back_to(show)
def steer(request: Request, id: str) -> Reply:
    caller, notice = request.caller, ""
    queries.read(platform(), caller, id)
    match request.form["intent"]:
        case "approve":
            notice = _approve(request)
        case "cancel":
            cancel_resume.cancel(platform(), caller, id)
        case "resume":
            cancel_resume.resume(platform(), caller, id, Resumption(version=request.form["version"] or None))
        case _:
            raise Invalid("Approve, resume or cancel.")
    return redirect(request.path, notice)
