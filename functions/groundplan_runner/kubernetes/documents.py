"""Kubernetes changes in the form of tofu's JSON plan, so that they are redacted, shown and judged alike."""

import base64
from collections.abc import Callable
from contextlib import suppress

from groundplan.domain.base.model import Json
from groundplan_runner.kubernetes.manifests import UNKNOWN, content_of
from groundplan_runner.kubernetes.model import Entry
from groundplan_runner.masking import Secrets
from groundplan_runner.tofu.plan_json import ResourceChange, ValueChange
from groundplan_runner.tofu.redaction import SECRET_NAME, child

_ACTIONS = {
    "add": ["create"],
    "change": ["update"],
    "replace": ["delete", "create"],
    "destroy": ["delete"],
    "forget": ["forget"],
    "keep": ["no-op"],
}


def resource_change(
    entry: Entry, action: str, before: Json, after: Json, is_secret: Callable[[Json], bool]
) -> ResourceChange:
    if before:
        before = content_of(before)
    if after:
        after = content_of(after)
    unknown = unknown_marks(after)
    known = _known(after)
    change: ValueChange = {
        "actions": _ACTIONS[action],
        "before": before,
        "after": known,
        "after_unknown": unknown,
        # What an unknown value replaces may be an earlier secret, which nothing else would recognise.
        "before_sensitive": _either(secret_marks(entry, before, is_secret), unknown),
        "after_sensitive": secret_marks(entry, known, is_secret),
    }
    return {
        "address": entry.id,
        "mode": "managed",
        "type": entry.kind,
        "name": entry.name,
        "provider_name": "kubernetes",
        "change": change,
    }


def unknown_marks(value: Json) -> Json:
    return _marks(value, lambda leaf: leaf == UNKNOWN)


def secret_marks(entry: Entry, value: Json, is_secret: Callable[[Json], bool]) -> Json:
    marks = _marks(value, is_secret)
    if value and entry.is_a("Secret"):
        marks |= {name: _marks(value[name], bool) for name in ("data", "stringData") if name in value}
    return marks


def learn_secret(entry: Entry, found: Json, secrets: Secrets) -> None:
    """A Secret also holds what is public elsewhere, such as a user's name, so only a key's name tells."""
    data = child(found, "data")
    if not entry.is_a("Secret") or not isinstance(data, dict):
        return
    for name, encoded in data.items():
        if encoded != UNKNOWN:
            with suppress(ValueError, TypeError):
                secrets.add(base64.b64decode(encoded).decode(), logs_only=not SECRET_NAME.search(name))


def _marks(value: Json, test: Callable[[Json], bool]) -> Json:
    if isinstance(value, dict):
        return {name: marks for name, item in value.items() if (marks := _marks(item, test))}
    if isinstance(value, list):
        items = [_marks(item, test) for item in value]
        return items if any(items) else False
    return test(value)


def _either(one: Json, other: Json) -> Json:
    if isinstance(one, dict) and isinstance(other, dict):
        return {name: _either(one.get(name), other.get(name)) for name in one | other}
    if isinstance(one, list) and isinstance(other, list):
        return [_either(child(one, at), child(other, at)) for at in range(max(len(one), len(other)))]
    if one and other:
        # The two differ in shape, so all of the value is marked.
        return True
    return one or other


def _known(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _known(item) for name, item in value.items() if item != UNKNOWN}
    if isinstance(value, list):
        return [_known(item) for item in value]
    return None if value == UNKNOWN else value
