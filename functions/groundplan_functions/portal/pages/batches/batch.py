"""A batch's progress, its forecast, one decision on its plans, and steering it."""

from contextlib import suppress
from functools import partial

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Invalid, Refusal
from groundplan.domain.base.paging import Items
from groundplan.domain.batches.batch import MOST_OPEN
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.actions import Action
from groundplan.domain.runs.plans import Change
from groundplan.services import access
from groundplan.services.batches import approvals, cancel_resume, members, queries
from groundplan.services.batches.forecasts import decisions
from groundplan.services.jobs.expired_plans import PlanExpired
from groundplan.services.platform import platform
from groundplan.services.runs import queries as runs
from groundplan.wire.batches import Approvals, ListedPlan, MemberView, Resumption, grouped
from groundplan.wire.forecasts import ForecastApproval
from groundplan_functions.paging import several_pages
from groundplan_functions.portal import lookups, wording
from groundplan_functions.portal.forms import choices
from groundplan_functions.portal.forms.plain import filled, or_back_to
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
    under_way = members.page(platform(), caller, id, True, MOST_OPEN, None).items
    waiting = [each for each in under_way if each.status == "approval_pending"]
    groups = grouped(waiting)
    plans = runs.read_many(platform(), caller, [each.run for each in waiting if each.run])
    planned = _planned(caller, id) if batch.forecast else []
    template = batch.select and batch.select.template
    may_aim = template and batch.version and batch.status in ("stopped", "cancelled")
    return render(
        request,
        "batches/batch.html",
        refusal,
        batch=batch,
        page=members.page(platform(), caller, id, False, limits.PAGE, request.query["cursor"] or None),
        groups=groups,
        changes={
            first.group: runs.changes(platform(), caller, first.run or "", first.plan_digest, _CHANGES, None)
            for first, *_ in groups[:_GROUPS_SHOWN]
        },
        runs=plans,
        places=lookups.places_of_runs(caller, plans.values()),
        planned=planned,
        forecast_changes=_first_changes(caller, id, planned),
        versions=choices.ready_versions(caller, template or "") if may_aim else [],
    )


def _planned(caller: Caller, batch: str) -> list[MemberView]:
    """The members that need a run. Those that lose objects come first, and the others in their order."""
    every, _ = several_pages(partial(members.page, platform(), caller, batch, False), most=10)
    planned = [each for each in every if each.forecast and (each.forecast.action or each.forecast.deferred)]
    return sorted(
        planned,
        key=lambda each: (not each.forecast.destroyed, not each.forecast.replaced) if each.forecast else (),
    )


def _first_changes(caller: Caller, batch: str, planned: list[MemberView]) -> dict[str, Items[Change]]:
    found = {}
    for member in planned[:_GROUPS_SHOWN]:
        with suppress(PlanExpired):
            found[member.key] = members.forecast_changes(
                platform(), caller, batch, member.key, _CHANGES, None
            )
    return found


@pages.get("/batches/<id>/members/<key>")
def member_forecast(request: Request, id: str, key: str) -> Reply:
    caller = request.caller
    member = members.read(platform(), caller, id, key)
    if member.forecast is None:
        return redirect(f"/batches/{id}", f"{member.title} has no forecast yet.")
    changes: Items[Change] = Items(items=[], next=None)
    expired = None
    try:
        changes = members.forecast_changes(
            platform(), caller, id, key, limits.PAGE, request.query["cursor"] or None
        )
    except PlanExpired as note:
        expired = note.detail
    return render(
        request,
        "batches/member.html",
        batch=queries.read(platform(), caller, id),
        member=member,
        changes=changes,
        costs=None if expired else members.forecast_costs(platform(), caller, id, key, limits.PAGE, None),
        expired=expired,
        places=lookups.places(caller, member.forecast.changes),
        log=members.forecast_logs(platform(), caller, id, key, None),
    )


def _decide(request: Request, id: str, action: Action) -> str:
    decision = ForecastApproval(
        forecast_digest=request.form["digest"], **filled(request.form, "comment", "override")
    )
    decisions.decide(
        platform(),
        request.caller,
        id,
        action,
        decision.forecast_digest,
        decision.comment,
        "portal",
        decision.override,
    )
    return f"You {'approved' if action == 'approve' else 'rejected'} the forecast."


def _approve(request: Request) -> str:
    pairs = (each.partition(" ") for each in request.form.all("plans"))
    plans = [ListedPlan(run=run, plan_digest=digest) for run, _, digest in pairs]
    wanted = Approvals(plans=plans, **filled(request.form, "comment", "override"))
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
        case "approve forecast":
            notice = _decide(request, id, "approve")
        case "reject forecast":
            notice = _decide(request, id, "reject")
        case "cancel":
            cancel_resume.cancel(platform(), caller, id)
        case "resume":
            cancel_resume.resume(platform(), caller, id, Resumption(version=request.form["version"] or None))
        case _:
            raise Invalid("Approve, reject, resume or cancel.")
    return redirect(request.path, notice)
