"""Writes a JSON Schema and a sample of each event. Run `python -m groundplan.wire.event_schemas events`."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from groundplan.domain.base.model import Json
from groundplan.domain.events.event import PREFIX, Event, Facts, FieldChange
from groundplan.domain.events.types import TYPES
from groundplan.domain.runs.plans import Summary
from groundplan.wire.events import SOURCE, CloudEvent

_RESOURCE, _RUN = "res_01j9zq4x7m2k8d5f3hbn", "run_01j9zr6w1c9t4e7g2pya"
_ALWAYS = {
    "resource": ["resource", "sequence", "ancestors", "name", "template", "state", "status"],
    "run": ["run", "action", "run_status", "requesters"],
}
_WAITING = {"status": "approval_pending", "run_status": "approval_pending"}
# What sets a type's sample apart from the others of its kind.
_FACTS: dict[str, dict[str, Json]] = {
    "approval": _WAITING,
    "approval.granted": {**_WAITING, "approvers": ["admin"], "comment": "As agreed."},
    "run.applied": {"approvers": ["admin"]},
    "resource.created": {"state": "provision", "status": "ready"},
    "access.refused": {"reason": f"DELETE /v1/resources/{_RESOURCE}", "error": "You need the role admin."},
    "template": {"template": "database"},
    "version": {"template": "database", "version": "1.2.0"},
}
_CHANGES: dict[str, tuple[str, Json, Json]] = {
    "resource.status_changed": ("status", "in_progress", "done"),
    "run.status_changed": ("status", "approval_pending", "applying"),
    "resource.stale_changed": ("stale", False, True),
    "resource.drift_detected": ("drifted", False, True),
    "resource.drift_cleared": ("drifted", True, False),
    "resource.outputs_changed": ("outputs.port", 5432, 6432),
    "draft.updated": ("variables.size", 20, 30),
    "draft.merged": ("variables.size", 20, 30),
    "grant.created": ("group:shop", None, "write"),
    "grant.deleted": ("group:shop", "write", None),
    "settings.updated": ("approval.approvers", 1, 2),
    "principal.disabled": ("disabled", False, True),
}
_SUBJECTS = {
    "template": "templates/database",
    "version": "templates/database/versions/1.2.0",
    "slack": "slack",
    "delivery": "deliveries/ID",
    "dead_letter": "dead-letters/ID",
    "policy": "policies/NAME",
    "policy.tested": "policy-tests/ID",
    "batch": "batches/ID",
}


class _Published(GenerateJsonSchema):
    """Without a title that repeats each field's name."""

    def field_title_should_be_set(self, schema: Json) -> bool:
        return False


def schema(name: str) -> dict[str, Json]:
    about, meaning = TYPES[name]
    found = CloudEvent.model_json_schema(mode="serialization", schema_generator=_Published)
    found["properties"]["type"], found["properties"]["source"] = {"const": PREFIX + name}, {"const": SOURCE}
    data = found["$defs"]["EventData"]
    # A field that does not apply is left out, and never null.
    for field, shape in data["properties"].items():
        if len(options := [each for each in shape.pop("anyOf", []) if each != {"type": "null"}]) == 1:
            data["properties"][field] = {**options[0], **{k: v for k, v in shape.items() if k != "default"}}
        elif options:
            shape["anyOf"] = options
    data["required"] += _ALWAYS["resource"] if about in _ALWAYS else []
    data["required"] += _ALWAYS["run"] if about == "run" else []
    head = {"$schema": _Published.schema_dialect, "title": PREFIX + name, "description": meaning}
    return {**head, **found, **head, "required": list(found["properties"])}


def sample(name: str) -> CloudEvent:
    about, noun = TYPES[name].about, name.partition(".")[0]
    event = Event(
        id="evt_01j9zs8b3v6n1r5k9qdx",
        time=datetime(2026, 1, 15, 9, 30, tzinfo=UTC),
        type=PREFIX + name,
        actor="admin",
        subject=_SUBJECTS.get(name) or _SUBJECTS.get(noun, f"{noun}s/ID"),
        outcome="refused" if name == "access.refused" else "success",
    )
    facts: dict[str, Json] = {}
    if about != "platform":
        event.resource, event.sequence, event.ancestors = _RESOURCE, 7, ["res_01j9zp2a5s8w3y6c0mfe"]
        event.subject = f"runs/{_RUN}" if noun == "run" else f"resources/{_RESOURCE}"
        facts = {"name": "orders", "template": "database", "version": "1.2.0"}
        facts |= {"state": "provisioned", "status": "done"}
    if about == "run":
        facts |= {"run": _RUN, "action": "update", "status": "in_progress", "run_status": "applying"}
        facts |= {"plan_digest": "5e8f" * 16, "summary": Summary(change=1), "requesters": ["developer"]}
    if name in _CHANGES:
        field, before, after = _CHANGES[name]
        event.changes = {field: FieldChange(before=before, after=after)}
    event.facts = Facts(**facts | _FACTS.get(name, _FACTS.get(noun, {})))
    return CloudEvent.of(event)


def files() -> dict[str, str]:
    found = {"README.md": _index()}
    for name in TYPES:
        found[f"{PREFIX}{name}.schema.json"] = _schema_text(schema(name))
        found[f"{PREFIX}{name}.sample.json"] = json.dumps(json.loads(sample(name).text()), indent=2) + "\n"
    return found


def _schema_text(value: dict[str, Json]) -> str:
    """One line for each field, so that a changed field is a small difference."""

    def text(part: Json, depth: int, spread: bool) -> str:
        if not (spread and isinstance(part, dict)):
            return json.dumps(part)
        lines = (
            f"{'  ' * (depth + 1)}{json.dumps(key)}: "
            + text(item, depth + 1, key in ("$defs", "properties") or "properties" in _keys(item))
            for key, item in part.items()
        )
        return "{\n" + ",\n".join(lines) + f"\n{'  ' * depth}}}"

    return text(value, 0, True) + "\n"


def _keys(value: Json) -> list[str]:
    return list(value) if isinstance(value, dict) else []


def _index() -> str:
    rows = (
        f"| `{PREFIX}{name}` | {TYPES[name].meaning} | [schema]({PREFIX}{name}.schema.json), "
        f"[sample]({PREFIX}{name}.sample.json) |\n"
        for name in sorted(TYPES)
    )
    return (
        "# Event types\n\n[docs/events.md](../docs/events.md) tells how to receive them. This folder is "
        "generated by\n`python -m groundplan.wire.event_schemas events`.\n\n"
        "| type | meaning | files |\n| --- | --- | --- |\n" + "".join(rows)
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for old in folder.glob(f"{PREFIX}*.json"):
        old.unlink()
    for file, content in files().items():
        (folder / file).write_text(content, encoding="utf-8")
