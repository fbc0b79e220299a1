"""Resources, their drafts and their revisions."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.costs.cost import MonthlyCost
from groundplan.domain.events.event import FieldChange
from groundplan.domain.graph.objects import Orphan
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.revision import RevisionCause
from groundplan.domain.resources.settings import (
    DependencyConfig,
    DependencyTag,
    Origin,
    ProviderSetting,
    Reference,
    RunOptions,
    SecretReference,
)
from groundplan.domain.resources.states import State, Status


class SettingsChange(Body):
    """A field that is left out, or null, stays as it is."""

    version: str | None = None
    labels: list[str] | None = None
    variables: dict[str, Json] | None = Field(default=None, description="Merges by name.")
    sensitive_variables: list[str] | None = Field(
        default=None, description="Those to keep secret from now on, even if the version does not mark them."
    )
    references: dict[str, Reference] | None = None
    secret_references: dict[str, SecretReference] | None = Field(
        default=None, description="Replaces all of them. An `aws` integration must allow each ARN."
    )
    run_options: RunOptions | None = Field(default=None, description="Replaces all of them.")
    dependency_tags: list[DependencyTag] | None = None
    dependency_configs: list[DependencyConfig] | None = None
    integrations: list[str] | None = None
    providers: dict[str, ProviderSetting] | None = Field(
        default=None, description="By `aws`, `aws.ALIAS` or `profile.NAME`. Replaces all entries."
    )
    workspace: str | None = None


class NewResource(SettingsChange):
    """Without a `version` it takes the default one, and without `integrations` its parents'."""

    name: str
    template: str
    description: str = ""
    parents: list[str] = Field(default=[], description="Ids or paths.")
    storage: str | None = None
    storage_path: str | None = None
    protected: bool = False
    expires_at: AwareDatetime | None = None


class ResourceChange(SettingsChange):
    name: str | None = None
    description: str | None = None
    unset: list[str] = Field(
        default=[], description="Variables whose own value or reference of either kind is removed."
    )
    relocate: bool = Field(
        default=False,
        description="Stages a change of region or account although objects exist, for a recreate.",
    )
    protected: bool | None = Field(default=None, description="Takes effect at once. Needs `admin`.")
    expires_at: AwareDatetime | None = Field(
        default=None, description="Takes effect at once; an explicit null removes it. Needs `admin`."
    )
    template: str | None = Field(default=None, description="Never changes.")
    parents: list[str] | None = Field(default=None, description="Only a move changes them.")
    storage: str | None = Field(default=None, description="Never changes.")
    storage_path: str | None = Field(default=None, description="Never changes.")


class SettingsView(Model):
    version: str | None
    labels: list[str]
    variables: dict[str, Json] = Field(
        description="The resource's own values. A sensitive one reads as null."
    )
    references: dict[str, Reference]
    severed_references: list[str] = Field(
        default=[], description="Those that the owner of their source has severed, and that give no value."
    )
    secret_references: dict[str, SecretReference] = {}
    run_options: RunOptions = Field(default_factory=RunOptions)
    dependency_tags: list[DependencyTag]
    dependency_configs: list[DependencyConfig]
    integrations: list[str]
    providers: dict[str, ProviderSetting] = {}
    workspace: str | None


class StagedView(SettingsView):
    editors: list[str]


class OutputView(Model):
    value: Json
    sensitive: bool
    omitted: bool = Field(default=False, description="The value was left out to keep the reply small.")


class InputView(OutputView):
    source: Origin
    locked: bool = Field(
        default=False,
        exclude_if=lambda value: not value,
        description="By the version, or by its source. Absent if false.",
    )
    hidden: bool = Field(
        default=False, exclude_if=lambda value: not value, description="By the version. Absent if false."
    )


class InstanceView(Model):
    name: str = Field(description="The blueprint's.")
    version: str
    instance: str
    variables: dict[str, Json] = Field(description="Those that were given. A sensitive one reads as null.")


class ResourceView(SettingsView):
    id: str
    name: str
    path: str = Field(
        default="", description="Such as `/retail/prod/orders`, by the first parent at each level."
    )
    description: str
    template: str
    abstract: bool
    parents: list[str]
    missing_parents: list[str] = Field(
        default=[], description="Parent templates that its template has gained, until it is moved."
    )
    moving: bool = Field(default=False, description="It was moved, and its descendants are still following.")
    children: list[str]
    child_count: int
    storage: str | None
    storage_path: str | None
    adopted: bool
    blueprint: InstanceView | None = Field(default=None, description="Of the root of a blueprint's instance.")
    part_of: str | None = Field(default=None, description="The root of the instance that describes it.")
    revision: int
    creator: str
    created_at: datetime
    updated_at: datetime
    state: State
    status: Status
    run: str | None = Field(description="The run that has not ended yet.")
    last_run: str | None
    failed_run: str | None = Field(
        default=None, description="The run that gave it the status `error` or `rejected`."
    )
    approval_required: bool = Field(
        default=True, description="If false, its plans are applied at once, unless a policy stops them."
    )
    allowed_actions: list[str]
    missing: list[str]
    warnings: list[str] = Field(description="What would stop the next run, or deserves a look before it.")
    inputs: dict[str, InputView]
    tags: dict[str, InputView]
    outputs: dict[str, OutputView]
    draft: StagedView | None
    stale: bool
    stale_reasons: list[Difference] = Field(
        default=[], description="The first 100 changes that it has not applied."
    )
    cost: MonthlyCost | None = Field(default=None, description="The estimate of its last successful apply.")
    drifted: bool
    protected: bool
    expires_at: datetime | None
    orphans: list[Orphan] = Field(description="The first 100 objects that an apply made outside its state.")


class Comparison(Model):
    current: SettingsView
    proposed: SettingsView
    changes: dict[str, FieldChange]


class DraftView(Comparison):
    editors: list[str]


class RevisionView(SettingsView):
    revision: int
    cause: RevisionCause
    name: str
    description: str
    author: str
    created_at: datetime


class Revealed(Model):
    value: Json


# With a minus, in descending order.
ResourceSort = Literal[
    "created",
    "-created",
    "name",
    "-name",
    "path",
    "-path",
    "template",
    "-template",
    "status",
    "-status",
    "updated",
    "-updated",
]


class ResourceFilter(Model):
    template: str | None = None
    version: str | None = None
    state: State | None = None
    status: Status | None = None
    stale: bool | None = None
    drifted: bool | None = None
    label: str | None = None
    parent: str | None = None
    ancestor: str | None = None
    missing_parents: bool | None = None
    references: str | None = None
    q: str | None = None
    path: str | None = None
    search: str | None = None
    tag: str | None = None
    provider: str | None = None
    object_type: str | None = None
    draft_by: str | None = None
    sort: ResourceSort | None = None
