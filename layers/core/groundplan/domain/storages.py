"""A storage: a bucket or a container that holds state files, and where in it each one lies."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.integrations.configs import Config, Emulator, Region, shaped
from groundplan.domain.integrations.integration import IntegrationKind

STORAGES = Listing("storages")
STORAGES_USING = Listing("storages-using")

DEFAULT = "default"
# The path stands up to four times in a session policy, which has 2,048 characters.
LONGEST_PATH = 255

StorageKind = Literal["s3", "gcs", "azurerm"]


def check_path(path: str) -> str | None:
    if not path or len(json.dumps(path)) - 2 > LONGEST_PATH:
        return f"Must have 1 to {LONGEST_PATH} characters; one outside ASCII counts as six."
    if not path.isprintable() or path != path.strip():
        return "Must have no control character, and no space at either end."
    if any(part in ("", ".", "..") or part.endswith(".") for part in path.split("/")):
        return 'Must be like team/app.tfstate: no "/" at either end, no "//", and no part that ends in ".".'
    # The first two are the backends' own names; the rest mean something in an IAM policy or in HCL.
    for text in ("env:", ".tflock", "*", "?", "$", "%{", "\\"):
        if text in path:
            return f'Must not contain "{text}".' + (" Give the workspace by itself." * (text == "env:"))
    if path.endswith("-md5"):
        return 'Must not end in "-md5", which names a state\'s checksum in a lock table.'
    return None


def check_workspace(name: str) -> str | None:
    if re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,89}", name) and not name.endswith("."):
        return None
    return 'Must have 1 to 90 letters, digits, "-", "_" or ".", and neither start nor end with ".".'


def _prefix(prefix: str) -> str:
    if fault := check_path(prefix.replace("env:", "env")):
        raise ValueError(fault)
    return prefix


class S3Config(Config):
    INTEGRATION: ClassVar[IntegrationKind] = "aws"
    PLACE: ClassVar[tuple[str, ...]] = ("bucket", "workspace_key_prefix")

    bucket: Annotated[str, shaped(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", "a bucket's name, without s3://")]
    region: Region
    workspace_key_prefix: Annotated[str, Field(max_length=64), AfterValidator(_prefix)] = "env:"
    dynamodb_table: Annotated[str, shaped(r"[\w.-]{3,255}", "a table's name")] | None = None
    encrypt: bool = False
    kms_key_id: (
        Annotated[str, shaped(r"arn:aws[a-z-]*:kms:[a-z0-9-]+:\d{12}:key/[\w-]{1,64}", "a KMS key's ARN")]
        | None
    ) = None

    def key(self, path: str, workspace: str) -> str:
        return path if workspace == DEFAULT else f"{self.workspace_key_prefix}/{workspace}/{path}"

    def location(self, path: str, workspace: str) -> str:
        return f"s3://{self.bucket}/{self.key(path, workspace)}"


class GcsConfig(Config):
    INTEGRATION: ClassVar[IntegrationKind] = "google"
    PLACE: ClassVar[tuple[str, ...]] = ("bucket", "endpoint")

    bucket: Annotated[str, shaped(r"[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]", "a bucket's name, without gs://")]
    kms_encryption_key: (
        Annotated[
            str,
            shaped(
                r"projects/[\w.:-]+/locations/[\w-]+/keyRings/[\w-]+/cryptoKeys/[\w-]+",
                "like projects/P/locations/L/keyRings/R/cryptoKeys/K",
            ),
        ]
        | None
    ) = None
    endpoint: Emulator | None = None

    def prefix(self, path: str) -> str:
        """The backend names the file itself, so a path is its folder, or the default workspace's file."""
        return "" if path == "default.tfstate" else path.removesuffix("/default.tfstate")

    def key(self, path: str, workspace: str) -> str:
        return f"{self.prefix(path)}/{workspace}.tfstate".lstrip("/")

    def location(self, path: str, workspace: str) -> str:
        return f"gs://{self.bucket}/{self.key(path, workspace)}"


class AzureBlobConfig(Config):
    INTEGRATION: ClassVar[IntegrationKind] = "azure"
    PLACE: ClassVar[tuple[str, ...]] = ("storage_account_name", "container_name", "endpoint")

    storage_account_name: Annotated[str, shaped(r"[a-z0-9]{3,24}", "3 to 24 small letters or digits")]
    container_name: Annotated[str, shaped(r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]", "a container's name")]
    endpoint: Emulator | None = None

    def key(self, path: str, workspace: str) -> str:
        return path if workspace == DEFAULT else f"{path}env:{workspace}"

    def location(self, path: str, workspace: str) -> str:
        return f"azure://{self.storage_account_name}/{self.container_name}/{self.key(path, workspace)}"


StorageConfig = S3Config | GcsConfig | AzureBlobConfig
CONFIGS: dict[StorageKind, type[StorageConfig]] = {
    "s3": S3Config,
    "gcs": GcsConfig,
    "azurerm": AzureBlobConfig,
}


class Storage(Record):
    """Its name is its id."""

    KIND = "storage"

    kind: StorageKind
    description: str = ""
    scope: str = ORGANIZATION
    # None for the stack's own bucket, which the state role reaches.
    integration: str | None = None
    config: dict[str, Json]
    revision: int = 1
    creator: str
    created_at: datetime = Field(default_factory=now)
    updated_at: datetime = Field(default_factory=now)

    @property
    def settings(self) -> StorageConfig:
        return CONFIGS[self.kind].model_validate(self.config)

    def location(self, path: str, workspace: str) -> str:
        """The same for two storages that reach the same file."""
        return self.settings.location(path, workspace)

    def entries(self) -> Iterator[Entry]:
        yield Entry(STORAGES)
        if self.integration:
            yield Entry(STORAGES_USING.of(self.integration))
