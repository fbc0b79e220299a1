"""One member's forecast, and whether an approval of the whole can count for it."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.costs.cost import Cost
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.settings import Settings
from groundplan.domain.resources.states import RunAction
from groundplan.domain.runs.approval_rules import ApprovalRules
from groundplan.domain.runs.plans import Plan, Summary
from groundplan.domain.runs.run import Run

FORECASTS = Listing("forecasts")
# By batch and status, of those that have not ended.
UNFINISHED = Listing("forecasts-unfinished")

ForecastStatus = Literal["waiting", "planning", "ended"]

# The artifact that holds its `comparison.Terms`.
TERMS = "terms"
_CHANGES_KEPT = 50


class Forecast(Record):
    """It has its member's id."""

    KIND = "forecast"

    batch: str
    key: str
    rank: int
    # The keys of those that may have to be forecast first. Not all of them are members.
    follows: list[str] = []
    status: ForecastStatus = "waiting"
    # The job that makes its plan. The job's id is also that of its one task.
    job: str | None = None
    # The id of the run that it stands for. No such run is stored.
    run: str | None = None
    action: RunAction | None = None
    version: str | None = None
    plan: Plan | None = None
    # Why it has no plan, although its member may need a run.
    deferred: str | None = None
    # The keys of the members whose outputs it reads.
    reads: list[str] = []
    # One of those is deferred, or reads one that is.
    reads_deferred: bool = False
    # In words, which resources it would make stale that are no members.
    leaves_stale: str | None = None
    # The ids of its resource and of that one's ancestors.
    within: list[str] = []
    # What its job has said that its plan will add to the monthly cost, before it has reported the plan.
    announced_change: float = 0
    requesters: list[str] = []
    changes: list[Difference] = []
    # The fingerprint of the settings that the resource had staged at the time.
    settings: str | None = None
    # Why its run would need a person even where approval is off.
    approval_reason: str | None = None
    # Whether its run would need one where approval is on. A policy may let it through.
    needs_person: bool = False
    created_at: datetime = Field(default_factory=now)

    @property
    def summary(self) -> Summary:
        return self.plan.summary if self.plan else Summary()

    @property
    def monthly_change(self) -> float:
        if self.status == "planning":
            return max(self.announced_change, 0)
        return self.plan.cost.monthly_change if self.plan and self.plan.cost and not self.is_denied else 0

    @property
    def is_denied(self) -> bool:
        return self.plan is not None and self.plan.is_denied

    @property
    def may_change(self) -> bool:
        return self.deferred is not None or not self.summary.changes_nothing

    def note_run(self, run: Run) -> None:
        self.run = run.id
        self.action = run.action
        self.version = run.snapshot.version
        self.requesters = run.requesters
        self.changes = run.changes[:_CHANGES_KEPT]

    def end(self, deferred: str | None = None) -> None:
        self.status = "ended"
        self.deferred = deferred[:4000] if deferred else None

    def is_edited(self, settings: Settings) -> bool:
        return self.settings not in (None, settings.fingerprint)

    def why_asked_again(self, rules: ApprovalRules) -> str | None:
        """What is known beforehand to keep an approval of the forecast from counting for its run."""
        if self.deferred:
            return "It could not be forecast."
        if self.plan is None:
            return None
        if self.reads_deferred:
            return "It reads an output of a resource that could not be forecast."
        if self.needs_approval(rules) and not rules.by_forecast:
            return "Its settings forbid approval by forecast."
        return None

    def needs_approval(self, rules: ApprovalRules) -> bool:
        return self.approval_reason is not None or (rules.required and self.needs_person)

    def entries(self) -> Iterator[Entry]:
        order = f"{self.rank:06d}"
        yield Entry(FORECASTS.of(self.batch), order)
        if self.status != "ended":
            yield Entry(UNFINISHED.of(self.batch, self.status), order)


def total(forecasts: Iterable[Forecast]) -> Summary:
    return Summary.of_all(each.summary for each in forecasts)


def total_cost(forecasts: Iterable[Forecast]) -> Cost:
    return Cost.total(each.plan.cost for each in forecasts if each.plan and each.plan.cost)


def expiry(ready_at: datetime, rules: ApprovalRules) -> datetime:
    return ready_at + timedelta(hours=rules.expires_after_hours)
