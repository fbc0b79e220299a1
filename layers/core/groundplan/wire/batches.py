"""Cascades, upgrades, checks over a selection, and files of resources."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Model
from groundplan.domain.batches.batch import MOST_OPEN, BatchAction, BatchKind, BatchStatus, Selection
from groundplan.domain.batches.member import MemberStatus
from groundplan.domain.events.event import FieldChange
from groundplan.domain.manifests import EntryFacts
from groundplan.domain.runs.plans import Summary
from groundplan.wire.blueprints import BlueprintOrder
from groundplan.wire.common import Comment
from groundplan.wire.forecasts import ForecastView, MemberForecast
from groundplan.wire.manifests import Adoption, FileEntry
from groundplan.wire.promotions import Promotion
from groundplan.wire.runs import Overridable

DEFAULT_WAVE_SIZES = [10]
_Count = Annotated[int, Field(ge=1, le=MOST_OPEN)]


class NewBatch(Body):
    """A cascade has a `root`, and an upgrade, a dry run or a drift check a selection.

    `apply` takes `resources`, a `blueprint` or a `promotion`, and `adopt` takes `resources`.
    """

    action: BatchAction
    root: str | None = Field(default=None, max_length=limits.PATH, description="An id or a path.")
    select: Selection | None = None
    version: str | None = Field(default=None, max_length=128, description="To upgrade to, or to dry-run.")
    wave_sizes: list[_Count] | None = Field(
        default=None, min_length=1, max_length=20, description="Of an upgrade. The last repeats; 10 if unset."
    )
    concurrency: _Count = Field(default=5, description="No run starts while this many plan or apply.")
    reason: Comment | None = None
    resources: list[FileEntry] | None = Field(default=None, min_length=1, max_length=limits.ENTRIES)
    blueprint: BlueprintOrder | None = None
    promotion: Promotion | None = Field(default=None, description="It always goes through a forecast.")
    upload: str | None = Field(
        default=None, max_length=100, description="Holds the whole of a body that is too large to send."
    )
    forecast: bool = Field(default=False, description="Plan every member first, and take one approval.")
    dry_run: bool = Field(default=False, description="Make the forecast, and then end. Nothing is saved.")
    run: bool = Field(default=True, description="Of `apply`: also provision or update what needs it.")
    take_draft: bool = Field(default=False, description="Of `apply`: also apply drafts that others edited.")
    approve_tags: bool = Field(
        default=False, description="Of `adopt`: approve the plans that change only tags, where you may."
    )


class Resumption(Body):
    version: str | None = Field(default=None, max_length=128, description="Another version to aim at.")


class Prospect(Model):
    """What a batch would do with a resource, if nothing but the batch changed it meanwhile."""

    resource: str
    title: str
    path: str = ""
    version: str | None
    outlook: Literal["run", "skipped", "refused"]
    conditional: bool = Field(
        default=False,
        description="It is skipped instead if the outputs that it reads stay as they are. "
        "Of a file: an earlier file has yet to save its own entry for it, which this one would replace.",
    )
    reason: str | None = None
    code: str | None = Field(default=None, description="Of a refusal, such as `open_draft` or `invalid`.")
    entry: EntryFacts | None = Field(default=None, description="Of a file. A new one's `resource` is empty.")
    values: dict[str, FieldChange] = Field(
        default={}, description="What its entry changes, before and after."
    )
    adoption: Adoption | None = None


class BatchView(Model):
    id: str
    kind: BatchKind
    action: BatchAction
    title: str
    root: str | None
    select: Selection | None
    version: str | None
    status: BatchStatus = Field(description="`approval_pending` when nothing can go on without a decision.")
    error: str | None = Field(description="Why it stopped, if the cause lies with no member.")
    wave: int | None
    waves: int | None
    counts: dict[str, int] | None = Field(description="Members by status. Null if you may read only some.")
    concurrency: int
    requester: str = Field(description="Who started it.")
    resumed_by: str | None = Field(
        default=None, description="Who resumed it last, and requests its runs since."
    )
    reason: str | None
    allowed_actions: list[str] = Field(
        description="Which of approve, reject, cancel and resume this caller can do now."
    )
    with_forecast: bool = False
    dry_run: bool = False
    forecast: ForecastView | None = Field(default=None, description="Null until it is ready.")
    created_at: datetime
    updated_at: datetime


class MemberView(Model):
    key: str = ""
    name: str = ""
    resource: str | None = Field(description="Empty until it has been created, or null in a dry run.")
    title: str
    path: str = ""
    wave: int | None
    status: MemberStatus
    reason: str | None
    run: str | None
    plan_digest: str | None
    summary: Summary | None
    group: str | None = Field(description="Equal for plans that make the same changes.")
    drifted: bool | None
    may_approve: bool = Field(description="Whether you may approve its run's plan now.")
    protected: bool = False
    is_held: bool = Field(default=False, description="Its run waits for the end of a change freeze.")
    beyond_forecast: list[str] = Field(default=[], description="Why its plan waits in spite of the forecast.")
    forecast: MemberForecast | None = None
    entry: EntryFacts | None = None
    adoption: Adoption | None = None


def is_frozen(under_way: Sequence[MemberView]) -> bool:
    """A change freeze holds some of them, and the others wait for people."""
    waiting = [each for each in under_way if each.status != "approval_pending"]
    return bool(waiting) and all(each.is_held for each in waiting)


def grouped(members: Iterable[MemberView]) -> list[list[MemberView]]:
    """Those that have a plan, by the changes that it makes. The largest group comes first."""
    groups: dict[str, list[MemberView]] = {}
    for member in members:
        if member.group:
            groups.setdefault(member.group, []).append(member)
    return sorted(groups.values(), key=len, reverse=True)


class ListedPlan(Body):
    run: str = Field(max_length=100)
    plan_digest: str = Field(max_length=200)


class Approvals(Overridable):
    plans: list[ListedPlan] = Field(min_length=1, max_length=MOST_OPEN)


class ApprovalResult(Model):
    run: str
    approved: bool = Field(description="Your approval counts. The plan may need others as well.")
    code: str | None = Field(default=None, description="Of the refusal. After `not_tried`, send it again.")
    detail: str | None = None


class ApprovalResults(Model):
    results: list[ApprovalResult]


class VersionDifferences(Model):
    changes: dict[str, FieldChange] = Field(
        description="At most 1,000, by a path like `variables.size.type`."
    )


class VersionUsage(Model):
    counts: dict[str, int] = Field(description="The resources that you may read, by version.")
    next: str | None = Field(description="Set if there are more to count. Add the next reply to this one.")
