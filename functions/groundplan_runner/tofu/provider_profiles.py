"""Makes an AWS provider block that names a profile on its author's machine use the integration instead."""

from collections.abc import Iterator
from pathlib import Path

from groundplan.adapters.files.modules.blocks import Block, read_blocks
from groundplan.domain.base.model import Json
from groundplan_runner.tofu.module_files import module_folders, override_path, write_override

_PROVIDERS = ("aws", "awscc")
_FILES = ("shared_config_files", "shared_credentials_files", "shared_credentials_file")


def use_integration(module: Path) -> None:
    """Unsets those arguments in an override file, which leaves the default profile: the integration's."""
    for folder in module_folders(module):
        providers: dict[str, list[dict[str, Json]]] = {}
        for block, names in profile_settings(list(read_blocks(folder))):
            override: dict[str, Json] = dict.fromkeys(names)
            if alias := block.constant("alias"):
                override["alias"] = alias
            providers.setdefault(block.labels[0], []).append(override)
        if providers:
            write_override(override_path(folder), {"provider": providers})


def profile_settings(blocks: list[Block]) -> Iterator[tuple[Block, list[str]]]:
    """Each AWS provider block of one module that chooses a profile, with the arguments that do so.

    A block whose configuration files are part of the source works as it is written, and is not listed.
    """
    local_names = _local_names(blocks)
    for block in blocks:
        if block.kind != "provider" or block.labels[0] not in local_names:
            continue
        names = [name for name in ("profile", *_FILES) if name in block.arguments]
        if names and not any(_is_in_source(block, name) for name in _FILES):
            yield block, names


def _is_in_source(block: Block, argument: str) -> bool:
    paths = block.constant(argument)
    if paths is None:
        return "path." in block.arguments.get(argument, "")
    paths = paths if isinstance(paths, list) else [paths]
    return any(not str(path).startswith("/") and (block.file.parent / str(path)).is_file() for path in paths)


def _local_names(blocks: list[Block]) -> set[str]:
    """`required_providers` can give a provider another name."""
    names = set(_PROVIDERS)
    settings = (inner for block in blocks if block.kind == "terraform" for inner in block.blocks)
    for required in (block for block in settings if block.kind == "required_providers"):
        for name, requirement in required.arguments.items():
            if any(f'hashicorp/{provider}"' in requirement.lower() for provider in _PROVIDERS):
                names.add(name)
    return names
