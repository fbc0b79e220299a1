"""Brings the platform in line with a file's entries that are not resources.

Each entry is first rehearsed. The events that it would store say whether it changes anything, and what.
"""

import re
from dataclasses import replace

from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Invalid, Refusal, Unavailable
from groundplan.domain.base.records import Record
from groundplan.domain.configuration import Configured
from groundplan.domain.events.event import FieldChange
from groundplan.domain.identity.principals import Caller
from groundplan.domain.policies import Policy
from groundplan.domain.templates.template import Version, version_id
from groundplan.services import access, paths
from groundplan.services.configuration.writers import WRITERS
from groundplan.services.events import refusals
from groundplan.services.platform import Platform
from groundplan.services.policies import policies
from groundplan.services.rehearsal import Rehearsal
from groundplan.services.templates import versions
from groundplan.wire.configuration import Configuration, ConfigurationEntry, ConfigurationResult

# For the check of all entries, and again for writing them. A request has 30 s.
_SECONDS = 10
# These can hold a secret, or are in the entry's title.
_NOT_SHOWN = {"secrets", "secret", "target", "variables", "source", "watch", "name", "scope"}
_MAKING = ("created", "published")


def configure(
    platform: Platform, caller: Caller, asked: Configuration, seconds: float = _SECONDS
) -> ConfigurationResult:
    """If the check refuses an entry, nothing is written."""
    access.require_member(platform, caller)
    for index, entry in enumerate(asked.entries):
        if len(entry.kinds) != 1:
            raise Invalid.field(f"entries[{index}]", "It must describe exactly one thing.")
    results = _Round(platform, caller, asked, writes=False).run(seconds)
    if any(each.result == "refused" for each in results) and not asked.preview:
        for each in (each for each in results if each.result != "refused"):
            each.pending = False
            if each.result != "unchanged":
                each.result, each.detail = "deferred", "Another entry has a fault, so this was not saved."
    elif not asked.preview:
        results = _Round(platform, caller, asked, writes=True).run(seconds)
    return ConfigurationResult(items=results)


class _Round:
    """One walk along the entries."""

    def __init__(self, platform: Platform, caller: Caller, asked: Configuration, writes: bool) -> None:
        self._real, self._caller, self._asked, self._writes = platform, caller, asked, writes
        self._rehearsal = Rehearsal(platform, Record)
        # By the entries that others may need and that are not in place yet, whether they are pending.
        self._awaited: dict[str, bool] = {}

    def run(self, seconds: float) -> list[Configured]:
        entries = self._asked.entries
        results = [self._take(entry) for entry in Deadline(seconds).limit(entries)]
        for entry in entries[len(results) :]:
            result = _blank(entry)
            result.pending = True
            if not entry.written:
                result.result, result.detail = "deferred", "There was no time left for it."
                result.values = _as_asked(entry)
            results.append(result)
        return results

    def _take(self, entry: ConfigurationEntry) -> Configured:
        result = _blank(entry)
        if self._writes:
            self._rehearsal = Rehearsal(self._real, Record)
        # An earlier entry may have changed the caller's own groups or grants.
        fresh = access.acting_as(self._rehearsal.platform, self._caller.name, self._caller.limit)
        self._caller = replace(fresh, co_authors=self._caller.co_authors)
        try:
            if not (entry.written or self._defer(entry, result)):
                self._write(entry, result)
            if result.result != "deferred":
                result.pending = _is_pending(
                    self._real if self._writes else self._rehearsal.platform, self._caller, entry
                )
        except Unavailable:
            raise
        except Refusal as refusal:
            refusals.record(self._real, self._caller, f"apply {result.name}", refusal)
            result.result, result.detail, result.code = "refused", refusal.detail, refusal.code
        if entry.kinds[0] in ("version", "integration") and (
            result.pending or result.result in ("deferred", "refused")
        ):
            self._awaited[result.name] = result.pending
        return result

    def _defer(self, entry: ConfigurationEntry, result: Configured) -> bool:
        platform, scope = self._rehearsal.platform, getattr(getattr(entry, entry.kinds[0]), "scope", None)
        if (
            scope
            and self._asked.awaits_resources
            and paths.is_path(scope)
            and not paths.find(platform, self._caller, scope)
        ):
            result.detail = f"There is no resource {scope} yet."
        elif needed := [name for name in self._awaited if _needs(entry, name)]:
            result.detail = f"It waits for {needed[0]}."
            result.pending = all(self._awaited[name] for name in needed)
        elif entry.version and (found := _version_of(platform, entry)) and found.status == "importing":
            result.detail, result.pending = "It is being imported.", True
        else:
            return False
        result.result = "deferred"
        result.values = _as_asked(entry)
        return True

    def _write(self, entry: ConfigurationEntry, result: Configured) -> None:
        write, fields = WRITERS[entry.kinds[0]], getattr(entry, entry.kinds[0])
        self._rehearsal.store.events.clear()
        write(self._rehearsal.platform, self._caller, fields.model_copy(deep=True))
        # Giving a version its rules again stores an event, even if they are the same.
        events = [
            each
            for each in self._rehearsal.store.events
            if each.changes or not each.type.endswith("version.updated")
        ]
        if not events:
            return
        result.values = {name: change for each in reversed(events) for name, change in each.changes.items()}
        is_new = events[0].type.endswith(_MAKING) and all(
            each.before is None for each in events[0].changes.values()
        )
        result.result = "created" if is_new else "changed"
        if self._writes:
            result.secret = write(self._real, self._caller, fields)


def _needs(entry: ConfigurationEntry, other: str) -> bool:
    kind, _, name = other.partition(" ")
    if kind == "integration":
        watch = entry.template_defaults and entry.template_defaults.watch
        used = entry.version.integrations if entry.version else watch.integrations if watch else []
        return name in (used or ()) or (entry.storage is not None and entry.storage.integration == name)
    template = name.partition(" ")[0]
    if entry.version:
        # Its rules may carry over from an earlier version.
        return entry.version.template == template and "variables" not in entry.version.model_fields_set
    if entry.template_defaults:
        return entry.template_defaults.name == template
    return entry.blueprint is not None


def _version_of(platform: Platform, entry: ConfigurationEntry) -> Version | None:
    assert entry.version
    return platform.store.get(Version, version_id(entry.version.template, entry.version.version))


def _is_pending(platform: Platform, caller: Caller, entry: ConfigurationEntry) -> bool:
    """Refuses if the import or the check has failed."""
    if entry.version:
        versions.publishable(platform, caller, entry.version.template)
        version = versions.find(platform, entry.version.template, entry.version.version)
        if version.status == "failed":
            raise Invalid(f"Its import failed. {version.error}")
        return version.status == "importing"
    if entry.policy:
        policy: Policy = policies.find(platform, caller, entry.policy.name)
        if policy.status != "checking" and (policy.status == "broken" or policy.rego != entry.policy.rego):
            raise Invalid(f"It does not compile. {policy.error}")
        return policy.status == "checking"
    return False


def _blank(entry: ConfigurationEntry) -> Configured:
    return Configured(name=_title(entry), place=entry.place, result="unchanged")


def _as_asked(entry: ConfigurationEntry) -> dict[str, FieldChange]:
    """For an entry that cannot be rehearsed yet, so that whoever approves it still sees what it sets."""
    fields = getattr(entry, entry.kinds[0]).model_dump(mode="json", exclude_unset=True, exclude=_NOT_SHOWN)
    return {name: FieldChange(after=value) for name, value in fields.items()}


def _title(entry: ConfigurationEntry) -> str:
    if entry.version:
        return f"version {entry.version.template} {entry.version.version}"
    if entry.blueprint:
        return f"blueprint {entry.blueprint.name} {entry.blueprint.version}"
    if entry.settings:
        return f"settings of {entry.settings.scope}"
    if entry.grant:
        return f"grant to {entry.grant.principal or entry.grant.group} on {entry.grant.scope}"
    if entry.template_defaults:
        return f"defaults of template {entry.template_defaults.name}"
    if subscription := entry.subscription:
        # The rest of a webhook's address may be a secret.
        shown = re.sub(r"^\w+://([^/]*@)?|[/?].*", "", subscription.target)
        return f"subscription of {shown}"
    return f"{entry.kinds[0]} {getattr(entry, entry.kinds[0]).name}"
