"""Integrations. docs/integrations.md lists what each kind takes in `config` and `secrets`."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.integrations.integration import Check, IntegrationKind
from groundplan.wire.common import Comment, Slug

Scope = Annotated[str, Field(min_length=1, max_length=limits.PATH)]
ConfigFields = Annotated[dict[str, Json], Field(max_length=50)]
SecretFields = Annotated[dict[str, Annotated[str, Field(max_length=100_000)]], Field(max_length=50)]
FieldNames = Annotated[list[Annotated[str, Field(max_length=128)]], Field(max_length=100)]


class NewIntegration(Body):
    name: Slug
    kind: IntegrationKind
    description: Comment = ""
    scope: Scope = Field(
        default=ORGANIZATION,
        description="`organization`, a resource's id or path for it and its descendants, or `template:NAME`.",
    )
    default: bool = Field(default=False, description="Given to a new resource in its scope that has none.")
    config: ConfigFields = {}
    secrets: SecretFields = Field(default={}, repr=False)


class IntegrationChange(Body):
    """`config` and `secrets` merge by name, and `unset` removes names from either."""

    description: Comment | None = None
    scope: Scope | None = None
    default: bool | None = None
    config: ConfigFields = {}
    secrets: SecretFields = Field(default={}, repr=False)
    unset: FieldNames = []


class IntegrationView(Model):
    """From `config` on, fields are null for anyone but an admin of the organization."""

    id: str = Field(description="The same as the name.")
    name: str
    kind: IntegrationKind
    description: str
    scope: str
    default: bool
    simulated: bool = Field(description="It reaches the local platform's simulated AWS.")
    revision: int
    creator: str
    created_at: datetime
    updated_at: datetime
    config: dict[str, Json] | None = None
    secrets: dict[str, None] | None = Field(default=None, description="The names. Values are never shown.")
    external_id: str | None = None
    trust_policy: dict[str, Json] | None = Field(default=None, description="For an AWS integration's roles.")
    check: Check | None = Field(default=None, description="The last check since the last change.")


class RoleTemplate(Model):
    account: str = Field(description="The account to deploy it in.")
    template: dict[str, Json] = Field(description="A CloudFormation template.")
