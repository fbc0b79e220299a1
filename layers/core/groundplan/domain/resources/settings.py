"""A resource's settings: what a person edits, and what a run takes from them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from groundplan.domain.base import value_paths
from groundplan.domain.base.ids import digest
from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.base.value_paths import ValuePath
from groundplan.domain.base.values import Value

DEFAULT_WORKSPACE = "default"
# The folder of a task's artifacts that holds the log which `log_level` asks for.
DEBUG_LOG = "debug"
# A resource's tags are merged into the variable of this name.
TAGS_VARIABLE = "tags"


_Step = Annotated[int, Field(strict=True, ge=0, le=10**6)] | Annotated[str, Field(max_length=500)]


class Reference(Body):
    """An output of any other resource, or a part of it."""

    resource: str
    output: str
    path: list[_Step] = Field(
        default=[],
        max_length=20,
        exclude_if=lambda path: not path,
        description="Keys and indexes into the output.",
    )

    @classmethod
    def readings(cls, text: str) -> Iterator["Reference"]:
        """Of `RESOURCE.OUTPUT[0].key`. A resource's name can hold dots, so the longest name comes first."""
        for dot in reversed([at for at, character in enumerate(text[:1000]) if character == "." and at]):
            steps = value_paths.read(text[dot:])
            if steps and len(steps) <= 21:
                yield cls(resource=text[:dot], output=str(steps[0]), path=steps[1:])


class SecretReference(Body):
    """A secret of Secrets Manager or a parameter of Parameter Store, which is read for each plan."""

    arn: str
    key: str | None = Field(default=None, description="Takes one entry of a secret that is a JSON object.")

    @classmethod
    def parse(cls, text: str) -> "SecretReference":
        """From `ARN` or `ARN#KEY`, as the command line and a CSV file write it."""
        arn, mark, key = text.partition("#")
        return cls(arn=arn, key=key if mark else None)

    def __str__(self) -> str:
        return self.arn if self.key is None else f"{self.arn}#{self.key}"


LogLevel = Literal["error", "warn", "info", "debug", "trace"]


class RunOptions(Body):
    """How OpenTofu is run. They change no object."""

    parallelism: int | None = Field(
        default=None, ge=1, le=256, strict=True, description="Operations at a time. OpenTofu's default is 10."
    )
    log_level: LogLevel | None = Field(
        default=None, description="As `TF_LOG`. Only admins of the organization set it and read its output."
    )


class _PassedDown(Body):
    name: str
    inherited_by_children: bool = False
    locked: bool = Field(default=False, description="It is inherited, and nothing below can override it.")

    @model_validator(mode="after")
    def _lock_implies_inheritance(self) -> Self:
        if self.locked and "inherited_by_children" not in self.model_fields_set:
            self.inherited_by_children = True
        return self


class DependencyTag(_PassedDown):
    value: str


class DependencyConfig(_PassedDown):
    """Has a `value`, or takes it `from_output`."""

    value: Json = None
    from_output: str | None = None


class ProviderSetting(Body):
    """For one AWS provider configuration or profile. What is left out follows the resource's integration."""

    integration: str | None = Field(default=None, exclude_if=lambda value: value is None)
    region: str | None = Field(default=None, exclude_if=lambda value: value is None)


class Location(Model):
    """Where one provider configuration makes its objects."""

    integration: str
    # Access keys do not name their account. The first plan asks AWS for it.
    account: str | None = None
    # The region that a run offers the configuration.
    region: str | None = None
    # The region that it really uses. None if the module works that out, or may do so.
    known_region: str | None = None


def _integration_names(integrations: list[str], *providers: dict[str, ProviderSetting]) -> list[str]:
    of_providers = (each.integration for group in providers for each in group.values() if each.integration)
    return list(dict.fromkeys([*integrations, *of_providers]))


class Authorship(Model):
    by: str
    at: datetime


class Settings(Model):
    """Everything that a draft can stage."""

    version: str | None = None
    labels: list[str] = []
    variables: dict[str, Value] = {}
    references: dict[str, Reference] = {}
    secret_references: dict[str, SecretReference] = {}
    run_options: RunOptions = Field(default_factory=RunOptions)
    dependency_tags: list[DependencyTag] = []
    dependency_configs: list[DependencyConfig] = []
    integrations: list[str] = []
    providers: dict[str, ProviderSetting] = {}
    workspace: str = DEFAULT_WORKSPACE
    # The references that an admin of their source set, and that may therefore carry a secret.
    trusted_references: list[str] = []
    # The references that the owner of their source has severed. They give no value.
    severed_references: list[str] = []
    # Keyed hashes of the values of unique variables.
    unique: dict[str, str] = {}
    # By variable, what its `derive` rule gave when it was first worked out.
    derived: dict[str, str] = {}
    # Who last changed each `tag:NAME` and `config:NAME`. It is read, but no longer written.
    authors: dict[str, Authorship] = {}

    @property
    def integration_names(self) -> list[str]:
        """Its own, and those of its providers."""
        return _integration_names(self.integrations, self.providers)

    def remove_own_value(self, name: str) -> bool:
        """A variable has at most one of these. False if it had none."""
        removed = [
            group.pop(name, None) for group in (self.variables, self.references, self.secret_references)
        ]
        return any(removed)

    @property
    def fingerprint(self) -> str:
        shown = self.model_dump(mode="json", exclude={"variables", "unique", "derived", "authors"})
        return digest([shown, {name: value.fingerprint for name, value in self.variables.items()}])

    @property
    def live_references(self) -> dict[str, Reference]:
        return {name: each for name, each in self.references.items() if name not in self.severed_references}

    @property
    def referred_ids(self) -> set[str]:
        return {reference.resource for reference in self.live_references.values()}

    def own_setting(self, variable: str) -> tuple[str, Json] | None:
        """The field by which the resource gives this variable a value, if any, and what that field holds."""
        if variable in self.variables:
            return f"variables.{variable}", self.variables[variable].fingerprint
        if variable in self.secret_references:
            return f"secret_references.{variable}", self.secret_references[variable]
        if variable in self.references:
            return f"references.{variable}", self.references[variable]
        return None


SourceKind = Literal[
    "own",
    "reference",
    "version_reference",
    "config",
    "derived",
    "version_default",
    "module_default",
    "inherited",
    "tags",
]


class Origin(Model):
    kind: SourceKind
    resource: str | None = None
    output: str | None = None
    # The part of that output.
    path: ValuePath = Field(default=[], exclude_if=lambda path: not path)
    # Of an own value that comes from a secret reference.
    arn: str | None = Field(default=None, exclude_if=lambda value: value is None)
    key: str | None = Field(default=None, exclude_if=lambda value: value is None)

    @property
    def secret_reference(self) -> SecretReference | None:
        return SecretReference(arn=self.arn, key=self.key) if self.arn else None

    @property
    def output_part(self) -> str:
        """Such as `subnets[0]`."""
        return f"{self.output or ''}{value_paths.written(self.path)}"

    @property
    def is_inherited(self) -> bool:
        return self.kind in ("reference", "version_reference", "config", "inherited")


class Input(Model):
    """The value of a secret reference is empty until a plan has read it."""

    value: Value
    sensitive: bool = False
    source: Origin
    # It comes from an ancestor's locked tag or config.
    locked: bool = False

    @property
    def is_unread(self) -> bool:
        return self.source.arn is not None and not self.value.secret


class Snapshot(Model):
    """The record of what a run applies. The module's own defaults are left to the module.

    `changes.py` compares two of these. A record from before `revisions` existed has None in the last fields.
    """

    version: str
    inputs: dict[str, Input] = {}
    tags: dict[str, str] = {}
    run_options: RunOptions = Field(default_factory=RunOptions)
    integrations: list[str] = []
    providers: dict[str, ProviderSetting] = {}
    # Aliases that the version no longer has. The state may hold objects that only they can destroy.
    retired_providers: dict[str, ProviderSetting] = {}
    # By provider configuration. None in a record from before this field existed.
    locations: dict[str, Location] | None = None
    workspace: str = DEFAULT_WORKSPACE
    unique: dict[str, str] = {}
    tag_sources: dict[str, Origin] = {}
    # The tags that an ancestor has locked. No object may have another value for one.
    locked_tags: list[str] = []
    # The revision of the version's `rule_authors`.
    rules_revision: int = 0
    # Why a variable or a tag has no value, by field. No run starts from a record that has any.
    unresolved: dict[str, str] = {}
    # The revision of each integration's `authors`.
    integration_revisions: dict[str, int] = {}
    name: str | None = None
    labels: list[str] | None = None
    # The revision of `authors` of the resource and of each ancestor, by id.
    revisions: dict[str, int] | None = None
    # Of a record without `revisions`: a hash of what it inherited. See `Resource.settled`.
    inherited: str = ""

    @property
    def secret_references(self) -> dict[str, SecretReference]:
        found = {name: item.source.secret_reference for name, item in self.inputs.items()}
        return {name: reference for name, reference in found.items() if reference}

    @property
    def integration_names(self) -> list[str]:
        """Every integration whose credentials a run of this record gets."""
        return _integration_names(self.integrations, self.providers, self.retired_providers)

    @property
    def referred_ids(self) -> set[str]:
        sources = (item.source for item in self.inputs.values())
        return {source.resource for source in sources if source.kind == "reference" and source.resource}
