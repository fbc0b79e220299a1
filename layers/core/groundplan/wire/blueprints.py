"""Blueprints and their instances."""

from datetime import datetime

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.templates.variables import RuledVariable
from groundplan.wire.common import Slug


class NewBlueprint(Body):
    name: Slug
    version: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]*$", max_length=64)
    definition: str = Field(max_length=limits.BLUEPRINT_CHARACTERS, description="YAML.")


class BlueprintPart(Model):
    """An entry as it is written, before any substitution."""

    name: str
    template: str
    version: str | None = None
    parents: list[str] = []
    sources: list[str] = Field(default=[], description="The resources that it refers to.")
    when: str | None = None


class BlueprintSummary(Model):
    name: str
    description: str
    default_version: str
    versions: list[str] = Field(description="Newest first.")


class BlueprintView(BlueprintSummary):
    version: str
    definition: str
    variables: dict[str, RuledVariable]
    parts: list[BlueprintPart]
    parent_templates: list[str] = Field(description="An instance needs one parent of each.")
    creator: str
    created_at: datetime


class BlueprintOrder(Body):
    """Makes an instance, or brings one that exists to this version and these values."""

    name: str = Field(max_length=128)
    version: str | None = Field(
        default=None, max_length=128, description="If unset, the instance's own, or else the default one."
    )
    instance: str = Field(min_length=1, max_length=limits.NAME, description="What `${name}` stands for.")
    parents: list[str] | None = Field(
        default=None, max_length=limits.PARENTS, description="Of the root: ids or paths."
    )
    variables: dict[str, Json] | None = Field(
        default=None,
        description="They replace all that the instance was given, except for secrets that are left out. "
        "If unset, the instance keeps its own.",
    )


class InstanceSummary(Model):
    resource: str = Field(description="The id of its root.")
    path: str
    instance: str
    version: str
