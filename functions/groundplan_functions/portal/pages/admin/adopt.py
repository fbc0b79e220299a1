"""Adopting existing states from a manifest."""

from pydantic import TypeAdapter

from groundplan.domain.base.errors import Conflict, Forbidden, Refusal
from groundplan.services import access
from groundplan.services.manifests import adopt
from groundplan.services.platform import platform
from groundplan.services.runs import decisions
from groundplan.wire.manifests import Adoption
from groundplan_functions.portal.forms.plain import or_back_to
from groundplan_functions.portal.manifests import Walk, walk_of
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()

_PLANNING_AT_ONCE = 4


@pages.get("/admin/adopt")
def form(request: Request, refusal: Refusal | None = None, walk: Walk[Adoption] | None = None) -> Reply:
    request.caller.require("admin", "adopt states")
    return render(request, "admin/adopt.html", refusal, walk=walk)


@pages.post("/admin/adopt")
@or_back_to(form)
def step(request: Request) -> Reply:
    request.caller.require("admin", "adopt states")
    walk = walk_of(request.form, TypeAdapter(dict[str, Adoption]), lambda each: each.status == "planning")
    if walk.previewing:
        _preview(request, walk)
    else:
        _look_again(request, walk)
        _begin(request, walk)
    return form(request, walk=walk)


def _preview(request: Request, walk: Walk[Adoption]) -> None:
    results = walk.results
    for row in walk.waiting:
        results[row.title] = adopt.adopt(platform(), request.caller, row.preview(results))
        if not walk.has_time:
            return


def _look_again(request: Request, walk: Walk[Adoption]) -> None:
    for title, result in walk.results.items():
        if walk.busy(result):
            latest = adopt.read(platform(), request.caller, result.resource or "")
            walk.results[title] = _settled(request, latest)


def _begin(request: Request, walk: Walk[Adoption]) -> None:
    results, described = walk.results, {row.title for row in walk.rows}
    for row in walk.waiting:
        if len(results) - walk.settled >= _PLANNING_AT_ONCE:
            return
        needed = [name for name in row.needs if name in described]
        if any(name not in results or walk.busy(results[name]) for name in needed):
            continue
        if behind := [name for name in needed if results[name].status != "adopted"]:
            detail = f"It waits for {', '.join(behind)}."
            results[row.title] = Adoption(
                name=row.resource.name, template=row.resource.template, status="deferred", detail=detail
            )
            continue
        new = row.request(results)
        results[row.title] = _settled(request, adopt.adopt(platform(), request.caller, new))
        if not walk.has_time:
            return


def _settled(request: Request, result: Adoption) -> Adoption:
    """Approves a plan that changes only tags, if that was asked for."""
    if not (request.form["approve_tags"] and result.run and result.verdict == "only_tags"):
        return result
    run = access.run(platform(), request.caller, result.run)[0]
    if result.status != "approval_pending" or run.plan is None:
        return result
    try:
        decisions.approve(
            platform(), request.caller, run.id, run.plan.digest, "It changes only tags.", "portal"
        )
    except (Conflict, Forbidden) as refusal:
        request.audit_refusal(refusal)
        return result.model_copy(update={"detail": refusal.detail})
    return adopt.read(platform(), request.caller, run.resource)
