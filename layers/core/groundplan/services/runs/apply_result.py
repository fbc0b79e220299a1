"""What an apply leaves behind, whether it succeeded, failed or lost its runner."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from groundplan.domain.base.errors import Refusal
from groundplan.domain.base.ids import now
from groundplan.domain.base.queued_tasks import IndexApply
from groundplan.domain.base.values import Value
from groundplan.domain.events.event import FieldChange
from groundplan.domain.graph.applied_objects import Apply
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.jobs import Job
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.parts import LeftLock
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.specs import GENERATED
from groundplan.services.graph import applied_objects
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.resources import staleness, views
from groundplan.services.runs import orphan_detection, snapshots
from groundplan.services.state import around_runs, recovery
from groundplan.services.transitions import RunChange
from groundplan.wire.jobs import Applied, Report

# A storage that hangs outlasts the function that waits for it, so attempts are counted beforehand.
_STORAGE_ATTEMPTS = 5

_LOOK_FIRST = (
    "Some orphans have no id, so another run may make them twice. "
    "Look for those in the cloud and resolve them, then start the run again."
)


def count_attempt(platform: Platform, job: Job) -> None:
    job.storage_attempts += 1
    platform.store.save(job)


def _may_use_storage(job: Job) -> bool:
    return job.storage_attempts <= _STORAGE_ATTEMPTS


def record(change: RunChange, job: Job, lineage: Lineage, report: Report) -> None:
    """Ends an apply whose runner reported. After a failure, its lock is freed and its orphans are named."""
    platform, run, resource = change.platform, change.run, change.resource
    succeeded = report.applied is not None and not (report.error or report.cancelled or report.untouched)
    cancelled = report.cancelled and run.cancel_requested_by
    error = report.error or "The runner was stopped during the apply."
    if cancelled:
        kept = "Nothing was changed." if report.untouched else "What it had made by then is in state."
        error = f"Cancelled by {run.cancel_requested_by}. {kept}"
    if report.state_rescued:
        resource.rescued_task = report.task
    # Even a tofu that changed nothing may have been killed while it held the lock.
    if not succeeded:
        error += _tidy_state(change, job, ended_at=now())
    if report.untouched and run.before:
        resource.undo_apply(run.before)
    elif report.applied is None:
        error += _name_orphans(change, job, task_artifacts.reported_objects(platform, report.task))
        if _destroys(run):
            _set_outputs(change, {})
    else:
        if succeeded:
            _forget_imported(run, resource)
        error += _name_orphans(change, job, report.applied.orphans)
        _record_state(change, lineage, report.task, report.applied, succeeded)
    if succeeded:
        _succeed(change, lineage)
    else:
        if not report.untouched and _has_unidentified_orphans(resource):
            error += f" {_LOOK_FIRST}"
        state = run.before.state if report.untouched and run.before else None
        change.end("cancelled" if cancelled else "error", error, state, touched=not report.untouched)


def record_loss(change: RunChange, job: Job, cause: str) -> None:
    """Ends an apply whose runner is gone. Every object that it may have made is in state, or is named."""
    platform, run = change.platform, change.run
    if platform.artifacts.size(task_artifacts.rescued_state_key(run.tasks[-1])) is not None:
        change.resource.rescued_task = run.tasks[-1]
    cause += _tidy_state(change, job, ended_at=job.died_at)
    made = task_artifacts.reported_objects(platform, run.tasks[-1])
    # The runner names its lock's owner before it lets tofu begin.
    if job.lock_owner:
        made += orphan_detection.unreported(platform, run, made)
    cause += _name_orphans(change, job, made)
    if job.lock_owner and _destroys(run):
        _set_outputs(change, {})
    if run.cancel_requested_by:
        change.end("cancelled", f"Cancelled by {run.cancel_requested_by}. {cause}", touched=True)
    else:
        advice = _LOOK_FIRST if _has_unidentified_orphans(change.resource) else "Start the run again."
        change.end("error", f"{cause} {advice}", touched=True)


def _has_unidentified_orphans(resource: Resource) -> bool:
    return any(orphan.begun and not orphan.id for orphan in resource.orphans)


def _name_orphans(change: RunChange, job: Job, made: list[Orphan]) -> str:
    """Also drops the earlier orphans that have reached the state since."""
    resource = change.resource
    earlier = [orphan for orphan in resource.orphans if orphan.id]
    outside = earlier + made
    # If the state cannot be read, naming too many is the safe side: the next plan skips those it holds.
    if _may_use_storage(job):
        with suppress(Refusal):
            outside = orphan_detection.outside_state(change.platform, change.run, resource, outside)
    resource.orphans = [orphan for orphan in resource.orphans if not orphan.id]
    resource.name_orphans(outside)
    if count := len({(each.address, each.id) for each in made} & {(o.address, o.id) for o in outside}):
        objects = "1 object" if count == 1 else f"{count} objects"
        return f" {objects} may exist outside the state: see the resource's orphans."
    return ""


def _forget_imported(run: Run, resource: Resource) -> None:
    """The plan took these in, and may have gone on to replace or destroy them."""
    named = run.repairs.imports
    resource.orphans = [
        orphan
        for orphan in resource.orphans
        if (
            orphan.id not in (None, named[orphan.address])
            if orphan.address in named
            else run.repairs.targets or not orphan.awaits_import
        )
    ]


def note_lock(resource: Resource, job: Job, ended_at: datetime | None) -> None:
    """`ended_at` is None if tofu may still be running."""
    if job.lock_owner and job.task_started_at and ended_at:
        resource.left_lock = LeftLock(who=job.lock_owner, since=job.task_started_at, until=ended_at)


def _tidy_state(change: RunChange, job: Job, ended_at: datetime | None) -> str:
    """Gives the sentences that tell a person what was done."""
    resource = change.resource
    note_lock(resource, job, ended_at)
    rescued = " The state could not be saved, and was rescued." if resource.rescued_task else ""
    later = "The next run will try again."
    if not _may_use_storage(job):
        return f"{rescued} The state's storage did not answer, so a lock may be left. {later}"
    try:
        recovery.put_in_order(change.platform, change.run, resource)
    except Refusal as refusal:
        return f"{rescued} The state could not be put in order. {refusal.detail} {later}"
    return " The state could not be saved at first; it was rescued and restored." if rescued else ""


def _record_state(change: RunChange, lineage: Lineage, task: str, applied: Applied, succeeded: bool) -> None:
    platform, run, resource = change.platform, change.run, change.resource
    resource.objects_task = task
    resource.has_objects = applied.object_count > 0 or any(o.awaits_import for o in resource.orphans)

    # State leaves out an output that is null, and after a failure also those that could not be computed.
    outputs = dict(resource.outputs) if not succeeded or run.repairs.targets else {}
    if succeeded and run.phase == "create" and not run.repairs.targets:
        version = lineage.version(run.snapshot.version)
        names = [name for name in version.module.outputs if not (version.generator and name == GENERATED)]
        outputs = {name: Value() for name in names}
    for name, output in applied.outputs.items():
        old = resource.outputs.get(name)
        same = old and output.sensitive and old.fingerprint == platform.keyring.sign("value", output.value)
        outputs[name] = old if old and same else platform.keyring.keep(output.value, output.sensitive)
    if run.phase == "destroy":
        # After a destroy with targets, tofu keeps every output in the state, also of objects that are gone.
        left = (applied.outputs.keys() & resource.outputs.keys()) - set(applied.outputs_of_deleted)
        outputs = {name: value for name, value in outputs.items() if name in left}
    elif not succeeded or run.repairs.targets:
        outputs = resource.without_withdrawn(outputs)
    _set_outputs(change, outputs)


def _destroys(run: Run) -> bool:
    """If such an apply does not report its state, any output may name an object that is gone."""
    return run.phase == "destroy" and run.find_plan().summary.destroy > 0


def _set_outputs(change: RunChange, outputs: dict[str, Value]) -> None:
    changes = views.value_changes(change.resource.outputs, outputs, "outputs.")
    if change.run.phase == "destroy" and change.run.repairs.targets:
        change.resource.withdraw_outputs(change.resource.outputs.keys() - outputs.keys())
    change.resource.set_outputs(outputs, [name for name in change.run.requesters if name != SYSTEM])
    if changes:
        change.emit("resource.outputs_changed", changes)


def _succeed(change: RunChange, lineage: Lineage) -> None:
    run, resource = change.run, change.resource
    change.emit("run.applied")
    if cost := run.find_plan().cost:
        resource.cost = cost.afterwards
    if run.repairs.targets:
        change.end("done")
        return
    resource.predecessors = {}
    if resource.drifted and (run.repairs.refresh or run.phase == "destroy"):
        resource.drifted = False
        change.emit("resource.drift_cleared", {"drifted": FieldChange(before=True, after=False)})
    if run.phase == "create":
        _merge(change)
        change.end("done", state="provisioned")
    else:
        resource.finish_destroy()
        if run.action == "destroy":
            resource.expire_at(None)
            change.end("done", state="destroyed")
        else:
            _begin_to_create(change, lineage)
    staleness.refresh(change.transaction, lineage)


def _merge(change: RunChange) -> None:
    run, resource = change.run, change.resource
    if resource.draft:
        changes = views.settings_changes(resource.settings, resource.draft.settings)
        change.transaction.put(resource.merge_draft(run.requester))
        change.emit("draft.merged", changes)
    resource.finish_create(run.snapshot)


def _begin_to_create(change: RunChange, lineage: Lineage) -> None:
    """The second half of a recreate."""
    run = change.run
    run.status_before = "done"
    if run.cancel_requested_by:
        change.end("cancelled", f"Cancelled by {run.cancel_requested_by} after the destroy.", "destroyed")
        return
    run.begin_second_half(lineage.version(run.snapshots["create"].version).commit)
    # Days may have passed since the start. If the values no longer resolve, the plan is found outdated.
    with suppress(Refusal):
        snapshots.renew(change.platform, lineage, run)
    change.move("planning", "destroyed")


@contextmanager
def recording(change: RunChange, report: Report | None) -> Iterator[None]:
    """Around the end of an apply. There is no report when its runner was lost."""
    run, resource, job = change.run, change.resource, change.job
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
        apply.orphans = resource.orphans
        resource.objects_task = apply.id
        resource.note_object_types(applied_objects.types_after(change.platform, apply))
        if report and report.applied and job and _may_use_storage(job):
            around_runs.after_apply(change.platform, resource, apply)
        change.transaction.put(apply, resource)
        change.transaction.afterwards(lambda: change.platform.task_queue.send(IndexApply(task=apply.id)))
