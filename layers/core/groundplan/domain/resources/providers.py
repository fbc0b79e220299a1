"""A resource's `providers` setting: what it may say, where it makes objects, and what would move them."""

import re
from collections.abc import Iterator, Mapping

from groundplan.domain.base.errors import Faults
from groundplan.domain.base.model import Model
from groundplan.domain.integrations.configs import REGION_PATTERN
from groundplan.domain.integrations.integration import CLOUD_OF_PROVIDER, Integration
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Location, ProviderSetting, Snapshot
from groundplan.domain.templates.aws_providers import (
    ALIAS_PREFIX,
    DEFAULT_PROVIDER,
    PROFILE_PREFIX,
    AwsProviders,
    ProviderConfiguration,
)
from groundplan.domain.templates.template import Version

MOST_PROVIDERS = 20

# The runner writes a profile's name into an AWS configuration file, beside its own profiles.
_PROFILE_NAME = re.compile(r"(?!default$|groundplan-)[\w.@+-]{1,64}", re.ASCII)
# Of the other clouds' integrations, the field that says whose objects they make.
_ACCOUNT_FIELDS = {"azure": "subscription_id", "google": "project"}
_NO_SETTING = ProviderSetting()


def clouds_of(version: Version) -> set[str]:
    """What a generator makes is known only when it runs, so it may use any cloud."""
    if version.generator:
        return set(CLOUD_OF_PROVIDER.values())
    names = (provider.rpartition("/")[2].lower() for provider in version.providers)
    return {CLOUD_OF_PROVIDER[name] for name in names if name in CLOUD_OF_PROVIDER}


def addresses_of(version: Version) -> list[str]:
    """What a resource of this version can set, apart from profiles that only an expression names."""
    if "aws" not in clouds_of(version):
        return []
    found = version.aws_providers or AwsProviders()
    profiles = (PROFILE_PREFIX + name for name in found.profiles if _PROFILE_NAME.fullmatch(name))
    return list(dict.fromkeys([DEFAULT_PROVIDER, *found.configurations, *profiles]))


def takes(version: Version, address: str) -> bool:
    computes_profile = version.aws_providers is not None and version.aws_providers.computes_profile
    return address in addresses_of(version) or (computes_profile and address.startswith(PROFILE_PREFIX))


def configuration_of(version: Version, address: str) -> ProviderConfiguration | None:
    return version.aws_providers.configurations.get(address) if version.aws_providers else None


def check(providers: Mapping[str, ProviderSetting], version: Version, faults: Faults) -> None:
    """All but whether each integration exists and may be used."""
    for address, setting in providers.items():
        field = f"providers.{address}"
        if not takes(version, address):
            faults.add(field, _unknown_address(version, address, faults))
            continue
        profile = address.removeprefix(PROFILE_PREFIX)
        if address.startswith(PROFILE_PREFIX) and not _PROFILE_NAME.fullmatch(profile):
            faults.add(
                field,
                "A profile's name has at most 64 letters, digits and `_.@+-`. "
                "`default` and names that begin with `groundplan-` are Groundplan's own.",
            )
        for name, message in _setting_faults(address, setting, configuration_of(version, address)):
            faults.add(f"{field}.{name}", message)


def _unknown_address(version: Version, address: str, faults: Faults) -> str:
    known = addresses_of(version)
    if not known:
        return f"The version {version.label} does not use the AWS provider."
    message = f"The version {version.label} has no such provider. It has {', '.join(known)}."
    if version.aws_providers is None and version.kind == "module":
        return f"{message} Its import did not record aliases and profiles. To set those, import it again."
    return message + faults.hint(address, known)


def _setting_faults(
    address: str, setting: ProviderSetting, configuration: ProviderConfiguration | None
) -> Iterator[tuple[str, str]]:
    if setting.region is not None:
        if not re.fullmatch(REGION_PATTERN, setting.region, re.ASCII):
            yield "region", "Must be a region, such as eu-west-1."
        elif configuration and configuration.sets_region and configuration.region != setting.region:
            how = f"to {configuration.region}" if configuration.region else "itself, usually from a variable"
            yield "region", f"The module sets this provider's region {how}. Leave it out."
    if setting.integration is None:
        if address.startswith(PROFILE_PREFIX):
            yield "integration", "Give the integration that stands for this profile."
    elif address == DEFAULT_PROVIDER:
        yield "integration", "The default provider uses the AWS integration in `integrations`. Name it there."
    elif configuration and configuration.sets_credentials:
        yield "integration", "The module gives this provider credentials of its own. Leave it out."


def needs_default_integration(version: Version, providers: Mapping[str, ProviderSetting]) -> bool:
    """False for a module that uses only aliases, once each of them has an integration."""
    configurations = version.aws_providers.configurations if version.aws_providers else {}
    return not configurations or any(
        _deciding_setting(providers, address, configuration).integration is None
        for address, configuration in configurations.items()
    )


def _deciding_setting(
    providers: Mapping[str, ProviderSetting], address: str, configuration: ProviderConfiguration | None
) -> ProviderSetting:
    """An alias's own setting comes before that of the profile which its block names."""
    own = providers.get(address, _NO_SETTING)
    if own.integration or not (configuration and configuration.profile):
        return own
    of_profile = providers.get(PROFILE_PREFIX + configuration.profile, _NO_SETTING)
    return ProviderSetting(integration=of_profile.integration, region=own.region or of_profile.region)


def named_account(integration: Integration) -> str | None:
    """The account as far as the config shows it. Access keys and profiles name none."""
    if integration.kind == "aws":
        role = integration.config.get("role_arn")
        return str(role).split(":")[4] if role else None
    return integration.config.get(_ACCOUNT_FIELDS[integration.kind])


def locations_of(
    record: Snapshot, version: Version, integrations: Mapping[str, Integration]
) -> dict[str, Location]:
    """Where a run of this record makes objects, as its integrations are now."""
    own = {each.kind: each for name in record.integrations if (each := integrations.get(name))}
    found: dict[str, Location] = {
        kind: Location(integration=each.id, account=named_account(each), region=each.config.get("region"))
        for kind, each in own.items()
        if kind in _ACCOUNT_FIELDS and kind in clouds_of(version)
    }
    providers = record.retired_providers | record.providers
    addresses = dict.fromkeys([*addresses_of(version), *providers])
    if version.aws_providers and DEFAULT_PROVIDER not in version.aws_providers.configurations:
        addresses.pop(DEFAULT_PROVIDER, None)
    for address in addresses:
        configuration = configuration_of(version, address)
        setting = _deciding_setting(providers, address, configuration)
        integration = integrations.get(setting.integration) if setting.integration else own.get("aws")
        if integration is None or integration.kind != "aws":
            continue
        default_region = None if setting.integration else providers.get(DEFAULT_PROVIDER, _NO_SETTING).region
        region = setting.region or default_region or integration.config["region"]
        location = Location(integration=integration.id, account=named_account(integration), region=region)
        if configuration:
            location.known_region = configuration.region if configuration.sets_region else region
        found[address] = location
    return found


def retired_aliases(
    resource: Resource, used: Mapping[str, Location], version: Version
) -> dict[str, ProviderSetting]:
    """The aliases that made objects and that this version lacks. `used` are the last apply's locations."""
    last = resource.used
    if last is None or not resource.holds_infrastructure:
        return {}
    # A whole apply has destroyed or moved the objects of the aliases that were retired before it.
    emptied = () if resource.used_in_part else last.retired_providers
    return {
        address: ProviderSetting(
            integration=location.integration, region=location.known_region or location.region
        )
        for address, location in used.items()
        if address.startswith(ALIAS_PREFIX)
        and address not in emptied
        and version.aws_providers is not None
        and address not in version.aws_providers.configurations
    }


class Move(Model):
    """A provider configuration that would look for its objects in another place."""

    address: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.address} would move from {self.before} to {self.after}"


def moves(applied: Snapshot, planned: Snapshot) -> list[Move]:
    """Both records must have their `locations`."""
    before, after = dict(applied.locations or {}), dict(planned.locations or {})
    if applied.version == planned.version:
        # A profile that an expression names follows the default provider while it has no setting.
        for one, other in ((before, after), (after, before)):
            unset = [each for each in other if each.startswith(PROFILE_PREFIX) and each not in one]
            if DEFAULT_PROVIDER in one:
                one |= dict.fromkeys(unset, one[DEFAULT_PROVIDER])
    found = [_move(address, old, after[address]) for address, old in before.items() if address in after]
    # An upgrade that drops one alias and adds another may have renamed it, and kept its objects.
    kept = [location for address, location in after.items() if address not in planned.retired_providers]
    added = [each for each in after if each.startswith(ALIAS_PREFIX) and each not in before]
    for address in planned.retired_providers:
        if added and address in before and all(_move(address, before[address], each) for each in kept):
            found.append(_move(added[0], before[address], after[added[0]]))
    return [move for move in found if move]


def _move(address: str, old: Location, new: Location) -> Move | None:
    if old.account and new.account and old.account != new.account:
        return Move(address=address, before=f"the account {old.account}", after=f"the account {new.account}")
    regions = (old.known_region, new.known_region)
    before, after = regions if all(regions) else (old.region, new.region)
    return Move(address=address, before=before, after=after) if before and after and before != after else None
