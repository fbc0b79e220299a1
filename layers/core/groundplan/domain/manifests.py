"""What a batch's member keeps of its entry in a file of resources."""

from typing import Literal

from pydantic import Field

from groundplan.domain.base.model import Model
from groundplan.domain.base.values import Sealed

EntryResult = Literal["created", "changed", "unchanged", "deferred", "refused"]
AdoptionVerdict = Literal["no_changes", "only_tags", "differences"]


class EntryFacts(Model):
    """What the check of the file found."""

    index: int = Field(description="Its position among the request's entries, from 0.")
    file: str | None = None
    line: int | None = None
    title: str = Field(description="`template/name`, or its path if another entry has that title too.")
    result: EntryResult
    changes: list[str] = Field(default=[], description="The settings that it changes.")
    revision: int | None = Field(default=None, description="The revision that it was compared with.")
    draft_editors: list[str] = Field(default=[], description="Who else has edited the resource's draft.")
    passes_down: list[str] = Field(default=[], description="The configs that its children will inherit.")
    objects: int | None = Field(default=None, description="Of an adoption, how many its state holds.")


class PendingEntry(Model):
    """An entry that has been checked, and is yet to be saved."""

    # The request that saves it, which names other entries by their members' keys.
    request: Sealed
    # The fingerprint of the settings that the check found, or empty if there was no such resource.
    found: str
    # Hashes of which resource it describes, and of what it says. Another file may describe the same.
    place: str
    content: str
    # A later batch that describes the resource in another way.
    superseded_by: str | None = None
