"""A redacted JSON plan as changes that people read, attribute by attribute."""

import json
import re
from collections.abc import Iterator

from groundplan.domain.base.model import Json
from groundplan.domain.runs.plans import AttributeChange, Change, ChangeAction
from groundplan_runner.tofu.plan_json import Instance, PlanJson, ResourceChange, ValueChange
from groundplan_runner.tofu.redaction import Hidden, child

VALUE_CHARACTERS = 16_000
PATH_CHARACTERS = 1000
ATTRIBUTES = 1000
CHANGE_CHARACTERS = 150_000
ACTIONS: dict[str, ChangeAction] = {
    "create": "add",
    "update": "change",
    "delete": "destroy",
    "read": "read",
    "forget": "forget",
}
REASONS = {
    "replace_because_tainted": "Its creation did not finish.",
    "replace_because_cannot_update": "An attribute cannot be changed in place.",
    "replace_by_request": "The run asks for it to be replaced.",
    "replace_by_triggers": "Something in its replace_triggered_by changes.",
    "delete_because_no_resource_config": "The module no longer has it.",
    "delete_because_no_module": "The module that held it is gone.",
    "delete_because_wrong_repetition": "Its count or for_each was added or removed.",
    "delete_because_count_index": "Its index is beyond the count.",
    "delete_because_each_key": "Its key is no longer in for_each.",
    "delete_because_no_move_target": "It was moved to an address that the module does not have.",
}

Steps = tuple[str | int, ...]
Difference = tuple[Steps, Json, Json, bool]


def action_of(resource: ResourceChange) -> ChangeAction | None:
    actions = resource["change"]["actions"]
    if len(actions) > 1:
        return "replace"
    if actions[0] in ACTIONS:
        return ACTIONS[actions[0]]
    if "importing" in resource["change"]:
        return "import"
    return "move" if resource.get("previous_address", resource["address"]) != resource["address"] else None


def address_of(resource: Instance) -> str:
    deposed = resource.get("deposed") or resource.get("deposed_key")
    return resource["address"] + (f" (deposed {deposed})" if deposed else "")


def planned_changes(document: PlanJson) -> list[Change]:
    changes = []
    for resource in document["resource_changes"]:
        action = action_of(resource)
        if action is None or (resource["mode"] != "managed" and action != "read"):
            continue
        previous = resource.get("previous_address")
        change = Change(
            address=address_of(resource),
            type=resource["type"],
            action=action,
            reason=REASONS.get(resource.get("action_reason", "")),
            previous_address=None if previous == resource["address"] else previous,
            import_id=resource["change"].get("importing", {}).get("id"),
        )
        if action not in ("forget", "import", "move"):
            _describe(change, list(_differences_of(resource["change"])), resource["change"]["replace_paths"])
        changes.append(change)
    for name, output in document["output_changes"].items():
        if action := ACTIONS.get(output["actions"][0]):
            change = Change(address=f"output.{name}", kind="output", action=action)
            _describe(change, list(_differences_of(output, ("value",))), [])
            changes.append(change)
    return changes


def drifted_changes(document: PlanJson) -> list[Change]:
    """What changed outside, from what was applied to what is there now, if the plan would put it back."""
    planned = {resource["address"]: resource["change"] for resource in document["resource_changes"]}
    changes = []
    for resource in document["resource_drift"]:
        repair = planned.get(resource["address"])
        if resource["mode"] != "managed" or repair is None or repair["actions"] in (["no-op"], ["delete"]):
            continue
        change = Change(address=resource["address"], type=resource["type"], action="change")
        if resource["change"]["actions"] == ["delete"]:
            change.action = "destroy"
            change.reason = "It was deleted outside Groundplan."
            changes.append(change)
            continue
        repaired = [steps for steps, *_ in filter(_is_real, _differences_of(repair))]
        found = [
            difference
            for difference in filter(_is_real, _differences_of(resource["change"]))
            if any(_overlap(difference[0], steps) for steps in repaired)
        ]
        if found:
            change.reason = "It was changed outside Groundplan."
            _describe(change, found, [])
            changes.append(change)
    return changes


def _overlap(one: Steps, other: Steps) -> bool:
    """The members of a set have no fixed places, so paths are compared down to the first list."""
    for mine, theirs in zip(one, other, strict=False):
        if isinstance(mine, int):
            return True
        if mine != theirs:
            return False
    return True


def _is_real(difference: Difference) -> bool:
    """Providers read back null as empty, false or zero; and an unknown value puts nothing back."""
    _, before, after, unknown = difference
    return not unknown and bool(before or after or None not in (before, after))


def _differences_of(change: ValueChange, steps: Steps = ()) -> Iterator[Difference]:
    return _differences(steps, change["before"], change["after"], change["after_unknown"])


def _differences(steps: Steps, before: Json, after: Json, unknown: Json) -> Iterator[Difference]:
    if unknown is True:
        yield steps, before, after, True
        return
    shapes = {type(side) for side in (before, after, unknown or None) if side is not None}
    inner: list[str] | range = []
    if shapes == {dict}:
        inner = sorted({*(before or ()), *(after or ()), *(unknown or ())})
    elif shapes == {list}:
        inner = range(max(len(before or ()), len(after or ()), len(unknown or ())))
    for step in inner:
        yield from _differences((*steps, step), child(before, step), child(after, step), child(unknown, step))
    if inner or not steps:
        return
    differ = before != after or isinstance(before, bool) != isinstance(after, bool)
    both_empty = before in (None, [], {}) and after in (None, [], {})
    if differ and (steps == ("value",) or not both_empty):
        yield steps, before, after, False


def _describe(change: Change, differences: list[Difference], replace_paths: list[Json]) -> None:
    def forces(steps: Steps) -> bool:
        return any(all(a == b for a, b in zip(steps, path, strict=False)) for path in replace_paths)

    room = CHANGE_CHARACTERS
    for steps, before, after, unknown in sorted(differences, key=lambda one: not forces(one[0]))[:ATTRIBUTES]:
        attribute = AttributeChange(path=_path(steps), unknown=unknown, forces_replacement=forces(steps))
        if isinstance(before, Hidden) or isinstance(after, Hidden):
            attribute.sensitive = True
        else:
            attribute.before, attribute.after, attribute.truncated = _bounded(before, after)
        room -= len(attribute.path) + len(str(attribute.before)) + len(str(attribute.after))
        if room < 0:
            break
        change.attributes.append(attribute)
    change.attributes_omitted = len(differences) - len(change.attributes)


def _bounded(before: Json, after: Json) -> tuple[Json, Json, bool]:
    """Long values are cut around the first place where they differ."""
    sides = [
        side if isinstance(side, str) else json.dumps(side, ensure_ascii=False) for side in (before, after)
    ]
    if max(map(len, sides)) <= VALUE_CHARACTERS:
        return before, after, False
    same = next((at for at, (a, b) in enumerate(zip(*sides, strict=False)) if a != b), min(map(len, sides)))
    start = max(0, same - 200)
    end = start + VALUE_CHARACTERS
    cut_before = None if before is None else _excerpt(sides[0], start, end)
    cut_after = None if after is None else _excerpt(sides[1], start, end)
    return cut_before, cut_after, True


def _excerpt(text: str, start: int, end: int) -> str:
    opening = "…" if start else ""
    closing = "…" if len(text) > end else ""
    return opening + text[start:end] + closing


def _path(steps: Steps) -> str:
    parts = (
        f".{step}"
        if isinstance(step, str) and re.fullmatch(r"[^\W\d][\w-]*", step)
        else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in steps
    )
    return "".join(parts).removeprefix(".")[:PATH_CHARACTERS]
