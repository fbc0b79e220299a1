"""The option `--secret`, which takes a secret from anywhere but the command line."""

import os
from pathlib import Path
from typing import Annotated

import typer

from groundplan.adapters.files.text import read_text
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, TooLarge
from groundplan_cli import output

Secrets = Annotated[
    list[str] | None,
    typer.Option(
        "--secret",
        metavar="NAME[=SOURCE]",
        help="A secret from @FILE, @- (standard input) or env:VARIABLE. Without a source it is asked for.",
    ),
]


def secrets_of(options: list[str] | None) -> dict[str, str]:
    return {
        name: _secret(name, source) for name, _, source in (text.partition("=") for text in options or [])
    }


def _secret(name: str, source: str) -> str:
    if source.startswith("env:"):
        if (variable := source.removeprefix("env:")) not in os.environ:
            raise Invalid(f"--secret {name}: The environment has no variable {variable}.")
        return os.environ[variable]
    if source.startswith("@"):
        return _read(name, source[1:])
    if source:
        raise Invalid(
            f"--secret {name}: It would stay in the shell's history. Use @FILE, @- or env:VARIABLE."
        )
    if not output.interactive():
        raise Invalid(
            "There is no terminal to ask on. Write --secret NAME=@FILE, NAME=@- or NAME=env:VARIABLE."
        )
    return output.ask(name, secret=True)


def _read(name: str, path: str) -> str:
    """The line break that an editor or `echo` adds is no part of the secret."""
    try:
        return read_text(Path(path), limits.MB).removesuffix("\n").removesuffix("\r")
    except (Invalid, TooLarge) as refusal:
        raise Invalid(f"--secret {name}: {refusal.detail}") from None
