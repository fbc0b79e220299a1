"""What each apply left. It is worked out from the apply's artifacts when first needed, and then kept."""

from functools import lru_cache

from pydantic import TypeAdapter

from groundplan.domain.graph.applied_objects import Apply, Evidence, HeldObject, after
from groundplan.domain.runs.run import Run
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform

_HELD = "held-objects"


def held(platform: Platform, task: str | None) -> list[HeldObject]:
    """The objects after an apply, ordered by id. The list is cached, so callers must not change it."""
    return _held(platform, task) if task else []


def types_after(platform: Platform, apply: Apply) -> set[str]:
    """At least those of the objects that it leaves. The apply need not be stored yet."""
    found = task_artifacts.objects_in_state(platform, apply.id)
    if found is None or apply.orphans:
        found = [*(found or ()), *task_artifacts.planned_objects(platform, apply.plan_task)]
        return {one.type for one in found} | {one.type for one in held(platform, apply.previous)}
    return {one.type for one in found}


def keep(platform: Platform, task: str, objects: list[HeldObject]) -> None:
    """For a restore, which has no artifacts to work them out from."""
    by_id = {one.id: one for one in objects}
    ordered = [
        one.model_copy(update={"depends_on": [id for id in one.depends_on if id in by_id]})
        for _, one in sorted(by_id.items())
    ]
    platform.artifacts.write(
        task_artifacts.task_key(task, _HELD), TypeAdapter(list[HeldObject]).dump_json(ordered)
    )


@lru_cache(maxsize=8)
def _held(platform: Platform, task: str) -> list[HeldObject]:
    shape = TypeAdapter(list[HeldObject])
    waiting: list[Apply] = []
    objects: list[HeldObject] = []
    earlier: str | None = task
    while earlier:
        if (kept := platform.artifacts.read(task_artifacts.task_key(earlier, _HELD))) is not None:
            objects = shape.validate_json(kept)
            break
        waiting.append(platform.store.must(Apply, earlier))
        earlier = waiting[-1].previous
    for apply in reversed(waiting):
        objects = after(apply, objects, _evidence(platform, apply, bool(objects)))
        platform.artifacts.write(task_artifacts.task_key(apply.id, _HELD), shape.dump_json(objects))
    return objects


def _evidence(platform: Platform, apply: Apply, held_before: bool) -> Evidence:
    state = task_artifacts.objects_in_state(platform, apply.id)
    created: set[str] = set()
    if state is None or not apply.succeeded:
        # The state may lack objects that tofu reported as created.
        created = {one.address for one in task_artifacts.reported_objects(platform, apply.id) if one.id}
    return Evidence(
        state=state,
        planned=task_artifacts.planned_objects(platform, apply.plan_task),
        created=created,
        moved=_moves(platform, apply) if held_before else None,
    )


def _moves(platform: Platform, apply: Apply) -> dict[str, str]:
    run = platform.store.must(Run, apply.run)
    plan = next(
        (plan for plan in (run.plan, *run.earlier_plans) if plan and plan.task == apply.plan_task), None
    )
    if plan is None or not plan.summary.move:
        return {}
    changes = task_artifacts.changes(platform, plan)
    return {change.address: change.previous_address for change in changes if change.previous_address}
