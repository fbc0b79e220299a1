"""Names what in a module relies on its author's machine, or is replaced, when Groundplan runs it.

These are warnings: the code may be behind a `count = 0`, or a variable may give it another value.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from groundplan.adapters.files.modules.blocks import Block, read_blocks
from groundplan_runner.tofu.plan_time_values import expiring_credentials
from groundplan_runner.tofu.provider_profiles import profile_settings

_PERSONAL = r'(?:~/|/home/|/Users/|[A-Za-z]:[\\/])[^"\n]*'
_PERSONAL_PATH = re.compile(rf'"({_PERSONAL})"')
_READ_PATH = re.compile(rf'\b(?:template)?file(?!exists|set)\w*\(\s*(?:pathexpand\(\s*)?"({_PERSONAL})"')
_PROFILE_OPTION = re.compile(r"--profile\b|\bAWS_PROFILE\b")
# A program's name, alone or first in a list. One with a slash may be a script of the module.
_PROGRAM = re.compile(r'\[?\s*"([\w.+-]+)"')
# A shell script is not parsed, so only well-known tools are looked for, where a command can begin.
_TOOL = re.compile(
    r'(?:^"|^|[;&|(]|\\n)\s*(ansible|ansible-playbook|aws|az|curl|docker|gcloud|git|go|gsutil|helm|jq|kubectl'
    r"|kustomize|make|mysql|node|npm|packer|pip3?|powershell|psql|pwsh|python3?|terraform|yarn|yq|zip)\s",
    re.M,
)
# The argument that names a program, by the type of data source or the kind of nested block.
_PROGRAM_ARGUMENTS = {
    "external": "program",
    "local_command": "command",
    "exec": "command",
    "local-exec": "interpreter",
}
_MACHINE_LOGINS = ("use_cli", "use_msi", "use_aks_workload_identity")


def portability_warnings(tree: Path, root: Path, folders: Iterable[Path]) -> list[str]:
    """Of the root module and those that it calls. Each begins with its file."""
    warnings = []
    for folder in sorted(folders):
        blocks = list(read_blocks(folder))
        replaced = list(profile_settings(blocks))
        found = [(block, _profile_warning(block, names)) for block, names in replaced]
        for block in blocks:
            ignored = next((names for other, names in replaced if other is block), [])
            found += [(block, text) for text in _block_warnings(block, ignored)]
            if folder == root and block.kind == "terraform":
                found += [(block, text) for text in _replaced_backend(block)]
        warnings += [f"{block.file.relative_to(tree)}: {text}" for block, text in found]
    return list(dict.fromkeys(warnings))


def _name(block: Block) -> str:
    if block.kind == "resource":
        return ".".join(block.labels)
    alias = block.constant("alias") if block.kind == "provider" else None
    return ".".join([block.kind, *block.labels, *([str(alias)] if alias else [])])


def _profile_warning(block: Block, names: list[str]) -> str:
    return (
        f"{_name(block)} sets {' and '.join(f'`{name}`' for name in names)}, which runs ignore. It acts in "
        "the account of the resource's AWS integration, unless the resource's `providers` name another."
    )


def _replaced_backend(settings: Block) -> Iterator[str]:
    for block in settings.blocks:
        if block.kind in ("backend", "cloud"):
            yield (
                f"Runs ignore the `{block.kind}` block, and keep state in the resource's storage. "
                "To go on with an existing state, adopt it."
            )


def _block_warnings(top: Block, ignored: list[str]) -> Iterator[str]:
    name = _name(top)
    if top.kind == "data" and (warning := expiring_credentials(name, top.labels[0])):
        yield warning
    if top.kind == "data" and top.labels[0] == "terraform_remote_state":
        yield from (f"{name} {text}" for text in _remote_state(top))
    if top.kind == "provider":
        for login in (login for login in _MACHINE_LOGINS if top.constant(login) is True):
            yield f"{name} sets `{login}`, and a runner has no such login. Use an integration."
    for block in top.with_nested():
        for path in _personal_paths(top, block, ignored):
            yield f"{name} uses {path}, which a runner does not have. Use an integration or a variable."
        for program in _programs(block):
            if shutil.which(program) is None:
                yield f"{name} runs `{program}`, which is not installed on the runner."
        if _runs_something(block) and any(map(_PROFILE_OPTION.search, block.arguments.values())):
            yield f"{name} gives a command an AWS profile. Each resource must map it in `providers`."


def _remote_state(block: Block) -> Iterator[str]:
    if block.constant("backend") == "local":
        yield "reads a local state file, and none is imported. Use a reference to that resource's output."
    elif re.search(r'\bprofile"?\s*[=:]', block.arguments.get("config", "")):
        yield "names an AWS `profile`. Each resource must map it to an integration in `providers`."


def _personal_paths(top: Block, block: Block, ignored: list[str]) -> Iterator[str]:
    """Elsewhere than in these places, such a path may be on a server, or be a file that the module writes."""
    is_read = top.kind == "provider" or (top.kind == "data" and top.labels[0].startswith("local_"))
    for argument, expression in block.arguments.items():
        if argument in ignored or argument == "description":
            continue
        is_default = top.kind == "variable" and expression.startswith('"~/.')
        yield from (_PERSONAL_PATH if is_read or is_default else _READ_PATH).findall(expression)


def _type_of(block: Block) -> str:
    return block.labels[0] if block.kind in ("data", "provisioner") and block.labels else block.kind


def _runs_something(block: Block) -> bool:
    return _type_of(block) in _PROGRAM_ARGUMENTS


def _programs(block: Block) -> Iterator[str]:
    if not _runs_something(block):
        return
    if named := _PROGRAM.match(block.arguments.get(_PROGRAM_ARGUMENTS[_type_of(block)], "")):
        yield named[1]
    if _type_of(block) == "local-exec":
        yield from _TOOL.findall(block.arguments.get("command", ""))
