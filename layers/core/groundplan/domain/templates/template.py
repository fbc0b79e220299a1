"""Templates and their versions."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

from pydantic import Field

from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.model import Body
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.hcl import convert
from groundplan.domain.hcl.value_limits import beyond_limits
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import Grants, granted, includes
from groundplan.domain.resources.authors import AuthorLog
from groundplan.domain.resources.search import provider_name
from groundplan.domain.templates import engines
from groundplan.domain.templates.aws_providers import AwsProviders
from groundplan.domain.templates.module_schema import ModuleSchema
from groundplan.domain.templates.variables import RuledVariable, Rules, lay_over
from groundplan.domain.templates.watch import WatchSpec

TEMPLATES = Listing("templates")
CHILD_TEMPLATES = Listing("child-templates")
PUBLISHED_BY = Listing("published-by")
VERSIONS = Listing("versions")
VERSIONS_USING = Listing("versions-using")
# By the name of a provider, such as `aws`.
VERSIONS_WITH = Listing("versions-with-provider")
TRIALS = Listing("trial-versions")

TRIAL_LIFE = timedelta(hours=24)

VersionStatus = Literal["importing", "ready", "failed"]
Names = Literal["per_version", "per_parent"]
Lifecycle = Literal["active", "deprecated", "archived", "trial"]
VersionKind = Literal["module", "spec"]


class Template(Record):
    """Its name is its id."""

    KIND = "template"

    description: str = ""
    parents: list[str] = []
    abstract: bool = False
    names: Names = "per_version"
    # Some of its resources may claim their names by the other setting.
    names_switched: bool = False
    labels: list[str] = []
    default_version: str | None = None
    watch: WatchSpec | None = None
    grants: Grants = {}
    creator: str
    created_at: datetime = Field(default_factory=now)

    def may_be_published_by(self, caller: Caller) -> bool:
        return caller.has("admin") or includes(caller.capped(granted(self.grants, caller.subjects)), "write")

    def entries(self) -> Iterator[Entry]:
        yield Entry(TEMPLATES)
        yield from (Entry(CHILD_TEMPLATES.of(parent)) for parent in self.parents)
        yield from (Entry(PUBLISHED_BY.of(subject)) for subject in self.grants)


class SourceSpec(Body):
    """A git repository, a module in a registry or an upload, and the folder or file in it."""

    git: str | None = Field(default=None, max_length=2000)
    registry: str | None = Field(
        default=None,
        max_length=500,
        description="`[HOST/]NAMESPACE/NAME/PROVIDER`. `ref` is its version.",
    )
    ref: str | None = Field(default=None, max_length=255)
    upload: str | None = Field(default=None, max_length=100)
    path: str | None = Field(default=None, max_length=1000)
    include: list[str] = Field(
        default=[], max_length=100, description="Folders of a large repository to keep besides `path`."
    )


class EngineSpec(Body):
    """An exact `version`, or the `url` and `sha256` of a build. OpenTofu with neither is the deployment's."""

    name: Literal["opentofu", "terraform"] = "opentofu"
    version: str | None = Field(default=None, pattern=engines.VERSION)
    url: str | None = Field(default=None, max_length=2000)
    sha256: str | None = Field(default=None, pattern=engines.SHA256)


def version_id(template: str, label: str) -> str:
    return f"{template}/{label}"


class Version(Record):
    KIND = "version"

    template: str
    label: str
    kind: VersionKind = "module"
    source: SourceSpec
    engine: EngineSpec = Field(default_factory=EngineSpec)
    # The import chose `engine`, because the module excludes the default.
    engine_chosen: bool = False
    integrations: list[str] = []
    rules: dict[str, Rules] = {}
    # If given, every other variable is hidden.
    expose: list[str] | None = None
    # The version from which each was carried over. What does not fit is then dropped, and fails no import.
    rules_from: str | None = None
    expose_from: str | None = None
    # Who changed the rules of which variable after the import.
    rule_authors: AuthorLog = Field(default_factory=AuthorLog)
    untagged_types: list[str] = []
    status: VersionStatus = "importing"
    lifecycle: Lifecycle = "active"
    # It is a pull request's code, so it runs only where all credentials are read-only, and stays a trial.
    is_unreviewed: bool = False
    error: str | None = None
    job: str
    commit: str | None = None
    sha256: str = ""
    path: str = "."
    module: ModuleSchema = Field(default_factory=ModuleSchema)
    providers: list[str] = []
    provider_versions: dict[str, str] = {}
    # The text is an artifact, since every read of a resource reads its version.
    has_readme: bool = False
    # None for a Spec, and for a module that was imported before this field existed.
    aws_providers: AwsProviders | None = None
    warnings: list[str] = []
    generator: bool = False
    # A Spec with Kubernetes resources. What a generator needs is known only when it runs.
    needs_cluster: bool = False
    creator: str
    created_at: datetime = Field(default_factory=now)

    @property
    def requested_engine(self) -> EngineSpec:
        """What the publisher asked for, which is what the next version should start from."""
        return EngineSpec() if self.engine_chosen else self.engine

    @cached_property
    def variables(self) -> dict[str, RuledVariable]:
        """The module's variables with the rules laid over them. The hidden ones come last."""
        exposed = {name: position for position, name in enumerate(self.expose or [])}
        found = {name: self.ruled(name) for name in self.module.variables}

        def place(name: str) -> tuple[bool, int, int]:
            return found[name].hidden, exposed.get(name, len(exposed)), found[name].order

        return {name: found[name] for name in sorted(found, key=place)}

    def ruled(self, name: str) -> RuledVariable:
        """One variable by the rules as they are now. `variables` does not follow a change of the rules."""
        variable = lay_over(self.module.variables[name], self.rules.get(name))
        if self.expose is not None and name not in self.expose:
            variable.hidden = True
        if variable.has_limits and variable.default is not None and _breaks_limits(variable):
            # The module's default would be a way around the limits.
            variable.required = True
            variable.default = None
        return variable

    @property
    def may_be_default(self) -> bool:
        return self.status == "ready" and self.lifecycle == "active"

    @property
    def expires_at(self) -> datetime | None:
        return self.created_at + TRIAL_LIFE if self.lifecycle == "trial" else None

    @property
    def lifecycle_warning(self) -> str | None:
        if self.lifecycle in ("deprecated", "archived"):
            return f"The version {self.label} is {self.lifecycle}. Move to a newer one."
        return None

    def why_unusable(self, dry_run: bool) -> str | None:
        """Why a resource that does not have this version cannot take it, or try it in a dry run."""
        if self.status != "ready":
            state = "is still being imported" if self.status == "importing" else "failed to import"
            return f"The version {self.label} {state}."
        if self.lifecycle == "archived":
            return f"The version {self.label} is archived. Choose another."
        if self.lifecycle == "trial" and not dry_run:
            return f"The version {self.label} is a trial, which serves dry runs only. Choose another."
        return None

    def entries(self) -> Iterator[Entry]:
        if self.expires_at:
            yield Entry(TRIALS, sortable(self.expires_at))
        yield Entry(VERSIONS.of(self.template), sortable(self.created_at))
        yield from (Entry(VERSIONS_USING.of(name)) for name in self.integrations)
        yield from (Entry(VERSIONS_WITH.of(provider_name(source))) for source in self.versions_of_providers)

    @property
    def versions_of_providers(self) -> dict[str, str]:
        """By source. An import by the first release did not note the versions."""
        return self.provider_versions or dict.fromkeys(self.providers, "")


def _breaks_limits(variable: RuledVariable) -> bool:
    return any(beyond_limits(variable, convert(variable.type, variable.default)))
