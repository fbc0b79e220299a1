"""The options of `deploy` and `up` that name the default build of OpenTofu."""

from typing import Annotated

import typer

from groundplan.domain.base.errors import Invalid
from groundplan.domain.templates.engines import build_fault
from groundplan_cli.arguments import given

OpenTofuVersion = Annotated[
    str | None, typer.Option(metavar="X.Y.Z", help="The default OpenTofu, by its version on conda-forge.")
]
OpenTofuUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="The default OpenTofu, by the address of its zip file.")
]
OpenTofuSha256 = Annotated[str | None, typer.Option(metavar="HASH", help="The SHA-256 of that file.")]


def named_build(version: str | None, url: str | None, sha256: str | None) -> dict[str, str]:
    """Empty if no option was given."""
    if fault := build_fault(version, url, sha256):
        raise Invalid(fault)
    return given(version=version, url=url, sha256=sha256)
