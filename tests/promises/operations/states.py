"""What else reads or writes a state file."""

from promises import checks
from promises.operations.registry import has_state, is_idle, operation
from promises.operations.resources import write_foreign_state
from promises.operations.runs import start_run
from support import toy


@operation(weight=3)
def dry_run_or_check_drift(walk):
    resource = walk.pick_resource(has_state)
    temporary = {"variables": {"password": f"{checks.SECRET}tried"}}
    action, body = walk.pick([("dry_run", {}), ("dry_run", {}), ("dry_run", temporary), ("check_drift", {})])
    start_run(walk, resource, action, **body)


@operation(weight=4)
def another_pipeline_takes_a_workspace(walk):
    """One that a resource has named, and has not written to yet. A plan may be waiting."""
    resources = [each for each in walk.model.resources.values() if has_state(each)]
    keys = (
        each.key_in(each.proposed["workspace"]) for each in resources if each.id not in walk.state_writers
    )
    write_foreign_state(walk, walk.pick(key for key in keys if key not in walk.model.files))


@operation(weight=2)
def restore_state(walk):
    model = walk.model
    resource = walk.pick_resource(lambda each: is_idle(each) and each.history)
    path = f"resources/{resource.id}/state"
    version = walk.pick(each["id"] for each in walk.admin.all(f"{path}/versions") if not each["current"])
    url = walk.admin.post(f"{path}/download", {"version": version})["url"]
    state = toy.State.parse(walk.admin.http.get(url).content)
    person = walk.pick_person("admin", resource)
    may, body = model.has_role(person, "admin", resource), {"version": version}
    walk.request(person, "POST", f"{path}/restore", body, may=may, event="resource.state_restored")
    walk.state_writers.add(resource.id)
    resource.objects = {address: each.value for address, each in state.objects.items()}
    resource.is_applied, resource.history = False, None
    model.set_outputs(resource, state.outputs, lambda name: [person])
    model.abandoned_objects |= checks.unnamed_objects(walk, walk.world.state_bucket())
