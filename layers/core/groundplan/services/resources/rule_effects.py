"""What a change of a version's rules does to the resources that use it: beforehand, and once it is made."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from groundplan.adapters.store import retried
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, FieldError
from groundplan.domain.base.queued_tasks import FollowRules
from groundplan.domain.events.event import Event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.changes import between
from groundplan.domain.resources.inheritance import Resolution, resolve, snapshot_of
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.listings import BY_VERSION
from groundplan.domain.resources.resource import Resource, unique_claim
from groundplan.domain.resources.settings import Settings
from groundplan.domain.templates.template import Version
from groundplan.services import access, known_secrets, unreadable
from groundplan.services.platform import Platform
from groundplan.services.resources import staleness, validation
from groundplan.services.templates import versions
from groundplan.wire.templates import AffectedResource, RulesPreview, VersionChange

_PAGES_EXAMINED = 5
_LIMITS = {"options", "pattern", "min", "max"}


def preview(
    platform: Platform, caller: Caller, name: str, label: str, change: VersionChange, cursor: str | None
) -> RulesPreview:
    """Examines up to 500 resources, and stores nothing. Those that the caller may not read are counted."""
    template = versions.publishable(platform, caller, name)
    changed = versions.find(platform, name, label)
    versions.change_rules(platform, caller, template, changed, change)
    found = RulesPreview(examined=0, affected=[], unnamed=0, next=cursor)
    holders: dict[str, str] = {}
    for _ in range(_PAGES_EXAMINED):
        page = platform.store.page(Resource, BY_VERSION.of(name, label), limits.PAGE, found.next)
        for lineage in access.lineages(platform, page.items).values():
            found.examined += 1
            effect = _effect(platform, caller, lineage, changed, holders)
            if effect and lineage.role(caller):
                found.affected.append(effect)
            elif effect:
                found.unnamed += 1
        found.next = page.next
        if page.next is None:
            break
    return found


def _effect(
    platform: Platform, caller: Caller, today: Lineage, changed: Version, holders: dict[str, str]
) -> AffectedResource | None:
    """`holders` notes which resource has each unique value, since a value has no claim before its rule."""
    resource = today.resource
    then = replace(today, versions=today.versions | {changed.id: changed})
    breaks: list[FieldError] = []
    changes: list[str] = []
    unchecked: set[str] = set()
    # Its draft may be discarded, or applied.
    for stored in _settings_at(resource, changed.label):
        settings = stored.model_copy(deep=True)
        already = validation.obstacles(platform, today, settings).errors
        resolution = resolve(then, settings)
        withheld = _withheld_secrets(caller, today, changed, resolution)
        unchecked |= withheld
        new = [
            *(
                each
                for each in validation.obstacles(platform, then, settings).errors
                if _variable_of(each) not in withheld or each in resolution.forbidden.errors
            ),
            *_repeated(platform, resource, settings, holders),
        ]
        breaks += [each for each in new if each not in already and each not in breaks]
        differing = between(then, snapshot_of(today, settings), snapshot_of(then, settings))
        changes += [each.name for each in differing if each.kind == "variable" and each.name not in changes]
    if not (breaks or changes or unchecked):
        return None
    return AffectedResource(
        id=resource.id,
        path=today.path,
        breaks=breaks[:20],
        changes=changes[:20],
        unchecked=sorted(unchecked)[:20],
    )


def _withheld_secrets(caller: Caller, today: Lineage, changed: Version, resolution: Resolution) -> set[str]:
    """The variables whose secret values the preview does not hold against their new limits.

    Pattern by pattern, a publisher could otherwise spell out a secret that only an admin may reveal.
    A secret reference has no value until a plan reads it.
    """
    is_admin = today.allows(caller, "admin")
    before, after = today.version(changed.label).variables, changed.variables
    return {
        name
        for name, item in resolution.inputs.items()
        if item.is_unread or (item.value.secret and item.source.kind != "version_default" and not is_admin)
        if before[name].model_dump(include=_LIMITS) != after[name].model_dump(include=_LIMITS)
    }


def _variable_of(error: FieldError) -> str | None:
    found = re.match(r"variables\.([^.\[]+)", error.field)
    return found[1] if found else None


def _settings_at(resource: Resource, label: str) -> list[Settings]:
    both = [resource.settings, *([resource.draft.settings] if resource.draft else [])]
    return [settings for settings in both if settings.version == label]


def _repeated(
    platform: Platform, resource: Resource, settings: Settings, holders: dict[str, str]
) -> Iterator[FieldError]:
    for name, value in settings.unique.items():
        claim = unique_claim(resource.template, name, value)
        if holders.setdefault(claim, platform.store.claimant(claim) or resource.id) != resource.id:
            yield FieldError(
                field=f"variables.{name}", message="It must be unique, and another resource has this value."
            )


def on_version_change(platform: Platform, event: Event) -> None:
    if event.facts.template and event.facts.version and event.changes.keys() != {"lifecycle"}:
        follow(platform, event.facts.template, event.facts.version)


def follow(platform: Platform, template: str, label: str, cursor: str | None = None) -> None:
    """Brings what is stored about one page of the version's resources in line with its rules."""
    page = unreadable.skipped(platform).page(Resource, BY_VERSION.of(template, label), limits.PAGE, cursor)
    for resource in page.items:
        _seal_and_mark(platform, resource.id)
        # Of two resources with one value, the first keeps it. The other learns of that at its next run.
        with suppress(Conflict):
            _claim_unique_values(platform, resource.id, label)
    if page.next:
        platform.task_queue.send(FollowRules(template=template, version=label, cursor=page.next))


@retried
def _seal_and_mark(platform: Platform, resource_id: str) -> None:
    lineage = access.load(platform, resource_id, history=True)
    if lineage.resource.deleted:
        return
    with platform.store.transaction() as transaction:
        if known_secrets.seal_sensitive_variables(platform, lineage):
            transaction.put(lineage.resource)
        staleness.refresh(transaction, lineage)


@retried
def _claim_unique_values(platform: Platform, resource_id: str, label: str) -> None:
    lineage = access.load(platform, resource_id, history=True)
    resource = lineage.resource
    if resource.deleted:
        return
    before = {claim.name for claim in resource.claims()}
    for settings in _settings_at(resource, label):
        validation.check(platform, lineage, settings, Faults())
    if resource.used and resource.used.version == label:
        variables = lineage.version(label).variables
        resource.used.unique = {
            name: value for name, value in resource.used.unique.items() if variables[name].unique
        }
    if before != {claim.name for claim in resource.claims()}:
        with platform.store.transaction() as transaction:
            transaction.put(resource)
