"""Reading runs, their plans and their logs."""

from bisect import bisect_right
from itertools import accumulate

from pydantic import TypeAdapter

from groundplan.adapters.store import NEWEST_FIRST, Page
from groundplan.adapters.store.pages import bad_cursor, from_cursor, to_cursor
from groundplan.domain.base.errors import Conflict, NotFound
from groundplan.domain.base.paging import Items
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.actions import allowed_actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.plans import Change
from groundplan.domain.runs.run import RUNS_OF, WAITING, Decision, Plan, PlanFacts, Run
from groundplan.services import access, logs
from groundplan.services.platform import Platform
from groundplan.wire.common import LogPage
from groundplan.wire.runs import RunView


def load(platform: Platform, caller: Caller, run_id: str) -> tuple[Run, Lineage]:
    absent = NotFound(f"There is no run {run_id[:100]} that you may read.")
    if (run := platform.store.get(Run, run_id)) is None:
        raise absent
    lineage = access.load(platform, run.resource, history=True)
    if lineage.role(caller) is None:
        raise absent.denying(run.resource)
    return run, lineage


def _actions(run: Run, lineage: Lineage, caller: Caller) -> list[str]:
    if run.ended:
        return []
    actions: list[str] = ["cancel"] if lineage.allows(caller, "write") and not run.cancel_requested_by else []
    if run.status == "approval_pending":
        return [each for each in allowed_actions(lineage, caller) if each in ("approve", "reject")] + actions
    return actions


def view(run: Run, lineage: Lineage, caller: Caller) -> RunView:
    computed = {
        "version": run.snapshot.version,
        "repairs": run.repairs or None,
        "plan": run.plan and PlanFacts(**dict(run.plan)),
        "earlier_plans": [PlanFacts(**dict(plan)) for plan in run.earlier_plans],
        "decisions": [Decision(**dict(vote)) for vote in run.votes],
        "expires_at": run.expires_at if run.status == "approval_pending" else None,
        "cancel_requested": run.cancel_requested_by is not None,
        "allowed_actions": _actions(run, lineage, caller),
    }
    return RunView(**{**dict(run), **computed})


def read(platform: Platform, caller: Caller, run_id: str) -> RunView:
    return view(*load(platform, caller, run_id), caller)


def of_resource(
    platform: Platform, caller: Caller, resource_id: str, limit: int, cursor: str | None
) -> Items[RunView]:
    lineage = access.lineage(platform, caller, resource_id, history=True)
    page = platform.store.page(Run, RUNS_OF.of(resource_id), limit, cursor, NEWEST_FIRST)
    return page.show(lambda run: view(run, lineage, caller))


def waiting_for(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[RunView]:
    def keep(runs: list[Run]) -> dict[str, RunView]:
        resources = platform.store.many(Resource, (run.resource for run in runs))
        lineages = access.lineages(platform, resources.values(), versions=False)
        shown = (view(run, lineages[run.resource], caller) for run in runs)
        return {run.id: run for run in shown if "approve" in run.allowed_actions}

    return platform.store.select(Run, [WAITING], limit, cursor, keep).show(lambda run: run)


def read_logs(platform: Platform, caller: Caller, run_id: str, cursor: str | None) -> LogPage:
    run, _ = load(platform, caller, run_id)
    return logs.read(platform, run.tasks, run.ended, cursor)


def plan_of(run: Run, digest: str | None = None) -> Plan:
    if run.plan is None and digest is None:
        why = "ended without a plan" if run.ended else "has no plan yet"
        raise Conflict(f"The run {why}. Its log says more.", code="no_plan")
    plans = [*([run.plan] if run.plan else []), *run.earlier_plans]
    if (plan := next((plan for plan in plans if digest in (None, plan.digest)), None)) is None:
        raise NotFound("The run has no plan with that digest.")
    return plan


def changes(
    platform: Platform, caller: Caller, run_id: str, digest: str | None, limit: int, cursor: str | None
) -> Items[Change]:
    plan = plan_of(load(platform, caller, run_id)[0], digest)
    task, _, position = from_cursor(cursor).partition(" ")
    if cursor and (task != plan.task or not (position.isascii() and position.isdigit())):
        raise bad_cursor()
    start, ends = int(position or 0), list(accumulate(plan.pages))
    number = bisect_right(ends, start)
    if number == len(ends):
        return Items(items=[], next=None)
    stored = platform.artifacts.read(logs.task_key(plan.task, f"changes/{number}")) or b"[]"
    found = TypeAdapter(list[Change]).validate_json(stored)[start - ends[number] :][:limit]
    positions = [f"{plan.task} {start + index + 1}" for index in range(len(found))]
    following = to_cursor(positions[-1]) if found and start + len(found) < ends[-1] else None
    return Page(found, positions, following).show(lambda change: change)
