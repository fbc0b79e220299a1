"""The options that set a resource's `providers`, and how those are shown."""

from collections.abc import Mapping
from typing import Annotated

import typer

from groundplan.client.models import ProviderSetting
from groundplan.domain.base.errors import Invalid, did_you_mean
from groundplan_cli.arguments import pairs

Integrations = Annotated[
    list[str] | None,
    typer.Option(
        "--provider-integration",
        metavar="PROVIDER=NAME",
        help="The integration of an alias or a profile, such as aws.peer=network or profile.dns=dns.",
    ),
]
Regions = Annotated[
    list[str] | None,
    typer.Option(
        "--provider-region", metavar="PROVIDER=REGION", help="A provider's region, such as aws=eu-west-1."
    ),
]
Unset = Annotated[
    list[str] | None,
    typer.Option("--unset-provider", metavar="PROVIDER", help="Drop a provider's integration and region."),
]
Relocate = Annotated[
    bool,
    typer.Option(
        "--relocate", help="Stage another region or account although objects exist, for a recreate."
    ),
]


def changed(
    now: Mapping[str, ProviderSetting], integrations: Integrations, regions: Regions, unset: Unset = None
) -> dict[str, ProviderSetting] | None:
    """All entries after the change, or None if no option asks for one."""
    if not (integrations or regions or unset):
        return None
    for address in unset or []:
        if address not in now:
            raise Invalid(
                f'The resource sets nothing for the provider "{address}".{did_you_mean(address, now)}'
            )
    after = {address: each.model_copy() for address, each in now.items() if address not in (unset or [])}
    for address, name in pairs("--provider-integration", integrations, "PROVIDER=NAME"):
        after.setdefault(address, ProviderSetting()).integration = name or None
    for address, region in pairs("--provider-region", regions, "PROVIDER=REGION"):
        after.setdefault(address, ProviderSetting()).region = region or None
    return after


def facts(providers: Mapping[str, ProviderSetting]) -> list[tuple[str, str]]:
    return [
        (f"provider {address}", ", ".join(filter(None, [each.integration, each.region])))
        for address, each in providers.items()
    ]
