"""Cascades, upgrades and checks over a selection."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.model import Body, Model
from groundplan.domain.batches import MOST_OPEN, BatchAction, BatchKind, BatchStatus, MemberStatus, Selection
from groundplan.domain.events.event import FieldChange
from groundplan.domain.runs.plans import Summary
from groundplan.wire.common import Comment
from groundplan.wire.runs import Remark

DEFAULT_WAVE_SIZES = [10]
_Count = Annotated[int, Field(ge=1, le=MOST_OPEN)]


class NewBatch(Body):
    """A cascade has a `root`. An upgrade, a dry run or a drift check has a selection instead."""

    action: BatchAction
    root: str | None = Field(default=None, max_length=limits.PATH, description="An id or a path.")
    select: Selection | None = None
    version: str | None = Field(default=None, max_length=128, description="To upgrade to, or to dry-run.")
    wave_sizes: list[_Count] | None = Field(
        default=None, min_length=1, max_length=20, description="Of an upgrade. The last repeats; 10 if unset."
    )
    concurrency: _Count = Field(default=5, description="No run starts while this many plan or apply.")
    reason: Comment | None = None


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
        default=False, description="It is skipped instead if the outputs that it reads stay as they are."
    )
    reason: str | None = None
    code: str | None = Field(default=None, description="Of a refusal, such as `open_draft` or `invalid`.")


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
    allowed_actions: list[str] = Field(description="Which of cancel and resume this caller can do now.")
    created_at: datetime
    updated_at: datetime


class MemberView(Model):
    resource: str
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
    may_approve: bool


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


class Approvals(Remark):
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
