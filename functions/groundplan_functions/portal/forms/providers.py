"""The part of a resource's form that sets each AWS provider's integration and region."""

from groundplan.domain.base.model import Model
from groundplan.domain.integrations.integration import Integration
from groundplan.domain.resources import providers
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import ProviderSetting
from groundplan.domain.templates.aws_providers import DEFAULT_PROVIDER, ProviderConfiguration
from groundplan.domain.templates.template import Version


class ProviderRow(Model):
    address: str
    takes_integration: bool
    # What the module sets the region to, in words. None if it leaves the region open.
    fixed_region: str | None


class ProvidersPart(Model):
    rows: list[ProviderRow]
    stored: dict[str, ProviderSetting]
    integrations: list[str]
    # Whether profiles that have no row can be added.
    computes_profile: bool
    has_objects: bool


def build(resource: Resource, version: Version | None, usable: list[Integration]) -> ProvidersPart:
    stored = resource.proposed.providers
    rows = []
    if version:
        kept = (address for address in stored if providers.takes(version, address))
        rows = [
            _row(version, address) for address in dict.fromkeys([*providers.addresses_of(version), *kept])
        ]
    return ProvidersPart(
        rows=rows,
        stored=stored,
        integrations=[each.id for each in usable if each.kind == "aws"],
        computes_profile=bool(
            rows and version and version.aws_providers and version.aws_providers.computes_profile
        ),
        has_objects=resource.holds_infrastructure,
    )


def _row(version: Version, address: str) -> ProviderRow:
    configuration = providers.configuration_of(version, address) or ProviderConfiguration()
    return ProviderRow(
        address=address,
        takes_integration=address != DEFAULT_PROVIDER and not configuration.sets_credentials,
        fixed_region=(configuration.region or "Set by the module") if configuration.sets_region else None,
    )
