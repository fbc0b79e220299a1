"""A batch's forecast, and the decisions on it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from groundplan.domain.base.model import Model
from groundplan.domain.checks.results import CheckResult
from groundplan.domain.costs.cost import Cost
from groundplan.domain.freezes import FreezeInForce, FreezeOverride
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.states import RunAction
from groundplan.domain.runs.plans import PolicyResult, Summary
from groundplan.domain.runs.run import Channel, Verdict
from groundplan.wire.runs import Overridable, Remark


class ForecastApproval(Overridable):
    forecast_digest: str = Field(max_length=200)


class ForecastRejection(Remark):
    forecast_digest: str | None = Field(default=None, max_length=200)


class ForecastDecision(Model):
    by: str
    decision: Verdict
    comment: str | None
    channel: Channel
    at: datetime
    members: int = Field(description="How many members it was made for.")


class ForecastView(Model):
    """The figures cover the members that you may read."""

    digest: str
    summary: Summary
    cost: Cost | None = Field(default=None, description="Of the members that have a plan, at list prices.")
    freeze_overrides: list[FreezeOverride] = []
    freeze: FreezeInForce | None = Field(default=None, description="One that keeps it from being approved.")
    deferred: int = Field(description="How many members could not be forecast.")
    denied: int = Field(default=0, description="How many members' forecasts are denied.")
    waiting: int = Field(default=0, description="How many members still lack an approval.")
    released: bool = Field(default=False, description="It has been approved, at least for some members.")
    expires_at: datetime | None = None
    decisions: list[ForecastDecision] = []


MemberApproval = Literal["not_needed", "waiting", "approved", "rejected", "expired", "asked_again"]


class MemberForecast(Model):
    summary: Summary
    deferred: str | None = Field(description="Why it could not be forecast.")
    action: RunAction | None = Field(default=None, description="Null if it needs no run.")
    version: str | None = None
    destroyed: list[str] = Field(default=[], description="The first 100 addresses.")
    replaced: list[str] = Field(default=[], description="The first 100 addresses.")
    cost: Cost | None = None
    checks: list[CheckResult] = []
    policies: list[PolicyResult] = []
    warnings: list[str] = []
    changes: list[Difference] = Field(default=[], description="The first 50 differences from its last apply.")
    requesters: list[str] = []
    approval: MemberApproval | None = Field(default=None, description="Null in a dry run.")
    asked_again: str | None = Field(default=None, description="Why its own plan will need an approval.")
    approval_reason: str | None = Field(
        default=None, description="Why it needs approval where it otherwise would not."
    )
    approvers: list[str] = []
    approvers_needed: int = 0
    may_approve: bool = Field(default=False, description="Your approval of the forecast would count for it.")
