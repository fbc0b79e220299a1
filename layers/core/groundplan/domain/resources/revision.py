"""The history of a resource's settings."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.resources.settings import Settings

REVISIONS = Listing("revisions")
RevisionCause = Literal["created", "edited", "staged", "discarded", "merged"]


def revision_id(resource: str, number: int) -> str:
    return f"{resource}.{number:08d}"


class Revision(Record):
    """A resource's settings after one change; for a staged change, those of the draft."""

    KIND = "revision"

    resource: str
    number: int
    cause: RevisionCause
    name: str
    description: str
    settings: Settings
    author: str
    created_at: datetime = Field(default_factory=now)

    def entries(self) -> Iterator[Entry]:
        yield Entry(REVISIONS.of(self.resource))
