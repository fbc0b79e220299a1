"""Keeps a resource's runs in the accounts and regions where its objects are.

A provider that looks in another place finds nothing there. It then drops the objects from the state and
makes new ones, while the old ones go on running with nobody to manage them.
"""

from collections.abc import Iterable, Mapping

from groundplan.domain.base.errors import Conflict, Refusal, Unavailable
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources import providers
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.providers import Move
from groundplan.domain.resources.settings import Location, Snapshot
from groundplan.services.integrations import credentials
from groundplan.services.platform import Platform


def account_of(platform: Platform, integration: Integration, patient: bool = False) -> str | None:
    """Asks AWS if the config does not tell. None if that fails; with `patient`, an outage is raised."""
    if account := providers.named_account(integration):
        return account
    try:
        return credentials.aws_account(platform, integration).account_id()
    except Refusal as refusal:
        if patient and isinstance(refusal, Unavailable):
            raise
        return None


def located(lineage: Lineage, record: Snapshot) -> Snapshot:
    """A copy of the record that has its locations. One without them gets those of today's integrations."""
    record = record.model_copy(deep=True)
    if record.locations is None:
        version = lineage.version(record.version)
        record.locations = providers.locations_of(record, version, lineage.integrations)
    return record


def for_planning(lineage: Lineage, record: Snapshot) -> Snapshot:
    """Adds to a record of today's settings its locations, and the aliases that its version has dropped."""
    if used := lineage.resource.used:
        before = located(lineage, used).locations or {}
        retired = providers.retired_aliases(lineage.resource, before, lineage.version(record.version))
        record = record.model_copy(update={"retired_providers": retired})
        record.integration_revisions = lineage.integration_revisions(record.integration_names)
    return located(lineage, record)


def moves(platform: Platform, lineage: Lineage, planned: Snapshot) -> list[Move]:
    """What a run of this record would move away from the resource's objects."""
    applied = _where_objects_are(lineage)
    if applied is None:
        return []
    planned = located(lineage, planned)
    before, after = applied.locations or {}, planned.locations or {}
    if _integrations_of(before) != _integrations_of(after):
        _ask_for_accounts(platform, lineage, [*before.values(), *after.values()])
    return providers.moves(applied, planned)


def confirm_accounts(platform: Platform, lineage: Lineage, record: Snapshot) -> None:
    """Call this before a plan. It notes in the record whose credentials the plan gets.

    Keys and profiles can come to lead elsewhere without a change that the platform could have refused.
    """
    locations = record.locations or {}
    applied = _where_objects_are(lineage)
    recorded = (applied.locations or {}) if applied else {}
    integrations = platform.store.many(Integration, set(_integrations_of(locations).values()))
    patient = any(location.account for location in recorded.values())
    accounts = {name: account_of(platform, each, patient) for name, each in integrations.items()}
    for address, location in locations.items():
        expected = recorded[address].account if address in recorded else None
        actual = accounts.get(location.integration)
        if expected and actual and actual != expected:
            raise Conflict(
                f'The integration "{location.integration}" leads to the account {actual}, and the objects '
                f"of {address} are in {expected}. Nothing was planned. Give it credentials for {expected}.",
                code="objects_elsewhere",
            )
        location.account = actual or expected


def _where_objects_are(lineage: Lineage) -> Snapshot | None:
    """None if there are no objects, or if nothing tells for sure where they were made."""
    resource = lineage.resource
    if resource.used is None or resource.used_is_guess or not resource.holds_infrastructure:
        return None
    applied = located(lineage, resource.used)
    if not resource.used_in_part:
        applied.locations = {
            address: location
            for address, location in (applied.locations or {}).items()
            if address not in applied.retired_providers
        }
    return applied


def _integrations_of(locations: Mapping[str, Location]) -> dict[str, str]:
    return {address: location.integration for address, location in locations.items()}


def _ask_for_accounts(platform: Platform, lineage: Lineage, locations: Iterable[Location]) -> None:
    unknown = [
        each for each in locations if each.account is None and each.integration in lineage.integrations
    ]
    names = {each.integration for each in unknown}
    accounts = {name: account_of(platform, lineage.integrations[name]) for name in names}
    for location in unknown:
        location.account = accounts[location.integration]
