"""A run: its plan, its log, and the decision on it."""

from groundplan.domain.base.errors import Conflict, Forbidden, Invalid, Refusal
from groundplan.domain.base.paging import Items
from groundplan.domain.resources.actions import decider_obstacle
from groundplan.domain.runs.plans import Change
from groundplan.services import access
from groundplan.services.jobs.expired_plans import PlanExpired
from groundplan.services.notifications import recipients
from groundplan.services.platform import platform
from groundplan.services.resources import views
from groundplan.services.runs import decisions, failures, queries
from groundplan.wire.runs import OverrideReason, Remark
from groundplan_functions.portal import lookups
from groundplan_functions.portal.forms.plain import text
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request, json_reply, redirect

pages = Pages()

_CHANGES = 100


@pages.get("/runs/<id>")
def show(request: Request, id: str, refusal: Refusal | None = None) -> Reply:
    caller, query = request.caller, request.query
    stored, lineage = access.run(platform(), caller, id)
    run, resource = queries.view(platform(), stored, lineage, caller), views.view(platform(), caller, lineage)
    if lineage.resource.deleted:
        resource.allowed_actions = []
    plan = stored.find_plan(query["plan"] or None) if query["plan"] or run.plan else None
    # A page that refreshes itself names the plan that it shows, which need not be read and sent again.
    known = plan and "x-refresh" in request.headers and query["shown"] == plan.digest
    changes: Items[Change] = Items(items=[], next=None)
    expired = None
    if plan and not known:
        try:
            changes = queries.changes(platform(), caller, id, plan.digest, _CHANGES, query["cursor"] or None)
        except PlanExpired as gone:
            expired = gone.detail
    may_decide = "reject" in run.allowed_actions
    return render(
        request,
        "runs/run.html",
        refusal,
        run=run,
        resource=resource,
        plan=plan,
        known=known,
        changes=changes,
        costs=queries.costs(platform(), caller, id, plan.digest, _CHANGES, None)
        if plan and not known
        else None,
        expired=expired,
        outcomes=failures.objects_after(platform(), stored),
        places=lookups.places_of_runs(caller, [run]),
        plans_current_settings=run.revision == resource.revision and not stored.speculative,
        obstacle=decider_obstacle(lineage, caller, "approve") if may_decide else None,
    )


@pages.get("/runs/<id>/approvers")
def approvers(request: Request, id: str) -> Reply:
    """Those who are asked by mail and in Slack: inherited owners too, and no requester."""
    caller = request.caller
    stored, lineage = access.run(platform(), caller, id)
    run = queries.view(platform(), stored, lineage, caller)
    able = recipients.approvers(platform(), lineage, caller.organization)
    return render(
        request,
        "runs/approvers.html",
        run=run,
        resource=views.view(platform(), caller, lineage),
        approvers=sorted(each.id for each in able if not each.disabled),
    )


@pages.get("/runs/<id>/log")
def log(request: Request, id: str) -> Reply:
    page = queries.read_logs(platform(), request.caller, id, request.query["cursor"] or None)
    return json_reply(page.model_dump())


@pages.post("/runs/<id>")
def decide(request: Request, id: str) -> Reply:
    caller, form = request.caller, request.form
    comment = Remark(comment=form["comment"].replace("\r\n", "\n").strip() or None).comment
    try:
        match form["decision"]:
            case "approve":
                decisions.approve(platform(), caller, id, form["digest"], comment, "portal")
            case "reject":
                decisions.reject(platform(), caller, id, form["digest"], comment, "portal")
            case "override":
                decisions.override_freeze(platform(), caller, id, _override_reason(request))
            case "cancel":
                decisions.cancel(platform(), caller, id, comment)
            case _:
                raise Invalid.field("decision", "Approve, reject or cancel.")
    except (Conflict, Forbidden, Invalid) as refusal:
        return show(request, id, refusal)
    return redirect(request.path)


def _override_reason(request: Request) -> str:
    if not (reason := text(request.form, "override")):
        raise Invalid("Give a reason to override the freeze.")
    return OverrideReason(reason=reason).reason
