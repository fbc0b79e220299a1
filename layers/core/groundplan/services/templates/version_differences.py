"""How two versions of a template differ, which is what to know before an upgrade."""

from itertools import islice

from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.ids import canonical
from groundplan.domain.base.model import Json
from groundplan.domain.events.event import FieldChange, differences
from groundplan.domain.identity.principals import Caller
from groundplan.domain.templates.template import Version
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.services.templates import versions
from groundplan.wire.batches import VersionDifferences

_MOST_DIFFERENCES = 1000
_VALUE_BYTES = 1000


def compare(platform: Platform, caller: Caller, template: str, old: str, new: str) -> VersionDifferences:
    access.require_member(platform, caller)
    before, after = (_described(versions.find(platform, template, label)) for label in (old, new))
    changes: dict[str, FieldChange] = {}
    for name, change in differences(before, after).items():
        if isinstance(change.before, dict) and isinstance(change.after, dict):
            changes |= differences(change.before, change.after, f"{name}.")
        else:
            changes[name] = change
    return VersionDifferences(
        changes={
            name: FieldChange(before=_short(change.before), after=_short(change.after))
            for name, change in islice(changes.items(), _MOST_DIFFERENCES)
        }
    )


def _described(version: Version) -> dict[str, Json]:
    if version.status != "ready":
        raise Conflict(f"The version {version.label} is not ready: its status is {version.status}.")
    wording = {"description", "order"}
    return {
        "commit": version.commit,
        "engine": version.engine.model_dump(),
        "untagged_types": sorted(version.untagged_types),
        "providers": sorted(version.providers),
        **{f"variables.{name}": each.model_dump(exclude=wording) for name, each in version.variables.items()},
        **{
            f"outputs.{name}": each.model_dump(exclude=wording)
            for name, each in version.module.outputs.items()
        },
    }


def _short(value: Json) -> Json:
    return value if len(canonical(value)) <= _VALUE_BYTES else "(too long to show)"
