"""Cascades and upgrades."""

from promises.operations.registry import is_idle, operation
from promises.walk import TEMPLATES


def start_batch(walk, person, may, **body):
    id = walk.request(person, "POST", "batches", body, may=may, event="batch.started")["id"]
    walk.model.batches[id] = person
    return id


def start_upgrade(walk, **body):
    resource = walk.pick_resource(lambda each: is_idle(each) and each.shown["state"] == "provisioned")
    version = "2" if resource.settings["version"] == "1" else "1"
    select = {"template": resource.template}
    id = start_batch(
        walk, "admin", True, action="update", select=select, version=version, wave_sizes=[1], **body
    )
    walk.model.upgrades[id] = version


def start_cascade(walk, **body):
    root = walk.pick_resource(lambda each: each.template != TEMPLATES[-1])
    action, role = walk.pick([("update", "write")] * 4 + [("destroy", "admin")])
    person = walk.pick_person(role, root)
    start_batch(walk, person, walk.model.has_role(person, role, root), action=action, root=root.id, **body)


@operation(weight=1)
def upgrade(walk):
    start_upgrade(walk)


@operation(weight=3)
def cascade(walk):
    start_cascade(walk)


@operation(weight=1)
def cancel_or_resume_a_batch(walk):
    id = walk.pick(list(walk.model.batches)[-2:])
    verb = walk.pick(
        each for each in walk.admin.get(f"batches/{id}")["allowed_actions"] if each in ("cancel", "resume")
    )
    event = "batch.resumed" if verb == "resume" else "batch.cancel_requested"
    walk.request("admin", "POST", f"batches/{id}/{verb}", {}, may=True, event=event)
    if verb == "resume":
        walk.model.batches[id] = "admin"
