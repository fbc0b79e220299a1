"""A run: a plan, the decision on it, and its apply."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from groundplan.domain.base.errors import Conflict, NotFound
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.model import Model
from groundplan.domain.base.records import DUE, Entry, Listing, Record
from groundplan.domain.base.transitions import IllegalTransition, TransitionTable
from groundplan.domain.base.values import Sealed
from groundplan.domain.freezes import FreezeInForce, FreezeOverride
from groundplan.domain.identity.principals import Caller, Organization, Principal
from groundplan.domain.policies import may_read
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.inheritance import Override
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.parts import ActiveRun, BeforeApply
from groundplan.domain.resources.settings import DEBUG_LOG, Snapshot
from groundplan.domain.resources.states import READ_ONLY, RunAction, Status
from groundplan.domain.runs.approval_rules import ApprovalRules
from groundplan.domain.runs.plans import Plan
from groundplan.domain.runs.repairs import Repairs

RunStatus = Literal[
    "queued", "planning", "approval_pending", "applying", "done", "error", "rejected", "cancelled"
]
ENDED: tuple[RunStatus, ...] = ("done", "error", "rejected", "cancelled")
RUN_TRANSITIONS: TransitionTable[RunStatus] = TransitionTable(
    "queued",
    {
        "queued": {
            "planning": "a runner takes it",
            "applying": "the freeze ends that held an approved plan",
            "approval_pending": "that freeze ends, and votes have lapsed",
            "error": "no runner starts",
            "cancelled": "cancelled or outdated",
        },
        "planning": {
            "approval_pending": "the plan needs people",
            "applying": "no approval is needed",
            "queued": "a freeze holds it",
            "done": "a dry run or drift check",
            "rejected": "a check or a policy denies",
            "error": "the plan fails",
            "cancelled": "cancelled or outdated",
        },
        "approval_pending": {
            "applying": "enough approvals",
            "queued": "a freeze holds it",
            "rejected": "somebody rejects",
            "error": "the platform gives up",
            "cancelled": "cancelled, outdated or expired",
        },
        "applying": {
            "planning": "second half of a recreate",
            "queued": "a freeze begins before its apply",
            "done": "applied",
            "error": "the apply fails",
            "cancelled": "cancelled or outdated",
        },
    },
)
Phase = Literal["destroy", "create"]
Verdict = Literal["approved", "rejected"]
Channel = Literal["api", "portal", "slack", "mail"]

_ERROR_CHARACTERS = 8000
_CHANGES_KEPT = 300
# The field of a policy's input that each kind of difference shows in.
_POLICY_FIELDS = {"labels": "labels", "tag": "tags", "name": "resource"}
_POLICY_INPUT = (*_POLICY_FIELDS, "version", "variable")

RUNS_OF = Listing("runs")
APPROVED_BY = Listing("runs-waiting-approved-by")
WAITING = Listing("runs-waiting", wide=True)
WAITING_WITHIN = Listing("runs-waiting-within", loose=True)
# These are ordered by `Run.time`.
RUNS = Listing("runs-all", wide=True, loose=True)
RUNS_WITHIN = Listing("runs-within", wide=True, loose=True)
RUNS_BY = Listing("runs-by", wide=True, loose=True)
# By status, or `open` for all that have not ended.
RUNS_IN = Listing("runs-in-status", wide=True, loose=True)
HELD_RUNS = Listing("runs-held")


class Step(Model):
    status: RunStatus
    at: datetime


class Decision(Model):
    by: str
    decision: Verdict
    plan_digest: str
    comment: str | None = None
    channel: Channel = "api"
    at: datetime = Field(default_factory=now)
    forecast_digest: str | None = Field(
        default=None, description="The forecast that was approved, if the plan itself was not."
    )


class Vote(Decision):
    epoch: int


class Run(Record):
    KIND = "run"

    resource: str
    # The resource's ancestors, for the lists alone.
    ancestors: list[str] = []
    action: RunAction
    status: RunStatus = "queued"
    error: str | None = None
    # Why it ended, where a later approval must be told.
    ended_as: Literal["outdated", "expired"] | None = None
    requester: str
    requesters: list[str]
    reason: str | None = None
    repairs: Repairs = Field(default_factory=Repairs)
    # By address, the ids to import that are secrets. `repairs.imports` has a placeholder for each.
    secret_imports: dict[str, Sealed] = {}
    # For its plan: each secret reference that a destroy or a drift check could not read.
    secret_warnings: list[str] = []
    # A dry run with temporary values. It does not occupy its resource.
    speculative: bool = False
    # It plans a pull request's code: see `Version.is_unreviewed`.
    is_unreviewed: bool = False
    # It takes over an existing state, so any change that it plans needs a person.
    adopting: bool = False
    # The batch that started it.
    batch: str | None = None
    # The ids of the batch members that follow it. A later file can take up a run that is under way.
    members: list[str] = []
    # The id of the forecast that its plan is compared with, and why the approval of that does not count.
    forecast: str | None = None
    beyond_forecast: list[str] = []
    # The digest of the batch's forecast, once the plan has been found to stay within it.
    forecast_digest: str | None = None
    # It is never stored or applied: a forecast plans it, to show what a later run will do.
    is_foreseen: bool = False
    # The abstract resource whose expiry started it, and when that was to expire.
    expired: tuple[str, datetime] | None = None
    revision: int
    commit: str | None = None
    # The current and the staged ones, so that dropping a label in a draft escapes no policy.
    labels: list[str] = []

    phase: Phase
    # A destroy works from what was applied, not from what would be; a recreate has both.
    snapshots: dict[Phase, Snapshot]
    # What differs from the last apply, and the own values that replace inherited ones.
    changes: list[Difference] = []
    overrides: list[Override] = []
    plan: Plan | None = None
    # Why it waits although its plan is empty, a policy would pass it, or the settings ask for no approval.
    approval_reason: str | None = None
    earlier_plans: list[Plan] = []
    votes: list[Vote] = []
    approvers_needed: int = 0
    remind_at: datetime | None = None
    expires_at: datetime | None = None

    # Its plan lacks nothing but the end of this freeze. It is then `queued`, and has no job.
    held_by: FreezeInForce | None = None
    freeze_overrides: list[FreezeOverride] = []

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
    # A dry run or drift check that reads a copy of the state, and not the file in the storage.
    plans_on_copy: bool = False
    cancel_requested_by: str | None = None
    status_before: Status
    before: BeforeApply | None = None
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
        return self.action in READ_ONLY or self.is_foreseen

    @property
    def member_ids(self) -> list[str]:
        """A run that was stored without `members` has one, whose id is made of its batch and its resource."""
        return self.members or ([f"{self.batch}.{self.resource}"] if self.batch else [])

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
        """The votes for the current plan."""
        if self.plan is None:
            return []
        digest = self.plan.digest
        return [vote for vote in self.votes if vote.decision == "approved" and vote.plan_digest == digest]

    @property
    def has_quorum(self) -> bool:
        return len(self.approvals) >= self.approvers_needed

    @property
    def as_active(self) -> ActiveRun | None:
        """What its resource keeps of it, until it ends."""
        if self.ended:
            return None
        approvers = [vote.by for vote in self.approvals]
        active = ActiveRun(id=self.id, action=self.action, requesters=self.requesters, approvers=approvers)
        if self.plan and self.plan.cost:
            active.monthly_after = self.plan.cost.monthly_after
        return active

    def resource_status(self, touched: bool = False) -> Status:
        """The status that it gives its resource. With `touched`, its apply may have changed something."""
        match self.status:
            case "planning" | "applying":
                return "in_progress"
            case "cancelled":
                return "error" if touched else self.status_before
            case status:
                return status

    def move_to(self, status: RunStatus) -> None:
        if self.status == "queued" and status in ("applying", "approval_pending") and self.held_by is None:
            raise IllegalTransition(f"Only a run that a freeze holds goes from queued to {status}.")
        self.status = RUN_TRANSITIONS.check(self.status, status)
        self.waiting = None
        self.held_by = None
        if not self.steps or self.steps[-1].status != status:
            self.steps.append(Step(status=status, at=now()))

    def end(self, status: RunStatus, error: str | None = None) -> None:
        self.move_to(status)
        self.error = error[:_ERROR_CHARACTERS] if error else None
        self.task_open = False

    def outdate(self, message: str) -> None:
        self.end("cancelled", message)
        self.ended_as = "outdated"

    def has_expired(self, moment: datetime) -> bool:
        return self.status == "approval_pending" and self.expires_at is not None and self.expires_at <= moment

    def expire(self, message: str = "The plan expired before it was approved. Start a new run.") -> None:
        self.end("cancelled", message)
        self.ended_as = "expired"

    def take_reminder(self, moment: datetime) -> bool:
        """Whether the one reminder is due. It is then marked as sent."""
        if self.status != "approval_pending" or self.remind_at is None or self.remind_at > moment:
            return False
        self.remind_at = None
        return True

    def request_cancel(self, by: str) -> bool:
        """False if somebody has asked already."""
        if self.ended:
            raise Conflict(f"The run has already ended as {self.status}.", code="run_ended")
        if self.cancel_requested_by:
            return False
        self.cancel_requested_by = by
        return True

    def hold(self, freeze: FreezeInForce) -> None:
        self.move_to("queued")
        self.held_by = freeze
        self.waiting = str(freeze)

    @property
    def has_own_approvals(self) -> bool:
        """People have approved this very plan, and not only its forecast."""
        return any(vote.forecast_digest is None for vote in self.approvals)

    def drop_plan(self) -> None:
        """To plan again. The approvals of its forecast are counted anew for the next plan."""
        self.votes = [vote for vote in self.votes if vote not in self.approvals]
        self.plan = None
        self.approval_reason = None
        self.beyond_forecast = []
        self.forecast_digest = None
        self.move_to("queued")

    def open_task(self, id: str) -> None:
        self.tasks.append(id)
        self.task_open = True

    def close_task(self) -> None:
        self.task_open = False

    def begin_second_half(self, commit: str | None) -> None:
        """Turns a recreate from destroying to creating. The first plan's votes do not count for the next."""
        self.earlier_plans.append(self.find_plan())
        self.phase = "create"
        self.plan = None
        self.before = None
        self.approval_reason = None
        self.commit = commit

    def note_changes(self, changes: list[Difference]) -> None:
        """The author of any change counts as a requester, and so cannot approve."""
        self.changes = changes[:_CHANGES_KEPT]
        self.add_requesters({name for each in changes for name in each.authors})

    def add_requesters(self, names: set[str]) -> None:
        self.requesters = sorted({*self.requesters, *names})

    def guard_policies(self, policies: Mapping[str, str], name_is_known: bool = True) -> None:
        """Asks for a person if the run changes what a policy reads, given the Rego of each policy in scope.

        Otherwise a writer could drop the label that a policy looks for, and then do what it forbids.
        """
        self.approval_reason = None
        for name, rego in policies.items():
            read = [
                each.subject
                for each in self.changes
                if each.kind in _POLICY_FIELDS and may_read(rego, _POLICY_FIELDS[each.kind])
            ]
            if read:
                self.approval_reason = f"It changes {', '.join(read[:5])}, which the policy {name} reads."
            elif not name_is_known and may_read(rego, "resource"):
                self.approval_reason = f"The policy {name} reads the name, which may have changed."

    def needs_approval(self, rules: ApprovalRules) -> bool:
        plan = self.find_plan()
        if self.approval_reason or self.beyond_forecast:
            return True
        if plan.summary.changes_nothing:
            # Policies also see the version and the variables, which an empty plan would change unseen.
            changes_input = self.action == "update" and any(
                each.kind in _POLICY_INPUT for each in self.changes
            )
            return rules.required and bool(plan.policies) and changes_input
        if self.adopting:
            return True
        passed_by_policy = any(result.outcome == "auto_approve" for result in plan.policies)
        return rules.required and (bool(self.repairs) or not passed_by_policy)

    def skip_approval(self) -> None:
        self.approvers_needed = 0

    def take_votes(self, votes: list[Vote], rules: ApprovalRules) -> None:
        """For approvals of its forecast, which count for its plan."""
        self.votes += votes
        self.approvers_needed = rules.approvers

    def await_approval(self, rules: ApprovalRules, moment: datetime) -> None:
        self.approvers_needed = rules.approvers
        self.expires_at = moment + timedelta(hours=rules.expires_after_hours)
        self.remind_at = moment + timedelta(hours=rules.remind_after_hours)
        self.move_to("approval_pending")

    def require_waiting(self, digest: str | None) -> None:
        """Refuses unless the plan with this digest waits for a decision. None stands for whichever waits."""
        is_current = self.plan is not None and digest == self.plan.digest
        if not is_current and any(plan.digest == digest for plan in self.earlier_plans):
            raise Conflict(
                "That was this run's earlier plan, which has been applied. Read its new one.",
                code="plan_outdated",
            )
        if self.status != "approval_pending":
            raise self.why_not_waiting()
        if digest is not None and not is_current:
            raise Conflict(
                "That is not the digest of the plan that waits. Read the run again.", code="plan_mismatch"
            )

    def why_not_waiting(self) -> Conflict:
        if self.ended_as:
            code = "plan_outdated" if self.ended_as == "outdated" else "approval_expired"
            return Conflict(self.error or "", code=code)
        if self.held_by:
            return Conflict(f"The run waits for no approval. {self.held_by}", code="change_freeze")
        if self.status in ("queued", "planning"):
            return Conflict("The run has no plan to decide on yet.", code="not_awaiting_approval")
        detail = f"The run no longer waits for a decision: it is {self.status}."
        if self.votes:
            detail += f" {self.votes[-1].by} {self.votes[-1].decision} it."
        return Conflict(detail, code="not_awaiting_approval")

    def vote(self, voter: Principal, verdict: Verdict, comment: str | None, channel: Channel) -> None:
        """The caller has checked that the voter may decide; see `actions.decider_obstacle`."""
        self.require_waiting(None)
        self.votes.append(
            Vote(
                by=voter.id,
                epoch=voter.epoch,
                decision=verdict,
                plan_digest=self.find_plan().digest,
                comment=comment,
                channel=channel,
            )
        )

    def recount(
        self, lineage: Lineage, organization: Organization, voters: Mapping[str, Principal]
    ) -> list[str]:
        """Takes the quorum from today's settings, and drops each vote that its voter could not cast today.

        Gives a sentence for each vote that was dropped.
        """
        rules = lineage.approval(organization)
        self.approvers_needed = rules.approvers
        reasons = []
        for vote in self.approvals:
            voter = voters[vote.by]
            if vote.epoch != voter.epoch:
                reasons.append(f"{vote.by} was disabled.")
            elif not lineage.allows(Caller(voter, organization), "owner"):
                reasons.append(f"{vote.by} is no longer an owner of {lineage.resource.title}.")
            elif vote.by in self.requesters and not rules.allow_self:
                reasons.append(f"{vote.by} is a requester, and requesters may no longer approve.")
            else:
                continue
            self.votes.remove(vote)
        return reasons

    def logs(self, with_debug: bool) -> list[str]:
        """The parts of its log, in order. A task's debug log is there only once the task has ended."""
        if not (with_debug and any(each.run_options.log_level for each in self.snapshots.values())):
            return self.tasks
        parts = [part for task in self.tasks for part in (task, f"{task}/{DEBUG_LOG}")]
        return parts[:-1] if self.task_open else parts

    def secrets(self) -> list[Sealed]:
        values = [item.value for snapshot in self.snapshots.values() for item in snapshot.inputs.values()]
        return [*(value.sealed for value in values if value.sealed), *self.secret_imports.values()]

    def find_plan(self, digest: str | None = None) -> Plan:
        """The current plan, or the one with this digest, which may be the first half of a recreate."""
        if self.plan is None and digest is None:
            why = "ended without a plan" if self.ended else "has no plan yet"
            raise Conflict(f"The run {why}. Its log says more.", code="no_plan")
        for plan in (self.plan, *self.earlier_plans):
            if plan and digest in (None, plan.digest):
                return plan
        raise NotFound("The run has no plan with that digest.")

    @property
    def time(self) -> datetime:
        """When it ended, or else when it began."""
        return self.steps[-1].at if self.ended and self.steps else self.created_at

    def entries(self) -> Iterator[Entry]:
        yield Entry(RUNS_OF.of(self.resource))
        within, time = (self.resource, *self.ancestors), sortable(self.time)
        by_time = [RUNS, RUNS_IN.of(self.status if self.ended else "open"), *map(RUNS_WITHIN.of, within)]
        by_time += map(RUNS_BY.of, {self.requester, *self.requesters})
        yield from (Entry(listing, time) for listing in by_time)
        if self.status == "approval_pending":
            yield Entry(WAITING)
            yield from (Entry(WAITING_WITHIN.of(id)) for id in within)
            yield from (Entry(APPROVED_BY.of(vote.by)) for vote in self.approvals)
            deadlines = [moment for moment in (self.remind_at, self.expires_at) if moment]
            yield Entry(DUE.of(self.KIND), sortable(min(deadlines)))
        elif self.held_by:
            yield Entry(HELD_RUNS)
            yield Entry(DUE.of(self.KIND), sortable(self.held_by.until))
        elif not self.cleaned:
            yield Entry(DUE.of(self.KIND), sortable(self.created_at))
