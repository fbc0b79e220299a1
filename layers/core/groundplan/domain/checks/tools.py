"""A check's tool: a conda-forge package at one version."""

import re
from typing import NamedTuple, Self

from groundplan.domain.base.errors import Invalid

# Both parts go into a folder's name and into a query of the channel, so neither may hold an operator.
_PINNED = re.compile(r"([a-z0-9_][a-z0-9_.-]{0,63})=([0-9][0-9a-z]{0,15}(?:[._][0-9a-z]{1,16}){0,7})")


class Tool(NamedTuple):
    package: str
    version: str

    @classmethod
    def parse(cls, text: str, field: str = "tools") -> Self:
        pinned = _PINNED.fullmatch(text)
        if not pinned:
            raise Invalid.field(
                field,
                f"{text[:100]!r} is not a pinned tool. Give the name of a conda-forge package in lower case, "
                "one = and an exact version, as in tflint=0.62.1.",
            )
        return cls(pinned[1], pinned[2])

    def __str__(self) -> str:
        return f"{self.package}={self.version}"
