"""A resource's state file."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from groundplan.domain.base.model import Body, Json, Model
from groundplan.wire.common import Comment

VersionId = Annotated[str, Field(pattern=r"^[!-~]+$", max_length=500)]


class StateLock(Model):
    id: str
    who: str
    operation: str
    created: datetime | None


class StateView(Model):
    location: str
    exists: bool
    lock: StateLock | None


class StateVersionView(Model):
    id: str = Field(description="`rescued` is a state that an apply could not save; it has no time.")
    time: datetime | None
    size: int
    current: bool
    serial: int | None = Field(
        default=None, description="Null if the file is damaged, or was too large to read for this page."
    )
    run: str | None = Field(
        default=None, description="The run that wrote it, or wrote the version that it restores."
    )


class DownloadRequest(Body):
    version: VersionId | None = None


class StateDownload(Model):
    url: str = Field(description="GET it without a token. The state holds secrets in clear.", repr=False)
    expires_at: datetime


class RestoreRequest(Body):
    version: VersionId
    reason: Comment | None = None


class UnlockRequest(Body):
    lock_id: str = Field(max_length=100, description="The lock that you saw. No other is removed.")
    reason: Comment | None = None


class RemoteOutput(Model):
    value: Json
    type: Json


class RemoteState(Model):
    """A state file of format 4, with outputs and no resources."""

    version: int = 4
    terraform_version: str = "1.0.0"
    serial: int
    lineage: str
    outputs: dict[str, RemoteOutput]
    resources: list[Json] = []
