"""What to know before an upgrade: how two versions differ, and how many resources have each."""

from collections import Counter
from itertools import islice

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.ids import canonical
from groundplan.domain.base.model import Json
from groundplan.domain.events.event import FieldChange, differences
from groundplan.domain.identity.principals import Caller
from groundplan.domain.templates.template import Version
from groundplan.services import access, templates, versions
from groundplan.services.platform import Platform
from groundplan.services.resources import listing
from groundplan.wire.batches import VersionDifferences, VersionUsage
from groundplan.wire.resources import ResourceFilter

_PAGES_COUNTED = 10
_MOST_DIFFERENCES = 1000
_VALUE_BYTES = 1000


def usage(platform: Platform, caller: Caller, template: str, cursor: str | None = None) -> VersionUsage:
    """Counts up to 1,000 resources by the version that they have now, whatever a draft proposes."""
    access.require_member(platform, caller)
    wanted, counts = ResourceFilter(template=templates.find(platform, template).id), Counter[str]()
    for _ in range(_PAGES_COUNTED):
        page = listing.select(platform, caller, wanted, limits.PAGE, cursor)
        counts.update(filter(None, (each.resource.settings.version for each in page.items)))
        if (cursor := page.next) is None:
            break
    return VersionUsage(counts=counts, next=cursor)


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
        "providers": sorted(version.providers),
        **{f"variables.{name}": each.model_dump(exclude=wording) for name, each in version.variables.items()},
        **{
            f"outputs.{name}": each.model_dump(exclude=wording)
            for name, each in version.module.outputs.items()
        },
    }


def _short(value: Json) -> Json:
    return value if len(canonical(value)) <= _VALUE_BYTES else "(too long to show)"
