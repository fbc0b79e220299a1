"""Creating, adopting, releasing and deleting."""

import uuid

from promises import checks
from promises.model import objects_from
from promises.operations.registry import has_state, operation
from promises.walk import TEMPLATES, NotNow, Refused, new_resource
from support import toy

_MOST_WITH_STATE = 4


def _plan_resource(walk):
    """A parent, settings, and the request for a new resource."""
    if sum(map(has_state, walk.model.resources.values())) >= _MOST_WITH_STATE:
        raise NotNow
    parent = walk.pick_resource(lambda each: each.template != TEMPLATES[-1])
    template = TEMPLATES[TEMPLATES.index(parent.template) + 1]
    settings = {"version": "1", "workspace": "default", **walk.pick([{}, {"variable.size": "huge"}])}
    return parent, settings, new_resource(template, f"{template}-{walk.model.tick()}", parent, settings)


def _take_over(walk, resource):
    state = toy.State.parse(walk.model.files[resource.state_key])
    walk.model.foreign_keys.remove(resource.state_key)
    resource.history = (state.lineage, state.serial)
    resource.objects = {address: each.value for address, each in state.objects.items()}


def _state_paths(walk):
    """Of the files in the default workspace."""
    return [key for key in walk.model.files if not key.startswith("env:")]


@operation(weight=3)
def create(walk):
    """Sometimes on a path that holds a state, which only an admin of the organization may take over."""
    model = walk.model
    parent, settings, body = _plan_resource(walk)
    path = walk.pick([f"states/{body['name']}.tfstate"] * 4 + _state_paths(walk))
    person = walk.pick_person("create", parent)
    may, may_forbid = (
        model.has_role(person, "create", parent),
        ["adoption_needs_admin"] * (path in model.files),
    )
    body["storage_path"] = path
    shown = walk.request(
        person, "POST", "resources", body, may=may, may_forbid=may_forbid, event="resource.created"
    )
    resource = walk.note_created(shown, parent, settings, person)
    if path in model.files:
        assert model.has_role(person, "admin"), f"{person} has taken over a state."
        _take_over(walk, resource)


@operation(weight=2)
def adopt(walk):
    parent, settings, body = _plan_resource(walk)
    if walk.random.random() < 0.5:
        body["storage_path"] = write_foreign_state(walk, f"legacy/{body['name']}.tfstate")
    else:
        body["storage_path"] = walk.pick(_state_paths(walk))
    result = walk.request("admin", "POST", "adoptions", {"resource": body}, may=True)
    listed = walk.admin.all("resources", q=body["name"])
    if not (made := [each["id"] for each in listed if each["name"] == body["name"]]):
        raise Refused({"code": f"adoption {result['status']}"})
    resource = walk.note_created(walk.admin.read(made[0]), parent, settings, "admin")
    _take_over(walk, resource)
    walk.history.adopting.add(resource.id)


def write_foreign_state(walk, key):
    values = objects_from({"version": "1", "variable.size": "foreign"})
    objects = {address: toy.Object(str(uuid.uuid4()), value) for address, value in values.items()}
    data = toy.State(str(uuid.uuid4()), 7, objects, toy.outputs_for({"size": "foreign"})).encode()
    walk.story.append(f"another pipeline writes a state to {key}")
    walk.world.write_state(key, data)
    walk.model.files[key] = data
    walk.model.foreign_keys.add(key)
    return key


def _pick_to_remove(walk, suits=lambda resource: True):
    """A resource without children, who removes it, and whether they may."""
    model = walk.model
    parents = [each.parent for each in model.resources.values()]
    is_spare = sum(map(has_state, model.resources.values())) >= len(TEMPLATES)
    resource = walk.pick_resource(
        lambda each: is_spare and has_state(each) and each not in parents and suits(each)
    )
    person = walk.pick_person("admin", resource)
    return resource, person, model.has_role(person, "admin", resource)


def _forget(walk, resource):
    model = walk.model
    del model.resources[resource.id]
    model.foreign_keys |= resource.claimed_keys & model.files.keys()
    model.abandoned_objects |= checks.unnamed_objects(walk, model.files)


@operation(weight=1)
def release(walk):
    resource, person, may = _pick_to_remove(walk)
    walk.request(person, "POST", f"resources/{resource.id}/release", {}, may=may, event="resource.released")
    _forget(walk, resource)


@operation(weight=1)
def delete(walk):
    model = walk.model
    # Most resources are provisioned, and deleting one of those is only ever refused.
    takes_any = walk.random.random() < 0.2
    resource, person, may = _pick_to_remove(
        walk, lambda each: takes_any or each.shown["state"] != "provisioned"
    )
    walk.request(person, "DELETE", f"resources/{resource.id}", may=may, event="resource.deleted")
    data = resource.state_key not in model.foreign_keys and model.files.get(resource.state_key)
    # Deleting undoes an adoption that has not been applied.
    is_undo = resource.shown["adopted"] and not resource.applied_edits and not resource.shown["protected"]
    assert is_undo or not (data and toy.State.parse(data).objects), "It still holds objects."
    _forget(walk, resource)
