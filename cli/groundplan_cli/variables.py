"""Variables from flags, files, the environment and prompts."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from groundplan.adapters.files.text import read_text
from groundplan.client import Client, GroundplanError
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults, Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import check_value
from groundplan.domain.templates.variables import RuledVariable
from groundplan_cli import output
from groundplan_cli.arguments import pairs

Version = Annotated[str | None, typer.Option(metavar="LABEL", help="The template's version.")]
Var = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="A variable. Write a list or a map in HCL or JSON."),
]
VarFile = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Variables in a .tfvars, JSON or YAML file.")
]
Secret = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Ask for a secret, unseen.")]
SecretFile = Annotated[
    list[str] | None, typer.Option(metavar="NAME=FILE", help="A secret from a file; - is standard input.")
]
SecretEnv = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VARIABLE", help="A secret from an environment variable.")
]


@dataclass(frozen=True)
class Variables:
    """Flags win over files, and a later one over an earlier one."""

    flags: list[str] | None
    files: list[Path] | None
    prompts: list[str] | None
    secret_files: list[str] | None
    secret_env: list[str] | None

    def __bool__(self) -> bool:
        return bool(self.flags or self.files or self.prompts or self.secret_files or self.secret_env)

    def read(self, client: Client, template: str, version: str | None) -> dict[str, Json]:
        return self.read_for(_declared(client, template, version)) if self else {}

    def read_for(self, declared: Mapping[str, RuledVariable]) -> dict[str, Json]:
        from groundplan.adapters.files.variables import parse_var, read_var_file

        values: dict[str, Json] = {}
        for path in self.files or []:
            values |= (read := read_var_file(path))
            if not read:
                output.note(("Warning: ", "yellow"), f"{path} holds no variable.")
        flags = dict(pairs("--var", self.flags))
        secrets = read_secrets(self.prompts, self.secret_files, self.secret_env)
        faults = Faults()
        for name, text in (flags | secrets).items():
            variable = declared.get(name)
            if name in secrets and variable and not variable.secret:
                faults.add(f"variables.{name}", "Is not sensitive, so its value would be shown. Use --var.")
            try:
                values[name] = parse_var(text, variable)
            except Invalid as error:
                cause = f"Is not a {variable.type}." if variable and variable.secret else error.detail
                faults.add(f"variables.{name}", cause)
        if faults.errors:
            _add_other_faults(faults, values, declared)
        faults.raise_any()
        return values


def _add_other_faults(
    faults: Faults, values: Mapping[str, Json], declared: Mapping[str, RuledVariable]
) -> None:
    """What the server would have found, so that one attempt still names every mistake."""
    for name, value in values.items():
        if name not in declared:
            faults.add(f"variables.{name}", f"There is no such variable.{faults.hint(name, declared)}")
            continue
        for path, message in check_value(declared[name], value):
            faults.add(f"variables.{name}{path}", message)


def read_secrets(prompts: list[str] | None, files: list[str] | None, env: list[str] | None) -> dict[str, str]:
    """What `--secret`, `--secret-file` and `--secret-env` name. No secret is ever an argument."""
    found = {name: _from_file(path) for name, path in pairs("--secret-file", files, "NAME=FILE")}
    for name, variable in pairs("--secret-env", env, "NAME=VARIABLE"):
        if not os.environ.get(variable):
            raise Invalid(f"The environment variable given for {name} is not set. Give its name, without $.")
        found[name] = os.environ[variable]
    for name in prompts or []:
        if "=" in name:
            raise Invalid("--secret takes only a name, so that the value stays out of your shell's history.")
        if not output.interactive():
            raise Invalid(f"There is no terminal to ask for {name} on. Use --secret-file or --secret-env.")
        found[name] = output.ask(name, secret=True)
    if empty := [name for name, text in found.items() if not text]:
        raise Invalid(f"The secret for {empty[0]} is empty.")
    return found


def _from_file(path: str) -> str:
    """The line break that an editor adds to one line is dropped. A key of several lines stays as it is."""
    text = read_text(Path(path), limits.VARIABLES_BYTES)
    line = text.rstrip("\r\n")
    return text if "\n" in line else line


def _declared(client: Client, template: str, version: str | None) -> Mapping[str, RuledVariable]:
    """Empty if there is no such version. The server then says so better than a guess here could."""
    try:
        if version is None:
            version = client.templates.get(template).effective_default_version
        return client.versions.get(template, version).variables if version else {}
    except GroundplanError as error:
        if error.status != 404:
            raise
        return {}
