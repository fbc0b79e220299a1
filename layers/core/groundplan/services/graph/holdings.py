"""What each apply left. It is worked out from the apply's artifacts when first needed, and then kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from pydantic import TypeAdapter

from groundplan.domain.graph.applied_objects import Apply, Evidence, HeldObject, after
from groundplan.domain.graph.objects import ManagedObject
from groundplan.domain.runs.plans import Change
from groundplan.domain.runs.run import Run
from groundplan.services import logs
from groundplan.services.platform import Platform
from groundplan.services.runs import leftovers
from groundplan.services.runs.progress import Progress
from groundplan.wire.jobs import Report

_HELD = "held-objects"


@contextmanager
def recording(progress: Progress, report: Report | None) -> Iterator[None]:
    """Around the end of an apply. There is no report when its runner was lost."""
    run, resource = progress.run, progress.resource
    assert run.plan is not None
    apply = Apply(
        id=run.tasks[-1],
        resource=resource.id,
        run=run.id,
        plan_task=run.plan.task,
        previous=resource.objects_task,
        succeeded=report is not None and not (report.error or report.cancelled),
    )
    yield
    if report is None or not report.untouched:
        apply.orphans, resource.objects_task = resource.orphans, apply.id
        progress.transaction.put(apply, resource)
        progress.transaction.afterwards(lambda: progress.platform.chores.send("index_apply", task=apply.id))


def held(platform: Platform, task: str | None) -> list[HeldObject]:
    """In the order of their ids. The list is shared, so leave it as it is."""
    return _held(platform, task) if task else []


@lru_cache(maxsize=8)
def _held(platform: Platform, task: str) -> list[HeldObject]:
    shape = TypeAdapter(list[HeldObject])
    waiting: list[Apply] = []
    objects: list[HeldObject] = []
    earlier: str | None = task
    while earlier:
        if (kept := platform.artifacts.read(logs.task_key(earlier, _HELD))) is not None:
            objects = shape.validate_json(kept)
            break
        waiting.append(platform.store.must(Apply, earlier))
        earlier = waiting[-1].previous
    for apply in reversed(waiting):
        objects = after(apply, objects, _evidence(platform, apply, bool(objects)))
        platform.artifacts.write(logs.task_key(apply.id, _HELD), shape.dump_json(objects))
    return objects


def planned(platform: Platform, task: str) -> list[ManagedObject]:
    return _objects(platform, task, "planned-objects") or []


def _objects(platform: Platform, task: str, name: str) -> list[ManagedObject] | None:
    content = platform.artifacts.read(logs.task_key(task, name))
    return None if content is None else TypeAdapter(list[ManagedObject]).validate_json(content)


def _evidence(platform: Platform, apply: Apply, held_before: bool) -> Evidence:
    state = _objects(platform, apply.id, "objects")
    whole = apply.succeeded and state is not None
    return Evidence(
        state=state,
        planned=planned(platform, apply.plan_task),
        created=() if whole else {one.address for one in leftovers.reported(platform, apply.id) if one.id},
        moved=_moves(platform, apply) if held_before else None,
    )


def _moves(platform: Platform, apply: Apply) -> dict[str, str]:
    run = platform.store.must(Run, apply.run)
    plan = next(
        (plan for plan in (run.plan, *run.earlier_plans) if plan and plan.task == apply.plan_task), None
    )
    moved = {}
    for number in range(len(plan.pages) if plan and plan.summary.move else 0):
        page = platform.artifacts.read(logs.task_key(apply.plan_task, f"changes/{number}")) or b"[]"
        for change in TypeAdapter(list[Change]).validate_json(page):
            if change.previous_address:
                moved[change.address] = change.previous_address
    return moved
