"""The flags for how OpenTofu is run for a resource."""

from typing import Annotated

import typer

from groundplan.client.models import RunOptions
from groundplan.domain.base.errors import Invalid, did_you_mean
from groundplan.domain.resources.settings import LogLevel
from groundplan_cli.arguments import given

Parallelism = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=256, help="Operations at a time. OpenTofu's default is 10."),
]
Level = Annotated[
    LogLevel | None, typer.Option(help="Keep a debug log of its runs. For admins of the organization.")
]
Unset = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Drop parallelism or log_level.")]


def changed(
    now: RunOptions, parallelism: int | None, log_level: LogLevel | None, unset: list[str] | None = None
) -> RunOptions | None:
    """None if no flag was given."""
    dropped = [name.replace("-", "_") for name in unset or []]
    for name in dropped:
        if name not in RunOptions.model_fields:
            raise Invalid(f'There is no run option "{name}".{did_you_mean(name, RunOptions.model_fields)}')
    changes = dict.fromkeys(dropped) | given(parallelism=parallelism, log_level=log_level)
    return RunOptions(**(dict(now) | changes)) if changes else None


def in_words(options: RunOptions) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in options if value is not None)
