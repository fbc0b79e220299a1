"""Runs and the decisions on them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.freezes import FreezeInForce, FreezeOverride
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.inheritance import Override
from groundplan.domain.resources.states import RunAction
from groundplan.domain.runs.plans import PlanFacts
from groundplan.domain.runs.repairs import Repairs
from groundplan.domain.runs.run import Decision, Phase, RunStatus, Step
from groundplan.wire.common import Comment, Reason

_Address = Annotated[str, Field(min_length=1, max_length=2000)]


class NewRun(Body):
    action: RunAction
    reason: Comment | None = None
    replace: list[_Address] = Field(default=[], max_length=100)
    targets: list[_Address] = Field(default=[], max_length=100)
    forget: list[_Address] = Field(default=[], max_length=100)
    imports: dict[_Address, _Address] = Field(default={}, max_length=100)
    moves: dict[_Address, _Address] = Field(default={}, max_length=100)
    refresh: bool = Field(
        default=True, description="False is a repair: plan from the state, without reading the objects again."
    )
    revision: int | None = Field(
        default=None, description="Refuse unless the resource is still at this revision."
    )
    take_draft: bool = Field(
        default=False, description="Let a repair also apply a draft that others have edited."
    )
    version: str | None = Field(default=None, description="For this dry run only.")
    variables: dict[str, Json] | None = Field(default=None, description="For this dry run only.")


class Remark(Body):
    comment: Comment | None = None


class Overridable(Remark):
    override: Reason | None = Field(
        default=None, description="Why it must pass a change freeze. Only an owner of the organization may."
    )


class OverrideReason(Body):
    reason: Reason


class Approval(Overridable):
    plan_digest: str = Field(max_length=200)


class RunView(Model):
    id: str
    resource: str
    action: RunAction
    status: RunStatus
    error: str | None
    phase: Phase = Field(description="Whether the current plan destroys or creates. A recreate does both.")
    version: str
    commit: str | None
    revision: int
    batch: str | None = Field(default=None, description="The batch that started it.")
    requester: str
    requesters: list[str]
    reason: str | None
    repairs: Repairs | None
    state_version_before: str | None
    resource_path: str = ""
    protected: bool = Field(default=False, description="Whether the resource is protected.")
    changes: list[Difference] = Field(
        default=[], description="The first 300 differences from the last apply."
    )
    overrides: list[Override] = []
    approval_reason: str | None = Field(
        default=None, description="Why it needs approval where it otherwise would not."
    )
    forecast_digest: str | None = Field(default=None, description="The forecast that its plan stays within.")
    beyond_forecast: list[str] = Field(default=[], description="Why it waits in spite of its forecast.")
    plan: PlanFacts | None
    earlier_plans: list[PlanFacts]
    approvers_needed: int
    decisions: list[Decision]
    expires_at: datetime | None
    waiting: str | None = Field(default=None, description="Why its job has not started yet.")
    freeze: FreezeInForce | None = Field(default=None, description="One that keeps its apply from beginning.")
    time: datetime | None = Field(default=None, description="When it ended, or else when it began.")
    is_held: bool = Field(default=False, description="It is `queued`, and waits only for that freeze's end.")
    freeze_overrides: list[FreezeOverride] = []
    cancel_requested: bool
    allowed_actions: list[str] = Field(
        description="Which of approve, reject, cancel and override_freeze this caller can do now."
    )
    steps: list[Step]
    created_at: datetime


class RunFilter(Model):
    """A run's time is when it ended, or else when it began."""

    status: RunStatus | Literal["any", "open"] = "any"
    since: datetime | None = None
    until: datetime | None = None
    ancestor: str | None = None
    requester: str | None = None
    # True for dry runs and drift checks alone, and false for all others.
    read_only: bool | None = None
    order: Literal["asc", "desc"] = "desc"
