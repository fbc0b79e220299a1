"""Moving a resource, with all below it, to another parent."""

from promises.model import Output
from promises.operations.registry import has_state, operation
from promises.walk import TEMPLATES, NotNow, new_resource

_KEY = "variable.upstream"
# It differs from the first environment in a value, in a value's absence, and in who has which role.
_SETTINGS = {"config.region": "west", "tag.Team": "green"}
_ROLES = {"owner-1": "owner", "owner-2": "owner", "owner-3": "read", "developer": "admin"}


@operation(weight=3)
def add_an_environment(walk):
    model = walk.model
    if sum(not has_state(each) for each in model.resources.values()) > 1:
        raise NotNow
    body = new_resource(TEMPLATES[0], "second-environment", None, _SETTINGS)
    shown = walk.request("admin", "POST", "resources", body, may=True, event="resource.created")
    resource = walk.note_created(shown, None, dict(_SETTINGS), "admin")
    for name, role in _ROLES.items():
        walk.admin.post("grants", {"principal": name, "role": role, "scope": resource.id})
    model.grants[resource.id] |= _ROLES


@operation(weight=8)
def move(walk):
    model, resource = walk.model, walk.pick_resource(has_state)
    old = resource.parent
    new = walk.pick_resource(lambda each: each.template == old.template and each is not old)
    if Output("address", new.id, is_severed=True) in (
        resource.settings.get(_KEY),
        resource.proposed.get(_KEY),
    ):
        # The model has no severed reference to a parent.
        raise NotNow
    subtree = [each for each in model.resources.values() if resource in (each, *each.ancestors)]
    runs = [run for run in model.runs.values() if run.resource in subtree and not run.read_only]
    left = [each for each in resource.ancestors if each not in (new, *new.ancestors)]
    is_bound = any(
        each.id in model.approval or each.id in (scope for scope, _ in model.policies.values())
        for each in left
    )
    person, rules = walk.pick_person("owner", old), model.rules(resource)
    may = all(model.has_role(person, "owner", each) for each in (old, new))
    may &= person == "admin" or not is_bound
    leaves_others = not all(model.has_role(person, "owner", each) for each in left)
    may_forbid = ["needs_organization_owner"] + ["forbidden"] * leaves_others

    path, body = f"resources/{resource.id}/move", {"parents": [new.id]}
    walk.request(person, "POST", path, body, may=may, may_forbid=may_forbid, event="resource.moved")

    assert all(run.status != "applying" for run in runs), "A resource was moved during an apply."
    # A reference stays with its source, which the model names only if it is not the parent.
    _rename_reference(resource, Output("address"), Output("address", old.id))
    model.move(resource, new, person)
    _rename_reference(resource, Output("address", new.id), Output("address"))
    assert person == "admin" or not _is_looser(model.rules(resource), rules), "A move has loosened approval."
    walk.check()
    assert not any(run.id in model.runs for run in runs), "A plan has survived a move."
    walk.reached["a move voided a plan"] += len(runs)


def _is_looser(after, before):
    return (
        after["required"] < before["required"]
        or after["approvers"] < before["approvers"]
        or after["allow_self"] > before["allow_self"]
        or after["by_forecast"] > before["by_forecast"]
    )


def _rename_reference(resource, before, after):
    def renamed(settings):
        return settings | {_KEY: after} if settings and settings.get(_KEY) == before else settings

    resource.settings = renamed(resource.settings)
    resource.draft = renamed(resource.draft)
    resource.revisions = {number: renamed(settings) for number, settings in resource.revisions.items()}
