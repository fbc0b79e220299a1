"""The entries of a file of resources, and the routes that take them one at a time."""

from typing import Literal

from pydantic import Field

from groundplan.domain.base.model import Body, Model
from groundplan.domain.events.event import FieldChange
from groundplan.domain.manifests import AdoptionVerdict, EntryResult
from groundplan.domain.runs.plans import Summary
from groundplan.wire.resources import NewResource


class FileEntry(NewResource):
    """Its parents and references may be an id, a path, `template/name`, or a name, also another entry's."""

    file: str | None = Field(default=None, max_length=255, description="If there are several, for messages.")
    line: int | None = Field(default=None, ge=1, le=10**8, description="In its file, for messages.")
    cells: dict[str, str] = Field(
        default={},
        description="More variables, as a spreadsheet has them: text, under names in any letter case.",
    )
    revision: int | None = Field(default=None, description="Refuse unless it is still at this revision.")


class ManifestRow(Body):
    resource: NewResource = Field(
        description="Parents and references may be an id, a path, `template/name` or a name."
    )
    cells: dict[str, str] = Field(
        default={},
        description="More variables, as a spreadsheet has them: text, under names in any letter case.",
    )
    repeats_name: bool = Field(
        default=False, description="An earlier row has the same template and name, under other parents."
    )
    preview: bool = Field(default=False, description="Check the row, and write nothing.")
    upcoming: list[str] = Field(
        default=[],
        max_length=100,
        description="For a preview: the parents and sources that earlier rows will make.",
    )
    blocked: list[str] = Field(
        default=[],
        max_length=100,
        description="For a preview: the parents and sources whose rows failed or wait.",
    )
    passed_down: list[str] | None = Field(
        default=None,
        description="For a preview: the `passes_down` of the parents' rows. Without it, a row with upcoming "
        "parents is not checked for missing variables.",
    )


class RowToApply(ManifestRow):
    run: bool = Field(default=True, description="Also start the provision or update that it needs.")
    take_draft: bool = Field(default=False, description="Also apply a draft that others have edited.")
    revision: int | None = Field(default=None, description="Refuse unless it is still at this revision.")


class AppliedRow(Model):
    """Of a preview, what would happen."""

    result: EntryResult
    resource: str | None = None
    changes: list[str] = []
    values: dict[str, FieldChange] = Field(default={}, description="Those changes, before and after.")
    run: str | None = Field(default=None, description="The provision or update that is under way.")
    detail: str | None = None
    revision: int | None = Field(default=None, description="The revision that the row was compared with.")
    draft_editors: list[str] = Field(default=[], description="Who else has edited its draft.")
    passes_down: list[str] = Field(
        default=[], description="Of a preview: the names of the configs that its children will inherit."
    )


AdoptionStatus = Literal["ready", "planning", "approval_pending", "adopted", "deferred", "error"]


class Adoption(Model):
    name: str
    template: str
    status: AdoptionStatus = Field(
        description="`ready` is a preview's success. A row is `deferred` until its parents are adopted."
    )
    verdict: AdoptionVerdict | None = None
    summary: Summary | None = None
    objects: int | None = Field(default=None, description="How many the state holds, when it was just read.")
    resource: str | None = None
    run: str | None = None
    detail: str | None = None
    passes_down: list[str] = Field(
        default=[], description="Of a preview: the names of the configs that its children will inherit."
    )
