"""References to resources that are no ancestors."""

from promises.model import Edit, Output
from promises.operations.registry import has_state, operation
from promises.operations.settings import change_settings
from promises.walk import NotNow

_KEY = "variable.upstream"


@operation(weight=8)
def refer_to_any_resource(walk):
    """Also to one that depends on it, which must be refused."""
    model, resource = walk.model, walk.pick_resource(has_state)
    source = walk.pick_resource(
        lambda each: (
            each.outputs
            and each not in (resource, *resource.ancestors)
            and each.id not in resource.source_ids
        )
    )
    person = walk.pick(
        name for name in [walk.pick_person("write", resource)] if model.has_role(name, "read", source)
    )
    may = model.has_role(person, "create", source)
    if not may and getattr(resource.proposed.get(_KEY), "source", None) == source.id:
        # A severed reference may be sent again by anyone, and stays severed.
        raise NotNow
    settings = resource.proposed | {_KEY: Output("address", source.id)}
    body = {"references": {"upstream": {"resource": source.id, "output": "address"}}}
    change_settings(walk, resource, settings, "PATCH", f"resources/{resource.id}", body, person, may)


@operation(weight=2)
def sever(walk):
    model, resource = walk.model, walk.pick_resource(lambda each: each.source_ids)
    source = model.resources[walk.pick(sorted(resource.source_ids))]
    person = walk.pick(
        name for name in [walk.pick_person("owner", source)] if model.has_role(name, "read", resource)
    )
    path, body = f"resources/{source.id}/referrers/sever", {"referrers": [resource.id]}
    walk.request(
        person, "POST", path, body, may=model.has_role(person, "owner", source), event="reference.severed"
    )
    live, severed = Output("address", source.id), {_KEY: Output("address", source.id, is_severed=True)}
    if resource.settings.get(_KEY) == live:
        resource.settings = resource.settings | severed
        resource.edits[_KEY] = Edit(model.tick(), frozenset([person]))
    if resource.draft and resource.draft.get(_KEY) == live:
        resource.draft = resource.draft | severed
