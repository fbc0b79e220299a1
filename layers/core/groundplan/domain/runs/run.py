"""A run: a plan, the decision on it, and its apply."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from pydantic import Field

from groundplan.domain.base.errors import Conflict, NotFound
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.model import Model
from groundplan.domain.base.records import DUE, Entry, Listing, Record
from groundplan.domain.resources.resource import READ_ONLY, RunAction, State, Status
from groundplan.domain.resources.settings import Snapshot
from groundplan.domain.runs.plans import PolicyResult, Summary
from groundplan.domain.runs.repairs import Repairs

RunStatus = Literal[
    "queued", "planning", "approval_pending", "applying", "done", "error", "rejected", "cancelled"
]
ENDED: tuple[RunStatus, ...] = ("done", "error", "rejected", "cancelled")
Phase = Literal["destroy", "create"]
Channel = Literal["api", "portal", "slack", "mail"]

RUNS_OF = Listing("runs")
APPROVED_BY = Listing("runs-waiting-approved-by")
WAITING = Listing("runs-waiting", wide=True)


class Step(Model):
    status: RunStatus
    at: datetime


class Decision(Model):
    by: str
    decision: Literal["approved", "rejected"]
    plan_digest: str
    comment: str | None = None
    channel: Channel = "api"
    at: datetime = Field(default_factory=now)


class Vote(Decision):
    epoch: int


class Reached(Model):
    resource: str
    name: str
    template: str


class PlanFacts(Model):
    digest: str
    summary: Summary
    destroyed: list[str] = Field(default=[], description="The first 100 addresses.")
    replaced: list[str] = Field(default=[], description="The first 100 addresses.")
    untagged: list[str] = Field(default=[], description="Taggable objects that would miss the tags.")
    unaccounted: list[str] = Field(
        default=[], description="The first 100 orphans that the plan leaves out, though they may exist."
    )
    policies: list[PolicyResult] = []
    reaches: list[Reached] = Field(default=[], description="The first 100 descendants that will go stale.")
    reach_count: int = 0


class Plan(PlanFacts):
    task: str
    pages: list[int] = []


class Before(Model):
    """What an apply puts back if it turns out to have touched nothing."""

    state: State
    has_objects: bool
    used: Snapshot | None
    workspace: str
    # Tells the objects that an apply made from those that it was to replace.
    state_version: str | None = None


class Run(Record):
    KIND = "run"

    resource: str
    action: RunAction
    status: RunStatus = "queued"
    error: str | None = None
    # Why it ended, where a later approval must be told.
    ended_as: Literal["outdated", "expired"] | None = None
    requester: str
    requesters: list[str]
    reason: str | None = None
    repairs: Repairs = Field(default_factory=Repairs)
    # A dry run with temporary values. It does not occupy its resource.
    speculative: bool = False
    # It takes over an existing state, so any change that it plans needs a person.
    adopting: bool = False
    # The cascade or upgrade that started it.
    batch: str | None = None
    revision: int
    commit: str | None = None
    # The current and the staged ones, so that dropping a label in a draft escapes no policy.
    labels: list[str] = []

    phase: Phase
    # A destroy works from what was applied, not from what would be; a recreate has both.
    snapshots: dict[Phase, Snapshot]
    plan: Plan | None = None
    earlier_plans: list[Plan] = []
    votes: list[Vote] = []
    approvers_needed: int = 0
    remind_at: datetime | None = None
    expires_at: datetime | None = None

    job: str | None = None
    # Every task handed to a runner, in order, and whether the last one is still being worked on.
    tasks: list[str] = []
    task_open: bool = False
    # Why its job has not started.
    waiting: str | None = None
    # For a scheduled check: the resource's last run when it began. Any later run outdates it.
    follows: str | None = None
    # The tasks whose rescued state it has put in place.
    restored: list[str] = []
    cancel_requested_by: str | None = None
    status_before: Status
    before: Before | None = None
    state_version_before: str | None = None
    # Set once the bundles, which hold secrets, are gone.
    cleaned: bool = False
    steps: list[Step] = []
    created_at: datetime = Field(default_factory=now)

    @property
    def ended(self) -> bool:
        return self.status in ENDED

    @property
    def read_only(self) -> bool:
        return self.action in READ_ONLY

    @property
    def is_scheduled(self) -> bool:
        return self.speculative and self.action == "check_drift"

    @property
    def snapshot(self) -> Snapshot:
        return self.snapshots[self.phase]

    @property
    def is_touching(self) -> bool:
        """A runner may be changing infrastructure at this moment."""
        return self.status == "applying" and self.task_open

    @property
    def approvals(self) -> list[Vote]:
        digest = self.plan and self.plan.digest
        return [vote for vote in self.votes if vote.decision == "approved" and vote.plan_digest == digest]

    def find_plan(self, digest: str | None = None) -> Plan:
        """The current plan, or the one with this digest, which may be the first half of a recreate."""
        if self.plan is None and digest is None:
            why = "ended without a plan" if self.ended else "has no plan yet"
            raise Conflict(f"The run {why}. Its log says more.", code="no_plan")
        for plan in (self.plan, *self.earlier_plans):
            if plan and digest in (None, plan.digest):
                return plan
        raise NotFound("The run has no plan with that digest.")

    def entries(self) -> Iterator[Entry]:
        yield Entry(RUNS_OF.of(self.resource))
        if self.status == "approval_pending":
            yield Entry(WAITING)
            yield from (Entry(APPROVED_BY.of(vote.by)) for vote in self.approvals)
            yield Entry(DUE.of(self.KIND), sortable(min(t for t in (self.remind_at, self.expires_at) if t)))
        elif not self.cleaned:
            yield Entry(DUE.of(self.KIND), sortable(self.created_at))


def resource_status(run: Run, touched: bool = False) -> Status:
    """The status that a run gives its resource."""
    match run.status:
        case "planning" | "applying":
            return "in_progress"
        case "cancelled":
            return "error" if touched else run.status_before
        case status:
            return status
