"""Storages. docs/storage.md lists what each kind takes in `config`."""

from datetime import datetime

from pydantic import Field

from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.storages import StorageKind
from groundplan.wire.common import Comment, Slug
from groundplan.wire.integrations import ConfigFields, FieldNames, Scope


class NewStorage(Body):
    name: Slug
    kind: StorageKind
    integration: Slug
    config: ConfigFields
    description: Comment = ""
    scope: Scope = Field(
        default=ORGANIZATION,
        description="`organization`, or a resource's id or path for it and its descendants.",
    )


class StorageChange(Body):
    """`config` merges by name, and `unset` removes names from it."""

    description: Comment | None = None
    scope: Scope | None = None
    integration: Slug | None = None
    config: ConfigFields = {}
    unset: FieldNames = []


class StorageView(Model):
    id: str = Field(description="The same as the name.")
    name: str
    kind: StorageKind
    description: str
    scope: str
    integration: str | None = Field(description="Null for the stack's own bucket.")
    config: dict[str, Json] | None = Field(description="Null for anyone but an admin of the organization.")
    revision: int
    creator: str
    created_at: datetime
    updated_at: datetime
