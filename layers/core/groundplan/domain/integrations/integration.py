"""An integration: credentials for a cloud, a cluster, a git server, a registry or any other provider."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from pydantic import Field

from groundplan.domain.base.errors import Conflict, FieldError
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json, Model
from groundplan.domain.base.records import Claim, Entry, Listing, Record
from groundplan.domain.base.values import Sealed
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.resources.authors import AuthorLog

INTEGRATIONS = Listing("integrations")
DEFAULT_IN = Listing("default-integrations")

SANDBOX = "sandbox"
TEMPLATE_SCOPE = "template:"

IntegrationKind = Literal["aws", "azure", "google", "kubernetes", "git", "registry", "variables"]
# These fetch a version's source, and are bound to one host.
SOURCE_KINDS: tuple[IntegrationKind, ...] = ("git", "registry")

# By the last part of a provider's address, so that a fork or a mirror counts too.
CLOUD_OF_PROVIDER: dict[str, IntegrationKind] = {
    "aws": "aws",
    "awscc": "aws",
    "azurerm": "azure",
    "azuread": "azure",
    "azapi": "azure",
    "google": "google",
    "google-beta": "google",
}


class Check(Model):
    """`unverified` means that this kind has no service to ask, so only a run can tell."""

    status: Literal["ok", "failed", "unverified"]
    metadata: dict[str, str] = {}
    error: str | None = None
    time: datetime = Field(default_factory=now)


class Integration(Record):
    """Its name is its id."""

    KIND = "integration"

    kind: IntegrationKind
    description: str = ""
    scope: str = ORGANIZATION
    default: bool = False
    config: dict[str, Json] = {}
    # One JSON object that holds them all, so that a run unwraps one key.
    secrets: Sealed | None = None
    secret_names: list[str] = []
    external_id: str | None = None
    check: Check | None = None
    revision: int = 1
    # Who changed `config` and the secrets, which are what a run gets.
    authors: AuthorLog = Field(default_factory=AuthorLog)
    creator: str
    created_at: datetime = Field(default_factory=now)
    updated_at: datetime = Field(default_factory=now)

    @property
    def serves(self) -> list[str]:
        """What it gives a run, in words. No two integrations of one run may give the same."""
        if self.kind == "variables":
            return [f"the variable {name}" for name in (*self.config, *self.secret_names)]
        if self.kind in SOURCE_KINDS:
            how = "SSH key" if "ssh_key" in self.secret_names else "token"
            return [f"the {self.kind} {how} for {self.config['host']}"]
        return [f"the {self.kind} credentials"]

    def entries(self) -> Iterator[Entry]:
        yield Entry(INTEGRATIONS)
        if self.default:
            yield Entry(DEFAULT_IN.of(self.scope))

    def claims(self) -> Iterator[Claim]:
        for what in self.serves if self.default else []:
            message = f"Another default integration of this scope gives {what}. Take its `default` off first."
            refusal = Conflict(
                message, code="default_taken", errors=[FieldError(field="default", message=message)]
            )
            yield Claim(f"default-integration:{self.scope}:{what}", refusal)
