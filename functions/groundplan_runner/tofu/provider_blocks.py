"""Reads a module's provider configurations, and declares those that it expects from a calling module."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from groundplan.adapters.files.modules.blocks import Block, read_blocks
from groundplan.domain.base.model import Json
from groundplan.domain.templates.aws_providers import (
    ALIAS_PREFIX,
    DEFAULT_PROVIDER,
    AwsProviders,
    ProviderConfiguration,
)
from groundplan_runner.tofu.module_files import write_override

# An override file can only change a provider block that exists, so this is an ordinary file.
ALIASES_FILE = "groundplan_providers.tf.json"
PROFILE_FILES = ("shared_config_files", "shared_credentials_files", "shared_credentials_file")

_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|(?:#|//)[^\n]*|/\*.*?\*/', re.S)
_CONFIGURATION_ALIASES = re.compile(r'configuration_aliases"?\s*[=:]\s*\[([^\]]*)\]')
# In a command, or in the `config` of a remote state. The group is empty if an expression gives the name.
_PROFILE_ELSEWHERE = re.compile(
    r'(?:--profile[ =]+|\bAWS_PROFILE"?\s*[=:]\s*)\\?["\']?([\w.@+-]+(?=[\s"\'\\;]|$))?'
)
_STATE_PROFILE = re.compile(r'\bprofile"?\s*[=:]\s*(?:"([\w.@+-]+)")?')


def provider_blocks(blocks: list[Block], provider: str) -> list[Block]:
    """The blocks of `hashicorp/PROVIDER`, which `required_providers` can give another name."""
    names = _local_names(blocks, provider)
    return [block for block in blocks if block.kind == "provider" and block.labels[0] in names]


def merged(blocks: list[Block]) -> list[Block]:
    """One block for each provider configuration, with the module's own override files laid over it."""
    found: dict[tuple[str, Json], Block] = {}
    for block in blocks:
        key = block.labels[0], str(block.constant("alias"))
        earlier = found[key].arguments if key in found else {}
        found[key] = Block(block.kind, block.labels, block.file, earlier | block.arguments)
    return list(found.values())


def address_of(block: Block) -> str:
    alias = block.constant("alias")
    return f"{ALIAS_PREFIX}{alias}" if alias else DEFAULT_PROVIDER


def sets(block: Block, argument: str) -> bool:
    return _without_comments(block.arguments.get(argument, "null")).strip() != "null"


def has_files_in_source(block: Block) -> bool:
    """Such a block brings its own AWS configuration, and works as it is written."""
    return any(_is_in_source(block, name) for name in PROFILE_FILES)


def declare_aliases(module: Path, addresses: Iterable[str] = ()) -> None:
    """Adds an empty block for each entry of `configuration_aliases`, and for each of these AWS aliases.

    Without one, tofu cannot use a child module as the root, or destroy the objects of a dropped alias.
    """
    (module / ALIASES_FILE).unlink(missing_ok=True)
    blocks = list(read_blocks(module))
    aws = _local_names(blocks, "aws")
    declared = {(each.labels[0], str(each.constant("alias"))) for each in blocks if each.kind == "provider"}
    wanted = set(_expected_aliases(blocks))
    present = {alias for name, alias in declared | wanted if name in aws}
    aliases = (each.removeprefix(ALIAS_PREFIX) for each in addresses if each.startswith(ALIAS_PREFIX))
    wanted |= {(aws[0], alias) for alias in aliases if alias not in present}
    providers: dict[str, list[Json]] = {}
    for name, alias in sorted(wanted - declared):
        providers.setdefault(name, []).append({"alias": alias})
    if providers:
        write_override(module / ALIASES_FILE, {"provider": providers})


def describe(root: Path, folders: Iterable[Path]) -> AwsProviders:
    """Call it after `declare_aliases`. `folders` are those of the root module and all that it calls."""
    blocks = list(read_blocks(root))
    configurations = {DEFAULT_PROVIDER: ProviderConfiguration()} if _uses_default(blocks) else {}
    for block in merged(provider_blocks(blocks, "aws")):
        configurations[address_of(block)] = ProviderConfiguration(
            sets_region=sets(block, "region"),
            region=_text(block, "region"),
            sets_credentials=sets(block, "access_key") or has_files_in_source(block),
            profile=_text(block, "profile"),
        )
    profiles = {name for folder in folders for name in _profiles(list(read_blocks(folder)))}
    return AwsProviders(
        configurations=dict(sorted(configurations.items())),
        profiles=sorted(name for name in profiles if name),
        computes_profile=None in profiles,
    )


def _text(block: Block, argument: str) -> str | None:
    value = block.constant(argument)
    return value if isinstance(value, str) and value else None


def _profiles(blocks: list[Block]) -> Iterator[str | None]:
    """None stands for one that is not written as a literal."""
    for block in merged(provider_blocks(blocks, "aws") + provider_blocks(blocks, "awscc")):
        if sets(block, "profile") and not has_files_in_source(block):
            yield _text(block, "profile")
    for block in (inner for top in blocks if top.kind != "variable" for inner in top.with_nested()):
        is_state = block.kind == "data" and block.labels[:1] == ["terraform_remote_state"]
        for name, expression in block.arguments.items():
            pattern = _STATE_PROFILE if is_state else _PROFILE_ELSEWHERE
            if name != "description":
                yield from (found or None for found in pattern.findall(expression))


def _uses_default(blocks: list[Block]) -> bool:
    """A called module is taken to use the default provider, unless it is handed an alias in its place."""
    for block in blocks:
        if block.kind in ("resource", "data", "ephemeral") and block.labels[0].startswith("aws_"):
            if "." not in _without_comments(block.arguments.get("provider", "")):
                return True
        elif block.kind == "module":
            handed = _without_comments(block.arguments.get("providers", ""))
            replaced = re.search(r'(?<![\w.-])aws"?\s*[=:]\s*"?[\w-]+\.', handed)
            if not replaced or re.search(r'[=:]\s*"?aws(?![\w.-])', handed):
                return True
    return False


def _requirements(blocks: list[Block]) -> Iterator[tuple[str, str]]:
    settings = (inner for block in blocks if block.kind == "terraform" for inner in block.blocks)
    for required in (block for block in settings if block.kind == "required_providers"):
        yield from ((name, _without_comments(text)) for name, text in required.arguments.items())


def _local_names(blocks: list[Block], provider: str) -> list[str]:
    """The names that the module gives it come first."""
    given = [name for name, text in _requirements(blocks) if f'hashicorp/{provider}"' in text.lower()]
    return [*given, provider]


def _expected_aliases(blocks: list[Block]) -> Iterator[tuple[str, str]]:
    for _, requirement in _requirements(blocks):
        for listed in _CONFIGURATION_ALIASES.findall(requirement):
            yield from re.findall(r"([\w-]+)\.([\w-]+)", listed)


def _without_comments(expression: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or " ", expression)


def _is_in_source(block: Block, argument: str) -> bool:
    paths = block.constant(argument)
    if paths is None:
        return "path." in block.arguments.get(argument, "")
    paths = paths if isinstance(paths, list) else [paths]
    return any(not str(path).startswith("/") and (block.file.parent / str(path)).is_file() for path in paths)
