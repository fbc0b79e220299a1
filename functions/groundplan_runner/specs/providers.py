"""A Spec's providers, as the blocks of one module."""

import hashlib
import json
import os
from collections.abc import Iterable

from groundplan.adapters.tools import toolchain
from groundplan.domain.specs import Provider
from groundplan_runner.context import JobContext


def local_name(provider: Provider) -> str:
    if (provider.host, provider.namespace) == ("", "hashicorp"):
        return provider.name
    return "-".join("".join(one if one.isalnum() else " " for one in provider.source).split())


def alias_of(provider: Provider) -> str:
    """Resources with the same settings share a block. State names it, so this must never change."""
    settings = json.dumps([provider.source, provider.settings], sort_keys=True)
    return "spec_" + hashlib.sha256(settings.encode()).hexdigest()[:12]


def choose_versions(job: JobContext, providers: Iterable[Provider]) -> dict[str, Provider]:
    """By source. A module has one version of a provider, so of several the newest is taken."""
    chosen = {one.source: one for one in sorted(providers, key=_release) if not one.is_built_in}
    for source, provider in chosen.items():
        if is_mirrored(provider):
            toolchain.provider_mirror(provider.name)
            own = toolchain.PROVIDERS[provider.name]
            if own != provider.version:
                job.log(f"Local mode uses its own {provider.name} provider, {own}, not {provider.version}.")
            chosen[source] = provider.model_copy(update={"version": own})
    return chosen


def is_mirrored(provider: Provider) -> bool:
    local = os.environ.get("GROUNDPLAN_LOCAL") == "1" or toolchain.mirror_only()
    return local and local_name(provider) == provider.name and provider.name in toolchain.PROVIDERS


def requirements(chosen: Iterable[Provider]) -> dict[str, object]:
    wanted = {local_name(one): {"source": one.source, "version": one.version} for one in chosen}
    return {"terraform": {"required_providers": wanted}}


def _release(provider: Provider) -> list[int]:
    return [int(part) for part in provider.version.partition("-")[0].split(".")]
