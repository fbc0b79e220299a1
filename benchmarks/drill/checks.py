"""What the drill saw, and the promises that it holds that against."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Sighting:
    """A resource's objects at a moment when it had no run. Each is an address and an id."""

    resource: str
    in_cloud: list
    in_state: list
    named: list


@dataclass
class Evidence:
    # By id, as the API shows them at the end, each with its `lock`, `runs`, `revisions` and `events`.
    resources: dict = field(default_factory=dict)
    # By id, the batches that were started, as the API shows them at the end.
    batches: dict = field(default_factory=dict)
    # The last sequence number that each resource has given out.
    sequences: dict = field(default_factory=dict)
    # (kind, resource, what) of each write that got a successful reply.
    acknowledged: list = field(default_factory=list)
    sightings: list = field(default_factory=list)
    # One line for each time that tofu applied a plan.
    tally: list = field(default_factory=list)
    # (resource, sequence, event id) of each message from the bus.
    published: list = field(default_factory=list)
    # Slots and bundles of secrets that are still held.
    held: list = field(default_factory=list)
    gave_up: list = field(default_factory=list)
    # The ids of the unreadable events that were put on the stream, and what each dead letter is about.
    planted: list = field(default_factory=list)
    dead_letters: list = field(default_factory=list)
    jobs_on_spare_runners: int = 0


def stuck(evidence):
    yield from evidence.gave_up
    yield from (f"{each} is still held" for each in evidence.held)
    for id, batch in evidence.batches.items():
        if batch["status"] not in ("done", "stopped", "cancelled"):
            yield f"{id} is still {batch['status']}"
    for id, resource in evidence.resources.items():
        is_gone = resource["abstract"] or resource["state"] == "destroyed"
        if not is_gone or resource["run"] or resource["lock"]:
            yield f"{id} is {resource['state']}; run: {resource['run']}; lock: {resource['lock']}"
        for run in resource["runs"]:
            if run["status"] not in ("done", "error", "rejected", "cancelled"):
                yield f"{run['id']} is still {run['status']}"


def lost_writes(evidence):
    kept = {
        (f"forecast {each['decision']}", id, batch["forecast"]["digest"])
        for id, batch in evidence.batches.items()
        if batch["forecast"]
        for each in batch["forecast"]["decisions"]
    }
    for id, resource in evidence.resources.items():
        kept.add(("resource", id, resource["name"]))
        kept.update(("edit", id, revision["description"]) for revision in resource["revisions"])
        for run in resource["runs"]:
            kept.add(("run", id, run["id"]))
            kept.update((decision["decision"], id, run["id"]) for decision in run["decisions"])
            kept.update([("cancel", id, run["id"])] * run["cancel_requested"])
    return (f"{write} was acknowledged and is gone" for write in evidence.acknowledged if write not in kept)


def applied_twice(evidence):
    yield from (f"the plan {plan} ran {n} times" for plan, n in Counter(evidence.tally).items() if n > 1)
    for id, resource in evidence.resources.items():
        applied = (each["details"] for each in resource["events"] if each["type"] == "groundplan.run.applied")
        for (run, _), n in Counter((each["run"], each["plan_digest"]) for each in applied).items():
            if n > 1:
                yield f"{run} has {n} events for one apply"
        applies = sum(line.split()[0] == resource["name"] for line in evidence.tally)
        approvals = sum(
            each["decision"] == "approved" for run in resource["runs"] for each in run["decisions"]
        )
        if applies > approvals:
            yield f"{id} had {applies} applies for {approvals} approvals"


def gaps_in_events(evidence):
    published = set(evidence.published)
    stored = set()
    for id, resource in evidence.resources.items():
        numbers = sorted(each["sequence"] for each in resource["events"])
        if numbers != list(range(1, evidence.sequences[id] + 1)):
            yield f"the table has the events {numbers} of {id}, which has had {evidence.sequences[id]}"
        stored.update((id, each["sequence"], each["id"]) for each in resource["events"])
    yield from (f"{event} never reached the bus" for event in sorted(stored - published))
    yield from (f"{event} is on the bus and not in the table" for event in sorted(published - stored))


def unnamed_objects(evidence):
    for seen in evidence.sightings:
        # An orphan without an id answers for one object at its address.
        spare = Counter(address for address, id in seen.named if id is None)
        for address, id in seen.in_cloud:
            if (address, id) not in seen.in_state + seen.named:
                spare[address] -= 1
                if spare[address] < 0:
                    yield f"{address} of {seen.resource}, {id}, is neither in state nor named"


def unreported_records(evidence):
    """That the events after such a record were published is for `gaps_in_events` to check."""
    for id in evidence.planted:
        if not any(id in about for about in evidence.dead_letters):
            yield f"{id} cannot be read, and has no dead letter"


CHECKS = {
    "stuck resources": stuck,
    "lost writes": lost_writes,
    "plans applied twice": applied_twice,
    "gaps in events": gaps_in_events,
    "unnamed objects": unnamed_objects,
    "unreported records": unreported_records,
}


def findings(evidence):
    return {name: list(check(evidence)) for name, check in CHECKS.items()}
