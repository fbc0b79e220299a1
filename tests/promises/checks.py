"""The promises, as comparisons of what the platform shows and holds with the model.

What must hold at the moment that a run moves is checked in history.py.
"""

from promises.model import differing, section
from promises.worlds import NotKept
from support import toy

# Every secret of a walk starts with this.
SECRET = "hush-hush-"


def require(condition, complaint):
    if not condition:
        raise NotKept(complaint)


def require_equal(found, expected, what):
    require(found == expected, f"{what}: {found!r}, where the model has {expected!r}.")


def check_all(walk):
    model = walk.model
    bucket = walk.world.state_bucket()
    files = {key: data for key, data in bucket.items() if key.endswith(".tfstate")}
    for resource in model.resources.values():
        resource.shown = walk.admin.read(resource.id)
    runs = {id: walk.admin.get(f"runs/{id}") for id in model.runs}

    nothing_is_stuck(walk, runs, locks=[key for key in bucket if key.endswith(".tflock")])
    every_change_has_its_event(walk)
    no_state_is_lost_or_overwritten(walk, files)
    for resource in model.resources.values():
        settings_are_shown_truly(resource)
        references_hold(model, resource)
        if resource.state_path:
            staleness_is_true(model, resource)
            state_holds_what_was_approved(model, resource, files)
    for id, shown in runs.items():
        if shown["status"] == "approval_pending":
            votes_are_counted_truly(model, model.runs[id], shown)
    staleness_has_its_event(walk)
    every_object_is_named(walk, files)
    no_reply_holds_a_secret(walk)

    model.files = files
    walk.state_writers = {run.resource.id for run in model.runs.values() if run.has_begun_apply}


def check_the_end(walk):
    require_equal(list(walk.model.runs), [], "Open runs")
    listed = {each["id"] for each in walk.admin.all("resources", stale="true")}
    require_equal(listed, walk.history.stale & walk.model.resources.keys(), "The list of stale resources")
    for id in walk.model.batches:
        status = walk.admin.get(f"batches/{id}")["status"]
        require(status in ("done", "stopped", "cancelled"), f"A batch is still {status}.")
    if walk.world.holds_jobs:
        require_equal(walk.world.platform.executions.running, {}, "Executions of the workflow")
        require_equal(walk.world.platform.jobs, [], "Jobs")
    for text in walk.world.texts_at_rest():
        require(SECRET not in text, f"A secret is stored or mailed in clear: {text}")


def nothing_is_stuck(walk, runs, locks):
    require_equal(walk.world.errors(), [], "Errors in the platform's log")
    for id, shown in runs.items():
        require_equal(shown["status"], walk.model.runs[id].status, "A run's status")
    for resource in walk.model.resources.values():
        require(
            resource.shown["run"] in (None, *runs), f"{resource.name} is occupied by a run that has ended."
        )
    if not walk.world.is_idle():
        return
    require_equal(locks, [], "Locks that no job holds")
    for shown in runs.values():
        require(shown["status"] == "approval_pending", f"A run is {shown['status']}, and no job works on it.")
    for id in walk.model.batches.keys() - walk.history.ended_batches:
        batch = walk.admin.get(f"batches/{id}")
        status = batch["status"]
        require(status not in ("running", "cancelling"), f"A batch is {status}, and no job works on it.")
        require(
            status != "approval_pending" or runs or awaits_votes(batch),
            "A batch waits for an approval, and no plan does.",
        )


def awaits_votes(batch):
    forecast = batch["forecast"]
    return (
        batch["status"] == "approval_pending"
        and forecast
        and (forecast["waiting"] or not forecast["released"])
    )


def every_change_has_its_event(walk):
    require_equal(walk.expected_events, [], "Missing events")
    require_equal(walk.history.out_of_order, [], "Events that follow a gap")
    for resource in walk.model.resources.values():
        for name in ("state", "status"):
            told = walk.history.latest[resource.id][name]
            require_equal(resource.shown[name], told, f"By its last event, the {name} of {resource.name}")


def no_state_is_lost_or_overwritten(walk, files):
    model = walk.model
    writable = {key for id in walk.state_writers for key in model.resources[id].claimed_keys}
    for key in differing(model.files, files):
        require(key not in model.foreign_keys, f"{key} is not the platform's, and has been changed.")
        require(key in writable, f"{key} has been changed without an apply or a restore.")
    for resource in model.resources.values():
        if resource.state_key in model.foreign_keys:
            require(resource.history is None, f"{resource.name} has moved to a state that is not its own.")
            continue
        data = files.get(resource.state_key)
        require(data or resource.history is None, f"The state of {resource.name} is gone.")
        state = data and toy.State.parse(data)
        if state and resource.history:
            lineage, serial = resource.history
            require_equal(state.lineage, lineage, f"The lineage of the state of {resource.name}")
            require(state.serial >= serial, f"The state of {resource.name} has gone back to an older serial.")
        if state and (state.objects or resource.history):
            resource.history = (state.lineage, state.serial)


def state_holds_what_was_approved(model, resource, files):
    if resource.state_key in model.foreign_keys or resource.state_key not in files:
        return
    state, shown = toy.State.parse(files[resource.state_key]), resource.shown
    if resource.objects is not None:
        held = {address: each.value for address, each in state.objects.items()}
        require_equal(held, resource.objects, f"The objects of {resource.name}")
    if shown["state"] == "destroyed":
        require_equal(state.objects, {}, f"The objects of the destroyed {resource.name}")
    if shown["state"] == "provisioned" and resource.objects is not None:
        require(state.objects, f"{resource.name} is shown as provisioned, and has no object.")
    address = shown["outputs"].get("address", {}).get("value")
    require_equal(address, resource.outputs.get("address"), f"The output of {resource.name}")


def settings_are_shown_truly(resource):
    def compare(shown, settings, what):
        found = {
            "labels": tuple(shown["labels"]),
            "variables": {*shown["variables"], *shown["references"], *shown["secret_references"]},
            "tags": {tag["name"]: tag["value"] for tag in shown["dependency_tags"]},
            "configs": {config["name"] for config in shown["dependency_configs"]},
            "version": shown["version"],
        }
        expected = {
            "labels": settings.get("labels", ()),
            "variables": set(section(settings, "variable")),
            "tags": section(settings, "tag"),
            "configs": set(section(settings, "config")),
            "version": settings.get("version"),
        }
        require_equal(found, expected, f"The {what} of {resource.name}")

    compare(resource.shown, resource.settings, "settings")
    require_equal(bool(resource.shown["draft"]), resource.draft is not None, f"{resource.name} has a draft")
    if resource.draft is not None:
        compare(resource.shown["draft"], resource.draft, "draft")


def references_hold(model, resource):
    require(resource.source_ids <= model.resources.keys(), f"A source of {resource.name} has been deleted.")
    require(resource not in model.dependencies(resource), f"{resource.name} depends on itself.")


def staleness_is_true(model, resource):
    shown = resource.shown
    named = {
        "integration" if each["kind"] == "integration" else f"{each['kind']}.{each['name']}"
        for each in shown["stale_reasons"]
    }
    require_equal(shown["stale"], bool(named), f"Going by its reasons, {resource.name} is stale")
    if shown["state"] != "provisioned":
        require(not shown["stale"], f"{resource.name} is stale, and not provisioned.")
    elif resource.is_applied:
        expected = set(differing(resource.baseline, model.values(resource, draft=False)))
        require_equal(named, expected, f"Why {resource.name} is stale")


def staleness_has_its_event(walk):
    for resource in walk.model.resources.values():
        told = resource.id in walk.history.stale
        require_equal(resource.shown["stale"], told, f"Against its events, {resource.name} is stale")


def votes_are_counted_truly(model, run, shown):
    needed = model.rules(run.resource)["approvers"]
    voters = [each["by"] for each in shown["decisions"] if each["plan_digest"] == run.digest]
    require_equal(
        (voters, shown["approvers_needed"]), (run.votes, needed), "The votes, and how many are needed"
    )
    require(len(voters) < needed, "A plan has enough votes, and still waits.")
    require(run.authors <= set(shown["requesters"]), f"The requesters lack one of {sorted(run.authors)}.")


def unnamed_objects(walk, files):
    named = set(walk.model.abandoned_objects)
    for resource in walk.model.resources.values():
        named |= {orphan["id"] for orphan in resource.shown["orphans"]}
        if data := files.get(resource.state_key):
            named |= {each.id for each in toy.State.parse(data).objects.values()}
    return walk.world.objects() - named


def every_object_is_named(walk, files):
    require_equal(unnamed_objects(walk, files), set(), "Objects that no state holds and no resource names")


def no_reply_holds_a_secret(walk):
    for person in walk.people.values():
        for reply in person.replies:
            require(SECRET.encode() not in reply, f"{person.name} was shown a secret: {reply}")
        person.replies.clear()
