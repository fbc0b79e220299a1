"""Templates, versions and uploads."""

from datetime import datetime
from typing import Annotated, ClassVar

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.templates.aws_providers import AwsProviders
from groundplan.domain.templates.module_schema import Output
from groundplan.domain.templates.template import (
    EngineSpec,
    Lifecycle,
    RuledVariable,
    SourceSpec,
    TemplateReference,
    VersionKind,
    VersionStatus,
)
from groundplan.wire.common import Label, Markdown, Slug

TaggedType = Annotated[str, Field(pattern=r"^(aws|azurerm)_[a-z0-9_]+$", max_length=100)]


class NewTemplate(Body):
    name: Slug
    description: Markdown = ""
    parents: list[Slug] = Field(default=[], max_length=limits.PARENTS)
    abstract: bool = False
    labels: list[Label] = Field(default=[], max_length=limits.LABELS)


class TemplateChange(Body):
    description: Markdown | None = None
    labels: list[Label] | None = Field(default=None, max_length=limits.LABELS)
    parents: list[Slug] | None = Field(
        default=None, max_length=limits.PARENTS, description="Only while the template has no resource."
    )
    default_version: str | None = Field(
        default=None, max_length=64, description="Null goes back to the highest semantic version."
    )


class TemplateView(Model):
    UNTAGGED: ClassVar[set[str]] = {"effective_default_version"}

    name: str
    description: str
    parents: list[str]
    abstract: bool
    labels: list[str]
    default_version: str | None = Field(default=None, description="The one that its publishers have named.")
    creator: str
    created_at: datetime
    effective_default_version: str | None = Field(
        default=None, description="What a new resource gets unless it names a version. Not filled in lists."
    )


class VariableRules(Body):
    required: bool | None = None
    default: Json = None
    frozen: bool = False
    unique: bool = False
    sensitive: bool = False
    options: list[Json] | None = Field(default=None, min_length=1, max_length=1000)
    reference: TemplateReference | None = None


class NewVersion(Body):
    version: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]*$", max_length=64)
    source: SourceSpec
    kind: VersionKind = "module"
    variables: dict[str, VariableRules] = {}
    integrations: list[Slug] = Field(
        default=[], max_length=limits.INTEGRATIONS, description="Git and registry credentials for its code."
    )
    engine: EngineSpec = Field(default_factory=EngineSpec)
    untagged_types: list[TaggedType] = Field(
        default=[],
        max_length=100,
        description="AWS or Azure types, such as `aws_s3_object`, that get none of a resource's tags.",
    )
    lifecycle: Lifecycle = Field(
        default="active",
        description="Only `active` can be the default. A `trial` serves dry runs only, and lasts a day.",
    )


class VersionChange(Body):
    lifecycle: Lifecycle | None = None
    variables: dict[str, VariableRules] | None = Field(
        default=None,
        description="Replaces the rules of the variables named, while no resource uses the version.",
    )


class VersionSummary(Model):
    template: str
    version: str
    kind: VersionKind
    generator: bool = Field(
        default=False,
        description="A module that creates nothing, and whose output `spec` is what runs apply.",
    )
    status: VersionStatus
    lifecycle: Lifecycle
    error: str | None
    commit: str | None
    source: SourceSpec
    engine: EngineSpec
    integrations: list[str]
    providers: list[str]
    provider_versions: dict[str, str] = Field(default={}, description="By source, such as `hashicorp/aws`.")
    expires_at: datetime | None = Field(default=None, description="When a trial is deleted.")
    aws_providers: AwsProviders | None = Field(
        default=None,
        description="What a resource's `providers` can name. Null if the import did not record it.",
    )
    untagged_types: list[str] = []
    warnings: list[str] = Field(
        default=[], description="What in the source will not work here as it is written."
    )
    creator: str
    created_at: datetime


class VersionView(VersionSummary):
    UNTAGGED: ClassVar[set[str]] = {"readme"}

    readme: str | None = Field(default=None, description="Markdown, as its author wrote it.")
    variables: dict[str, RuledVariable]
    outputs: dict[str, Output]


class Upload(Model):
    id: str
    url: str = Field(description="PUT a .tar.gz here within 15 minutes.")
