"""Policies."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Model
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.policies import PolicyStatus
from groundplan.domain.runs.plans import PolicyResult
from groundplan.wire.common import Comment, Slug

Rego = Annotated[str, Field(min_length=1, max_length=32_000)]


class NewPolicy(Body):
    name: Slug
    rego: Rego
    scope: str = Field(
        default=ORGANIZATION,
        max_length=limits.PATH,
        description="`organization`, or a resource's id or path.",
    )
    description: Comment = ""
    auto_approve: bool = Field(
        default=False, description="Its `approve` rule lets a run through without a person."
    )


class PolicyChange(Body):
    rego: Rego | None = None
    description: Comment | None = None
    auto_approve: bool | None = None


class PolicyView(Model):
    id: str
    name: str
    scope: str
    description: str
    rego: str
    auto_approve: bool
    status: PolicyStatus
    error: str | None = Field(description="Why it is broken, or why its last edit was undone.")
    revision: int
    creator: str
    created_at: datetime


class NewPolicyTest(Body):
    """A saved `policy`, or `rego`. Without a `run` it is only checked."""

    policy: Slug | None = None
    rego: Rego | None = None
    run: str | None = Field(default=None, max_length=100)


class PolicyTestView(Model):
    id: str
    run: str | None
    status: Literal["running", "done", "error"]
    result: PolicyResult | None
    error: str | None
