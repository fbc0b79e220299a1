"""Reading runs, their plans and their logs."""

from bisect import bisect_right
from itertools import accumulate

from groundplan.adapters.store import NEWEST_FIRST, Page
from groundplan.adapters.store.pages import bad_cursor, from_cursor, to_cursor
from groundplan.domain.base.paging import Items
from groundplan.domain.costs.cost import ObjectCost
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.actions import allowed_actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.plans import Change, Plan, PlanFacts
from groundplan.domain.runs.run import RUNS_OF, Decision, Run
from groundplan.services import access, known_secrets
from groundplan.services.freezes import freezes
from groundplan.services.jobs import expired_plans, logs, task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.runs import holds, votes
from groundplan.wire.common import LogPage
from groundplan.wire.runs import RunView


def actions_on(run: Run, lineage: Lineage, caller: Caller) -> list[str]:
    if run.ended:
        return []
    actions: list[str] = ["cancel"] if lineage.allows(caller, "write") and not run.cancel_requested_by else []
    if run.status == "approval_pending":
        return [each for each in allowed_actions(lineage, caller) if each in ("approve", "reject")] + actions
    return actions


def _plan_facts(platform: Platform, caller: Caller, plan: Plan) -> PlanFacts:
    outside = {each.resource for each in plan.reaches if each.outside}
    unnamed = outside - access.readable(platform, caller, outside) if outside else set()
    reaches = [each for each in plan.reaches if each.resource not in unnamed]
    return PlanFacts(**{**dict(plan), "reaches": reaches})


def view(platform: Platform, run: Run, lineage: Lineage, caller: Caller) -> RunView:
    votes.count(platform, run, lineage, caller.organization)
    frozen = holds.blocking(platform, run, lineage, caller.organization)
    allowed = actions_on(run, lineage, caller)
    computed = {
        "freeze": frozen[0] if frozen else None,
        "time": run.time,
        "is_held": run.held_by is not None and bool(frozen),
        "resource_path": lineage.path,
        "protected": lineage.resource.protected,
        "version": run.snapshot.version,
        "repairs": run.repairs or None,
        "plan": run.plan and _plan_facts(platform, caller, run.plan),
        "earlier_plans": [_plan_facts(platform, caller, plan) for plan in run.earlier_plans],
        "decisions": [Decision(**dict(vote)) for vote in run.votes],
        "expires_at": run.expires_at if run.status == "approval_pending" else None,
        "cancel_requested": run.cancel_requested_by is not None,
        "allowed_actions": freezes.actions_during(allowed, caller) if frozen else allowed,
    }
    return known_secrets.in_history(platform, lineage, run).hide(RunView(**{**dict(run), **computed}))


def read(platform: Platform, caller: Caller, run_id: str) -> RunView:
    return view(platform, *access.run(platform, caller, run_id), caller)


def readable(platform: Platform, caller: Caller, runs: list[Run]) -> list[tuple[Run, Lineage]]:
    resources = platform.store.many(Resource, (run.resource for run in runs))
    lineages = access.lineages(platform, resources.values())
    return [(run, lineages[run.resource]) for run in runs if lineages[run.resource].role(caller)]


def read_many(platform: Platform, caller: Caller, run_ids: list[str]) -> dict[str, RunView]:
    """Those that the caller may read."""
    found = readable(platform, caller, list(platform.store.many(Run, run_ids).values()))
    return {run.id: view(platform, run, lineage, caller) for run, lineage in found}


def of_resource(
    platform: Platform, caller: Caller, resource_id: str, limit: int, cursor: str | None
) -> Items[RunView]:
    lineage = access.lineage(platform, caller, resource_id, history=True)
    page = platform.store.page(Run, RUNS_OF.of(resource_id), limit, cursor, NEWEST_FIRST)
    return page.show(lambda run: view(platform, run, lineage, caller))


def read_logs(platform: Platform, caller: Caller, run_id: str, cursor: str | None) -> LogPage:
    run, lineage = access.run(platform, caller, run_id)
    # A debug log can hold what no admin of the resource may know, such as a token that a provider fetched.
    page = logs.read(platform, run.logs(with_debug=caller.has("admin")), run.ended, cursor)
    return known_secrets.in_history(platform, lineage, run).hide(page)


def changes(
    platform: Platform, caller: Caller, run_id: str, digest: str | None, limit: int, cursor: str | None
) -> Items[Change]:
    run, lineage = access.run(platform, caller, run_id)
    page = changes_of(platform, run.find_plan(digest), limit, cursor)
    return page.show(known_secrets.in_history(platform, lineage, run).hide)


def costs(
    platform: Platform, caller: Caller, run_id: str, digest: str | None, limit: int, cursor: str | None
) -> Items[ObjectCost]:
    run, lineage = access.run(platform, caller, run_id)
    page = task_artifacts.object_costs(platform, run.find_plan(digest), limit, cursor)
    return page.show(known_secrets.in_history(platform, lineage, run).hide)


def changes_of(platform: Platform, plan: Plan, limit: int, cursor: str | None) -> Page[Change]:
    task, _, position = from_cursor(cursor).partition(" ")
    if cursor and (task != plan.task or not (position.isascii() and position.isdigit())):
        raise bad_cursor()
    start, ends = int(position or 0), list(accumulate(plan.pages))
    number = bisect_right(ends, start)
    if number == len(ends):
        return Page([], [], None)
    found = task_artifacts.changes_page(platform, plan, number)[start - ends[number] :][:limit]
    if not found:
        expired_plans.require_kept(platform, plan)
    positions = [f"{plan.task} {start + index + 1}" for index in range(len(found))]
    following = to_cursor(positions[-1]) if found and start + len(found) < ends[-1] else None
    return Page(found, positions, following)
