"""What a task leaves in the artifact bucket, and under which keys."""

from collections.abc import Iterator

from pydantic import TypeAdapter

from groundplan.adapters.store import Page
from groundplan.domain.costs.cost import ObjectCost
from groundplan.domain.graph.objects import ManagedObject, Orphan
from groundplan.domain.runs.plans import Change, Plan
from groundplan.domain.runs.run import Run
from groundplan.services.platform import Platform


def task_key(task: str, name: str) -> str:
    return f"tasks/{task}/{name}"


def rescued_state_key(task: str) -> str:
    """The state that tofu could not write to its backend."""
    return f"rescued/{task}/errored.tfstate"


def bundles_prefix(owner: str) -> str:
    """What holds secrets, and is erased when this run or batch ends."""
    return f"bundles/{owner}/"


def state_copy_key(run: Run) -> str:
    """With the bundles, since it holds secrets and must be erased with them."""
    if run.is_foreseen and run.batch:
        return f"{bundles_prefix(run.batch)}states/{run.id}"
    return f"{bundles_prefix(run.id)}state"


def changes_page(platform: Platform, plan: Plan, number: int) -> list[Change]:
    stored = platform.artifacts.read(task_key(plan.task, f"changes/{number}"))
    return TypeAdapter(list[Change]).validate_json(stored or b"[]")


def changes(platform: Platform, plan: Plan) -> Iterator[Change]:
    for number in range(len(plan.pages)):
        yield from changes_page(platform, plan, number)


def object_costs(platform: Platform, plan: Plan | None, limit: int, cursor: str | None) -> Page[ObjectCost]:
    has_any = plan is not None and plan.cost is not None and not plan.cost.is_nothing
    stored = platform.artifacts.read(task_key(plan.task, "costs")) if plan and has_any else None
    found = TypeAdapter(list[ObjectCost]).validate_json(stored or b"[]")
    return Page.of({f"{number:06d}": each for number, each in enumerate(found)}, limit, cursor)


def planned_objects(platform: Platform, plan_task: str) -> list[ManagedObject]:
    return _objects(platform, plan_task, "planned-objects") or []


def objects_in_state(platform: Platform, apply_task: str) -> list[ManagedObject] | None:
    """None if the runner ended without saying what the state holds."""
    return _objects(platform, apply_task, "objects")


def _objects(platform: Platform, task: str, name: str) -> list[ManagedObject] | None:
    content = platform.artifacts.read(task_key(task, name))
    return None if content is None else TypeAdapter(list[ManagedObject]).validate_json(content)


def reported_objects(platform: Platform, task: str) -> list[Orphan]:
    """All that the apply said it began or finished creating."""
    found: dict[str, Orphan] = {}
    for key, _ in platform.artifacts.keys(task_key(task, "created/")):
        for each in TypeAdapter(list[Orphan]).validate_json(platform.artifacts.read(key) or b"[]"):
            if each.id or each.address not in found:
                found[each.address] = each
    return list(found.values())
