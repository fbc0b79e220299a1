"""What else reads or writes a state file."""

from promises import checks
from promises.operations.registry import has_state, is_idle, operation
from promises.operations.resources import write_foreign_state
from promises.operations.runs import start_run
from support import toy


@operation(weight=3)
def dry_run_or_check_drift(walk):
    resources = [each for each in walk.model.resources.values() if is_idle(each)]
    moving = [each for each in resources if each.key_in(each.proposed["workspace"]) != each.state_key]
    resource = walk.pick(moving) if moving and walk.random.random() < 0.7 else walk.pick_resource(has_state)
    temporary = {"variables": {"password": f"{checks.SECRET}tried"}}
    action, body = walk.pick([("dry_run", {}), ("dry_run", {}), ("dry_run", temporary), ("check_drift", {})])
    start_run(walk, resource, action, **body)


@operation(weight=4)
def another_pipeline_takes_a_workspace(walk):
    """One that a resource has named, and has not written to yet. A plan may be waiting."""

    def staged_key(resource):
        return resource.key_in(resource.proposed["workspace"])

    def is_unwritten(resource):
        return resource.id not in walk.state_writers and staged_key(resource) not in walk.model.files

    resource = walk.pick_resource(lambda each: has_state(each) and is_unwritten(each))
    write_foreign_state(walk, staged_key(resource))
    if is_idle(resource) and resource.shown["state"] == "provisioned":
        # Left to chance, few walks would run on it before its draft has gone.
        start_run(walk, resource, walk.pick(["dry_run", "dry_run", "update"]))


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
