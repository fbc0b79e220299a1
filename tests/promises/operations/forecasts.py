"""Forecasts, and the decisions on them. history.py checks what an approval may then count for."""

from promises.checks import awaits_votes
from promises.operations.batches import start_batch, start_cascade, start_upgrade
from promises.operations.registry import is_idle, operation
from promises.walk import new_resource


@operation(weight=4)
def forecast_a_cascade(walk):
    start_cascade(walk, forecast=True)


@operation(weight=1)
def forecast_an_upgrade(walk):
    start_upgrade(walk, forecast=True)


def resizing_file(walk):
    """A resource, its settings with another size, and a file with those and with its children as they are."""

    def is_plain(resource):
        return is_idle(resource) and resource.draft is None and resource.shown["state"] == "provisioned"

    def is_in_a_batch():
        return walk.model.batches.keys() - walk.history.ended_batches

    resource = walk.pick_resource(lambda each: is_plain(each) and not is_in_a_batch())
    size = walk.pick(each for each in ("medium", "huge") if each != resource.proposed.get("variable.size"))
    settings = resource.proposed | {"variable.size": size}
    children = [each for each in walk.model.resources.values() if each.parent is resource and is_plain(each)]
    entries = [
        new_resource(each.template, each.name, each.parent, wanted)
        for each, wanted in ((resource, settings), *((child, child.proposed) for child in children))
    ]
    return resource, settings, entries


@operation(weight=3)
def forecast_a_file(walk):
    resource, settings, entries = resizing_file(walk)
    person = walk.pick(name for name in walk.people if walk.model.has_role(name, "write", resource))
    start_batch(walk, person, True, action="apply", resources=entries, forecast=True)
    walk.model.edit(resource, settings, person)


def _undecided(walk):
    """A batch whose forecast waits, and its members."""
    batches = (
        walk.admin.get(f"batches/{id}") for id in walk.model.batches.keys() - walk.history.ended_batches
    )
    batch = walk.pick(sorted((each for each in batches if awaits_votes(each)), key=lambda each: each["id"]))
    return batch, walk.admin.all(f"batches/{batch['id']}/members")


def _decide(walk, batch, members, verb, event):
    model = walk.model
    resources = [model.resources[each["resource"]] for each in members if each["resource"] in model.resources]
    owners = [name for name in walk.people if any(model.has_role(name, "owner", each) for each in resources)]
    person = walk.pick(walk.pick([owners] * 9 + [walk.people]))
    walk.request(
        person,
        "POST",
        f"batches/{batch['id']}/{verb}",
        {"forecast_digest": batch["forecast"]["digest"]},
        may=person in owners or (verb == "approve" and person == model.batches[batch["id"]]),
        may_forbid=["self_approval", "forbidden"],
        event=event,
    )
    return person, resources


@operation(weight=30)
def approve_a_forecast(walk):
    batch, members = _undecided(walk)
    shown = {
        each["resource"]: walk.admin.all(f"batches/{batch['id']}/members/{each['key']}/forecast")
        for each in members
        if each["resource"] in walk.model.resources
    }
    person, resources = _decide(walk, batch, members, "approve", "forecast.approved")
    for resource in resources:
        if walk.model.has_role(person, "owner", resource):
            walk.model.forecast_votes[batch["id"], resource.id, person] = shown[resource.id]


@operation(weight=2)
def reject_a_forecast(walk):
    _decide(walk, *_undecided(walk), "reject", "forecast.rejected")
