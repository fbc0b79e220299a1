"""Checks a resource's `providers`, and refuses a change of region or account while it has objects."""

from collections.abc import Mapping

from groundplan.domain.base.errors import Faults
from groundplan.domain.identity.principals import Caller
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources import providers
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.providers import Move
from groundplan.domain.resources.settings import ProviderSetting, Settings, Snapshot
from groundplan.domain.templates.template import Version
from groundplan.services.integrations import locations, scopes, selection
from groundplan.services.platform import Platform


def changed(
    lineage: Lineage, base: Settings, given: dict[str, ProviderSetting] | None, version: Version
) -> dict[str, ProviderSetting]:
    """Without `given`, a change of version drops the entries that the new version has no use for.

    If that happened in a draft, they come back with a version that has a use for them.
    """
    if given is not None:
        return {address: each for address, each in given.items() if each != ProviderSetting()}
    dropped = {
        address: each
        for address, each in lineage.resource.settings.providers.items()
        if not providers.takes(lineage.version(base.version), address)
    }
    entries = dropped | base.providers
    return {address: each for address, each in entries.items() if providers.takes(version, address)}


def check(
    platform: Platform, lineage: Lineage, settings: Settings, faults: Faults, caller: Caller | None = None
) -> list[Integration]:
    """Returns the integrations that the entries name, and adds them to the lineage."""
    if len(settings.providers) > providers.MOST_PROVIDERS:
        faults.add("providers", f"Set at most {providers.MOST_PROVIDERS} providers.")
        return []
    providers.check(settings.providers, lineage.version(settings.version), faults)
    within = scopes.around(lineage.resource)
    chosen: dict[str, Integration] = {}
    for address, setting in settings.providers.items():
        if setting.integration is None:
            continue
        field = f"providers.{address}.integration"
        for integration in selection.choose(platform, [setting.integration], within, faults, caller, field):
            chosen[integration.id] = integration
            if integration.kind != "aws":
                faults.add(
                    field, f'"{integration.id}" is of the kind {integration.kind}. Name one of the kind aws.'
                )
    lineage.integrations |= chosen
    return list(chosen.values())


def refuse_new_moves(
    platform: Platform, lineage: Lineage, base: Settings, settings: Settings, faults: Faults
) -> None:
    """For an edit. A move that is staged already stops the next update, but must not stop every edit."""
    if lineage.resource.used is None or _placing(base) == _placing(settings):
        return
    staged = _moves_of(platform, lineage, base)
    for move in _moves_of(platform, lineage, settings):
        if move not in staged:
            faults.add(
                _field_of(
                    move, base.providers, settings.providers, base.integrations != settings.integrations
                ),
                f"{move}, and {lineage.resource.title} would lose sight of its objects. Destroy it first, or "
                "stage this with `relocate` (--relocate) and then recreate it.",
            )


def refuse_moves(platform: Platform, lineage: Lineage, planned: Snapshot, faults: Faults) -> None:
    """For the start of a run that keeps the objects."""
    used = lineage.resource.used
    for move in locations.moves(platform, lineage, planned) if used else ():
        assert used
        faults.add(
            _field_of(move, used.providers, planned.providers, used.version == planned.version),
            f"{move}, and {lineage.resource.title} would lose sight of its objects. Undo that change, or "
            "recreate it, which destroys them where they are.",
        )


def _placing(settings: Settings) -> Snapshot:
    """The part of a run's record that decides where objects are made."""
    return Snapshot(
        version=settings.version or "", integrations=settings.integrations, providers=settings.providers
    )


def _moves_of(platform: Platform, lineage: Lineage, settings: Settings) -> list[Move]:
    return locations.moves(platform, lineage, locations.for_planning(lineage, _placing(settings)))


def _field_of(
    move: Move,
    before: Mapping[str, ProviderSetting],
    after: Mapping[str, ProviderSetting],
    by_integration: bool,
) -> str:
    """The setting that is most likely to have caused the move."""
    if before.get(move.address) != after.get(move.address):
        return f"providers.{move.address}"
    if before != after:
        return "providers"
    return "integrations" if by_integration else "version"
