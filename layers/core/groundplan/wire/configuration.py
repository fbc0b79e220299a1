"""The platform's own configuration, as entries of a file. Each has the fields of its POST."""

from typing import Annotated

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.configuration import Configured
from groundplan.domain.identity.principals import Trust
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.wire.blueprints import NewBlueprint
from groundplan.wire.checks import NewCheck
from groundplan.wire.identity import NewGrant, NewPrincipal, SettingsUpdate
from groundplan.wire.integrations import NewIntegration
from groundplan.wire.notifications import NewSubscription
from groundplan.wire.policies import NewPolicy
from groundplan.wire.storages import NewStorage
from groundplan.wire.templates import NewTemplate, NewVersion


class PrincipalFields(NewPrincipal):
    trusts: list[Trust] = Field(default=[], max_length=20)
    disabled: bool = False


class TemplateFields(NewTemplate):
    default_version: str | None = Field(default=None, max_length=64)


class VersionFields(NewVersion):
    template: str = Field(max_length=128)


class SettingsFields(SettingsUpdate):
    scope: str = Field(default=ORGANIZATION, max_length=limits.PATH, description="`organization`, or a path.")


class ConfigurationEntry(Body):
    """It has exactly one of the fields from `principal` on."""

    place: str = Field(default="", max_length=300, description="Its file and line, for messages.")
    written: bool = Field(default=False, description="An earlier request wrote it. Only say how it stands.")
    principal: PrincipalFields | None = None
    template: TemplateFields | None = None
    integration: NewIntegration | None = None
    storage: NewStorage | None = None
    version: VersionFields | None = None
    template_defaults: TemplateFields | None = Field(
        default=None, description="Sets a template's `default_version` and `watch`, which need its versions."
    )
    blueprint: NewBlueprint | None = None
    policy: NewPolicy | None = None
    check: NewCheck | None = None
    settings: SettingsFields | None = None
    subscription: NewSubscription | None = None
    grant: NewGrant | None = None

    @property
    def kinds(self) -> list[str]:
        return [name for name in KINDS if getattr(self, name) is not None]


# In the order in which they can be made.
KINDS = [name for name in ConfigurationEntry.model_fields if name not in ("place", "written")]
MOST_ENTRIES = 2000


class Configuration(Body):
    entries: list[ConfigurationEntry] = Field(
        max_length=MOST_ENTRIES, description="In the order of their turns."
    )
    preview: bool = Field(default=False, description="Check them, and write nothing.")
    awaits_resources: bool = Field(
        default=False,
        description="Resources are yet to be made, so a scope that is not found defers its entry.",
    )


class ConfigurationResult(Model):
    items: list[Configured] = Field(description="One for each entry, in their order.")


class DumpedEntry(Model):
    section: str = Field(description="The section of the file that it belongs in.")
    order: Annotated[list[str], Field(description="Its section is sorted by this.")]
    fields: dict[str, Json] = Field(
        description="Empty if all of it is left out. A version has its `template`."
    )
    left_out: list[str] = Field(default=[], description="In words, what it lacks, such as its secrets.")
