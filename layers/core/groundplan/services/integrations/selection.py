"""Which integrations a resource or a version may have."""

from collections.abc import Iterable

from groundplan.domain.base.errors import Faults
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.integrations.integration import (
    CLOUD_OF_PROVIDER,
    DEFAULT_IN,
    INTEGRATIONS,
    SOURCE_KINDS,
    TEMPLATE_SCOPE,
    Integration,
)
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.template import Template
from groundplan.services import suggestions
from groundplan.services.integrations.visibility import Visibility
from groundplan.services.platform import Platform

FIELD = "integrations"


def unknown(platform: Platform, name: str) -> str:
    return suggestions.unknown(platform, "integration", name, INTEGRATIONS)


def choose(
    platform: Platform,
    names: list[str],
    scopes: set[str],
    faults: Faults,
    caller: Caller | None = None,
    field: str = FIELD,
) -> list[Integration]:
    """`scopes` holds the organization, the resource and its ancestors.

    Pass the `caller` who gave the names, so that no message reveals an integration that is hidden from them.
    """
    found = _named(platform, names, faults, Visibility(platform, caller, scopes) if caller else None, field)
    for integration in found:
        if integration.scope not in scopes:
            faults.add(field, f'"{integration.id}" can be used only within {integration.scope}.')
    return found


def defaults(platform: Platform, scopes: set[str]) -> list[str]:
    """The default integrations of these scopes. Of two that serve the same purpose, the nearer one wins.

    Two that are equally near are both returned, and `choose` refuses the pair.
    """
    flagged = [each for scope in scopes for each in platform.store.each(Integration, DEFAULT_IN.of(scope))]
    places = platform.store.many(Resource, {each.scope for each in flagged} - {ORGANIZATION})

    def overrides(near: Integration, far: Integration) -> bool:
        inside = near.scope in places and far.scope in (ORGANIZATION, *places[near.scope].ancestors)
        return inside and not set(near.serves).isdisjoint(far.serves)

    return sorted(far.id for far in flagged if not any(overrides(near, far) for near in flagged))


def require_clouds(integrations: Iterable[Integration], providers: list[str], faults: Faults) -> None:
    covered = {integration.kind for integration in integrations}
    for provider in providers:
        cloud = CLOUD_OF_PROVIDER.get(provider.rpartition("/")[2].lower())
        if cloud and cloud not in covered:
            covered.add(cloud)
            faults.add(FIELD, f"The version uses {provider}, so add an integration of the kind {cloud}.")


def for_version(
    platform: Platform, caller: Caller, names: list[str], faults: Faults, template: str | None = None
) -> list[Integration]:
    """A module can read the runner's files while it is imported, so a publisher can learn these secrets."""
    found = _named(platform, names, faults, Visibility(platform, caller))
    for integration in found:
        name = integration.id
        scope = integration.scope
        if integration.kind not in SOURCE_KINDS:
            faults.add(
                FIELD, f'"{name}" is of the kind {integration.kind}; a version takes git and registry.'
            )
        elif scope == ORGANIZATION:
            if not caller.has("admin"):
                faults.add(
                    FIELD,
                    f'Only an admin of the organization may use "{name}". '
                    f"Ask one for an integration with the scope {TEMPLATE_SCOPE}{template or 'NAME'}.",
                    denying=ORGANIZATION,
                )
        elif not _publishes_within(platform, caller, scope, template):
            faults.add(FIELD, f'"{name}" can be used only within {scope}.', denying=scope)
    return found


def _publishes_within(platform: Platform, caller: Caller, scope: str, template: str | None) -> bool:
    name = scope.removeprefix(TEMPLATE_SCOPE)
    found = platform.store.get(Template, name) if name != scope and template in (None, name) else None
    return found is not None and found.may_be_published_by(caller)


def _named(
    platform: Platform, names: list[str], faults: Faults, visibility: Visibility | None, field: str = FIELD
) -> list[Integration]:
    stored = platform.store.many(Integration, names)
    found = visibility.keep(list(stored.values())) if visibility else stored
    givers: dict[str, str] = {}
    for name in names:
        if name not in found:
            message = (
                visibility.unknown(Integration, name)
                if visibility
                else f'There is no integration "{name[:100]}".'
            )
            faults.add(field, message, denying=stored[name].scope if name in stored else None)
        elif names.count(name) > 1:
            faults.add(field, f'Name "{name}" once.')
        else:
            for what in found[name].serves:
                if givers.setdefault(what, name) != name:
                    faults.add(field, f'"{givers[what]}" and "{name}" both give {what}. Keep one.')
    return [found[name] for name in dict.fromkeys(names) if name in found]
