"""Restores a version of a resource's state, and brings the resource into line with it."""

from groundplan.adapters.store import Transaction, retried
from groundplan.domain.base.ids import new_id
from groundplan.domain.base.queued_tasks import IndexApply
from groundplan.domain.events.event import differences, resource_event
from groundplan.domain.graph.applied_objects import Apply
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.domain.state.contents import Contents
from groundplan.services import access
from groundplan.services.graph import applied_objects
from groundplan.services.platform import Platform
from groundplan.services.resources import staleness, views
from groundplan.services.state import admin, standing
from groundplan.services.transitions import RunChange
from groundplan.wire.state import RestoreRequest, StateView


@retried
def restore(platform: Platform, caller: Caller, resource_id: str, request: RestoreRequest) -> StateView:
    """Changes no infrastructure and no setting. The version that it replaces is kept."""
    with admin.restored(platform, caller, resource_id, request) as state:
        _follow(platform, caller, resource_id, state)
    return admin.read(platform, caller, resource_id)


@retried
def _follow(platform: Platform, caller: Caller, resource_id: str, state: Contents) -> None:
    lineage = access.load(platform, resource_id)
    resource = lineage.resource
    found = standing.of_version(platform, lineage, state)
    with platform.store.transaction() as transaction:
        _void_late_run(platform, transaction, caller, resource)
        before, outputs = {"state": resource.state, "status": resource.status}, resource.outputs
        resource.return_to(found.standing, state, caller.name)
        _record_objects(platform, transaction, resource, state, found)
        if changes := views.value_changes(outputs, resource.outputs, "outputs."):
            transaction.put(resource_event(resource, "resource.outputs_changed", caller.name, changes))
        if changes := differences(before, {"state": resource.state, "status": resource.status}):
            transaction.put(resource_event(resource, "resource.status_changed", caller.name, changes))
        # The restored record may name a version and integrations that were not loaded.
        staleness.refresh(transaction, access.lineages(platform, [resource])[resource.id])
        transaction.put(resource)


def _void_late_run(platform: Platform, transaction: Transaction, caller: Caller, resource: Resource) -> None:
    """A run that began just after the write has fixed its values from the resource as it was."""
    if resource.run and not (run := platform.store.must(Run, resource.run.id)).is_touching:
        RunChange(platform, transaction, run, resource, caller.name).outdate(
            f"{caller.name} restored a state"
        )


def _record_objects(
    platform: Platform, transaction: Transaction, resource: Resource, state: Contents, found: standing.Found
) -> None:
    """A restore takes its place among the applies, so the graph and the index of cloud ids follow it."""
    entry = Apply(
        id=new_id("restore"),
        resource=resource.id,
        run=found.apply.run if found.apply else "",
        plan_task="",
        previous=resource.objects_task,
        state_fingerprint=state.fingerprint,
        left=resource.standing(),
    )
    named = {(each.address, each.id or "") for each in resource.orphans}
    held = applied_objects.held(platform, resource.objects_task)
    orphans = [each for each in held if each.status == "orphaned" and (each.address, each.cloud_id) in named]
    applied_objects.keep(platform, entry.id, orphans + found.objects)
    resource.objects_task = entry.id
    resource.note_object_types(each.type for each in orphans + found.objects)
    transaction.put(entry)
    transaction.afterwards(lambda: platform.task_queue.send(IndexApply(task=entry.id)))
