"""Templates, versions and uploads."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.errors import FieldError
from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.templates.aws_providers import AwsProviders
from groundplan.domain.templates.module_schema import Output
from groundplan.domain.templates.template import (
    EngineSpec,
    Lifecycle,
    Names,
    SourceSpec,
    VersionKind,
    VersionStatus,
)
from groundplan.domain.templates.variables import CommonRules, RuledVariable
from groundplan.domain.templates.watch import WatchSpec
from groundplan.wire.common import Label, Markdown, Slug

TaggedType = Annotated[str, Field(pattern=r"^(aws|azurerm)_[a-z0-9_]+$", max_length=100)]


class NewTemplate(Body):
    name: Slug
    description: Markdown = ""
    parents: list[Slug] = Field(default=[], max_length=limits.PARENTS)
    abstract: bool = False
    names: Names = Field(default="per_version", description="Where its resources' names must be unique.")
    labels: list[Label] = Field(default=[], max_length=limits.LABELS)
    watch: WatchSpec | None = None


class TemplateChange(Body):
    names: Names | None = Field(default=None, description="Existing resources keep their names.")
    description: Markdown | None = None
    labels: list[Label] | None = Field(default=None, max_length=limits.LABELS)
    parents: list[Slug] | None = Field(
        default=None,
        max_length=limits.PARENTS,
        description="A parent can be removed only while the template has no resource.",
    )
    default_version: str | None = Field(
        default=None, max_length=64, description="Null goes back to the highest semantic version."
    )
    watch: WatchSpec | None = Field(
        default=None, description="Publishes each new tag that matches, with your rights. Null ends it."
    )


class WatchStatus(Model):
    publisher: str = Field(description="Who last saved the watch. It acts with their rights.")
    checked_at: datetime | None
    next_check_at: datetime
    checking: bool = Field(description="A job has been asked to list the tags.")
    error: str | None = Field(description="Why the last check failed.")
    matching_tags: int = Field(description="How many it has seen so far.")
    importing: list[str] = Field(description="The tag that is being imported, and those that wait.")
    failed: dict[str, str] = Field(description="The error of each tag that could not be published.")
    moved: list[str] = Field(description="Tags that now name another commit. Their versions do not change.")


class TemplateView(Model):
    UNTAGGED: ClassVar[set[str]] = {"effective_default_version", "watch_status"}

    name: str
    description: str
    parents: list[str]
    names: Names = "per_version"
    abstract: bool
    labels: list[str]
    default_version: str | None = Field(default=None, description="The one that its publishers have named.")
    watch: WatchSpec | None = None
    watch_status: WatchStatus | None = Field(default=None, description="Not filled in lists.")
    creator: str
    created_at: datetime
    effective_default_version: str | None = Field(
        default=None, description="What a new resource gets unless it names a version. Not filled in lists."
    )


class VariableRules(CommonRules, Body):
    required: bool | None = None
    default: Json = None
    sensitive: bool = False
    options: list[Json] | None = Field(default=None, min_length=1, max_length=1000)
    description: str | None = Field(default=None, max_length=2000, description="In place of the module's.")


Exposed = Annotated[
    list[Annotated[str, Field(max_length=500)]] | None,
    Field(max_length=2000, description="Hides every other variable. The form has them in this order."),
]


class NewVersion(Body):
    version: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]*$", max_length=64)
    source: SourceSpec
    kind: VersionKind = "module"
    variables: dict[str, VariableRules] = Field(
        default={}, description="If this is left out, the default version's rules carry over. `{}` is none."
    )
    expose: Exposed = None
    rules_from: str | None = Field(
        default=None, max_length=64, description="Carries over this version's rules, not the default's."
    )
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
    variables: dict[str, VariableRules] | None = None
    expose: Exposed = Field(
        default=None, description="Hides every other variable. An explicit null undoes it."
    )
    replace: Literal["rules", "variables", "all"] = Field(
        default="variables",
        description="What the change replaces: only the `rules` that it gives, all rules of the `variables` "
        "that it names, or `all` that the version has.",
    )

    @property
    def changes_rules(self) -> bool:
        return bool(self.variables) or "expose" in self.model_fields_set or self.replace == "all"


class AffectedResource(Model):
    id: str
    path: str
    breaks: list[FieldError] = Field(
        description="Until these are mended it can be checked for drift and destroyed, but not updated."
    )
    changes: list[str] = Field(description="The variables that would take another value.")
    unchecked: list[str] = Field(
        default=[],
        description="Variables with new limits whose values were not checked: secret references, and for "
        "anyone but the resource's admins, secrets.",
    )


class RulesPreview(Model):
    examined: int
    affected: list[AffectedResource]
    unnamed: int = Field(description="Affected resources that you may not read.")
    next: str | None = Field(description="The cursor from which to examine more.")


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
    variables: dict[str, RuledVariable] = Field(description="The hidden ones come last.")
    rules: dict[str, VariableRules] = Field(
        default={}, description="As the publisher gave them. A secret default reads as null."
    )
    expose: list[str] | None = None
    outputs: dict[str, Output]


class NewUpload(Body):
    purpose: Literal["version", "batch"] = Field(
        default="version", description="A version's code, or the JSON body of a batch with many entries."
    )


class Upload(Model):
    id: str
    url: str = Field(description="PUT a .tar.gz here within 15 minutes.")


class SourceDownload(Model):
    url: str = Field(description="Gives a .tar.gz, for a short while.")
