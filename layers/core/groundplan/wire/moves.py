"""Moving a resource to other parents."""

from typing import Literal

from pydantic import Field

from groundplan.domain.base.model import Body, Model
from groundplan.domain.events.event import FieldChange
from groundplan.domain.identity.roles import Role
from groundplan.domain.resources.changes import Difference


class NewParents(Body):
    parents: list[str] = Field(
        description="Ids or paths of all its parents from now on: one of each parent template."
    )
    preview: bool = Field(default=False, description="Shows what would change, and changes nothing.")


class MovedResource(Model):
    """The moved resource, or one below it."""

    resource: str
    path: str = Field(description="Its path after the move.")
    changes: list[Difference] = Field(description="The first 20 variables and tags that get another value.")
    becomes_stale: bool
    integrations_out_of_scope: list[str] = Field(description="Until they are replaced, it cannot be updated.")
    storage_out_of_scope: str | None = Field(description="Its state stays there all the same.")
    kept_references: list[str] = Field(
        description="Variables that refer to a former ancestor. They go on as ordinary references."
    )
    problems: list[str] = Field(description="What else would stop its next run.")
    voided_run: str | None


class PolicyEffect(Model):
    policy: str | None = Field(description="Null if you may not read the resource that it is attached to.")
    change: Literal["gained", "lost"]
    auto_approve: bool


class AccessEffect(Model):
    """A role on the moved resource. Grants on it and below it stay as they are."""

    principal: str | None = None
    group: str | None = None
    before: Role | None
    after: Role | None


class MovePreview(Model):
    resource: str
    path_before: str
    path_after: str
    descendants: int = Field(description="How many were examined.")
    complete: bool = Field(description="False if there are more descendants than that.")
    affected: list[MovedResource] = Field(description="The first 100.")
    affected_count: int
    policies: list[PolicyEffect]
    approval: dict[str, FieldChange]
    access: list[AccessEffect]
    unnamed_access: int = Field(description="Further changes of role, by grants that you may not read.")
    kept_access: list[AccessEffect] = Field(
        default=[], description="Grants on the resource itself that give more than its new place would."
    )
    needs_organization_owner: list[str] = Field(
        description="Why only an owner of the organization may move it."
    )
    obstacles: list[str] = Field(description="Why your move would be refused now.")
