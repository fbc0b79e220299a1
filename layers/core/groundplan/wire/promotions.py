"""Carrying versions and values from one subtree to another."""

from typing import Annotated

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Json, Model


class Promotion(Body):
    source: str = Field(max_length=limits.PATH, description="The id or path of the subtree to carry from.")
    target: str = Field(max_length=limits.PATH)
    versions: bool = Field(default=True, description="Carry each resource's version.")
    variables: list[Annotated[str, Field(max_length=limits.PATH)]] = Field(
        default=[],
        max_length=1000,
        description="The values to carry: `NAME` for every resource, or `RESOURCE.NAME` for one, by its name "
        "or id in the target.",
    )


class PairedResource(Model):
    id: str
    name: str
    path: str
    version: str | None = Field(
        description="Of a source, the one that is in force. Of a target, its draft's."
    )


class PairedValue(Model):
    """A variable to which the two sides give different values of their own."""

    name: str
    source: Json
    target: Json
    obstacle: str | None = Field(default=None, description="Why it cannot be carried.")


class Pair(Model):
    template: str
    source: PairedResource | None
    target: PairedResource | None
    values: list[PairedValue] = []


class SideBySide(Model):
    pairs: list[Pair] = Field(description="Parents come first. A resource with no counterpart stands alone.")
