"""Points each AWS provider block at the integration and the region that the resource gives it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from groundplan.adapters.files.modules.blocks import Block, read_blocks
from groundplan.domain.base.model import Json
from groundplan.domain.hcl.literals import write_literal
from groundplan.domain.templates.aws_providers import PROFILE_PREFIX
from groundplan.wire.jobs import AwsProviderAccess
from groundplan_runner.aws_profiles import profile_of
from groundplan_runner.tofu.module_files import module_folders, override_path, write_override
from groundplan_runner.tofu.provider_blocks import (
    PROFILE_FILES,
    address_of,
    has_files_in_source,
    merged,
    provider_blocks,
    sets,
)


def use_integrations(module: Path, given: Mapping[str, AwsProviderAccess]) -> None:
    """Writes override files. A profile that stands for no integration is unset, which leaves the default."""
    profiles = {
        address.removeprefix(PROFILE_PREFIX): access
        for address, access in given.items()
        if address.startswith(PROFILE_PREFIX)
    }
    for folder in module_folders(module):
        blocks = list(read_blocks(folder))
        addressed = provider_blocks(blocks, "aws") if folder == module.resolve() else []
        names = {block.labels[0] for block in addressed}
        providers: dict[str, list[dict[str, Json]]] = {}
        for block in _aws_blocks(blocks):
            own = given.get(address_of(block)) if block.labels[0] in names else None
            if override := _override(block, own or AwsProviderAccess(), profiles):
                if alias := block.constant("alias"):
                    override["alias"] = alias
                providers.setdefault(block.labels[0], []).append(override)
        if providers:
            write_override(override_path(folder), {"provider": providers})


def profile_settings(blocks: list[Block]) -> Iterator[tuple[Block, list[str]]]:
    """Each AWS provider block of one module that chooses a profile, with the arguments that do so."""
    for block in provider_blocks(blocks, "aws") + provider_blocks(blocks, "awscc"):
        if names := _profile_arguments(block):
            yield block, names


def _aws_blocks(blocks: list[Block]) -> list[Block]:
    return merged(provider_blocks(blocks, "aws") + provider_blocks(blocks, "awscc"))


def _profile_arguments(block: Block) -> list[str]:
    names = [name for name in ("profile", *PROFILE_FILES) if name in block.arguments]
    return [] if has_files_in_source(block) else names


def _override(
    block: Block, own: AwsProviderAccess, profiles: Mapping[str, AwsProviderAccess]
) -> dict[str, Json]:
    override: dict[str, Json] = dict.fromkeys(_profile_arguments(block))
    region = own.region
    if own.integration:
        override["profile"] = profile_of(own.integration)
    elif "profile" in override and profiles:
        override["profile"] = _by_profile(block, {name: name for name in profiles})
        region = region or _by_profile(block, {name: access.region for name, access in profiles.items()})
    # AWS_REGION would win over the region of a profile.
    if region and not sets(block, "region"):
        override["region"] = region
    return override


def _by_profile(block: Block, values: Mapping[str, str | None]) -> str:
    """An expression for the value that goes with the block's profile, which may itself be an expression."""
    return f"${{try({write_literal(dict(values))}[({block.arguments['profile']}\n)], null)}}"
