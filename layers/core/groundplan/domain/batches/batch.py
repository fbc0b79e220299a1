"""A batch: many runs started in order. A cascade or a file follows dependencies; an upgrade has waves."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.base.records import DUE, Entry, Listing, Record
from groundplan.domain.base.transitions import TransitionTable
from groundplan.domain.batches.member import (
    MEMBER_TRANSITIONS,
    OPEN,
    Member,
    MemberStatus,
)
from groundplan.domain.blueprints.instance import Instance
from groundplan.domain.costs.cost import Cost
from groundplan.domain.events.event import Event, FieldChange, Outcome, event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.identity.token_limit import TokenLimit
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.plans import Summary

BatchKind = Literal["cascade", "upgrade", "check", "file"]
BatchAction = Literal["update", "destroy", "dry_run", "check_drift", "apply", "adopt"]
BatchStatus = Literal["running", "approval_pending", "cancelling", "done", "stopped", "cancelled"]
BATCH_ENDED: tuple[BatchStatus, ...] = ("done", "stopped", "cancelled")
_BATCH_ENDS: dict[BatchStatus, str] = {
    "cancelling": "somebody cancels",
    "done": "every member succeeded",
    "stopped": "a member did not",
}
BATCH_TRANSITIONS: TransitionTable[BatchStatus] = TransitionTable(
    "running",
    {
        "running": {"approval_pending": "its forecast or all its open runs wait", **_BATCH_ENDS},
        "approval_pending": {"running": "somebody decides, or a run moves on", **_BATCH_ENDS},
        "cancelling": {"cancelled": "its runs have ended", "stopped": "the platform gives up"},
        "stopped": {"running": "resumed"},
        "cancelled": {"running": "resumed"},
    },
)

# The runs of one batch that have not ended. It is also the largest wave, and the most in one decision.
MOST_OPEN = 100

BATCHES = Listing("batches")
# By requester, those that have not ended.
OPEN_BATCHES_OF = Listing("batches-open-of")
# The batches whose forecast may wait for somebody.
UNDECIDED = Listing("batches-undecided")
# The same, by each of `Forecasting.within`.
UNDECIDED_WITHIN = Listing("batches-undecided-within")


class Selection(Body):
    """The provisioned resources that match every field that is given."""

    template: str | None = Field(default=None, max_length=128)
    version: str | None = Field(default=None, max_length=128, description="The version that they have now.")
    label: str | None = Field(default=None, max_length=128)
    under: str | None = Field(default=None, max_length=limits.PATH, description="An ancestor's id or path.")


class Pass(Model):
    """A walk along a long list, which goes on from one step to the next."""

    cursor: str | None = None
    # Of a resume: whether those that have succeeded are run again too.
    everything: bool = False
    # Of an update cascade: the subtree is gathered, and the walk is along the members' dependants.
    exploring: bool = False
    # The member whose dependants the cursor is in.
    member: str | None = None


class FileOptions(Model):
    run: bool = True
    take_draft: bool = False
    approve_tags: bool = False
    # Of the token that sent it.
    senders_limit: TokenLimit | None = None
    # An entry has a fault, so none is saved.
    is_faulty: bool = False
    # If the entries come from a blueprint: what its root will remember, and the key of that member.
    instance: Instance | None = None
    instance_root: str | None = None
    # Of the entries that get a stored secret of the instance, which the sender is not entitled to see.
    guarded_lines: list[int] = []
    # The batches of the instance's orders before and after this one.
    earlier_order: str | None = None
    later_order: str | None = None


ForecastStage = Literal["saving", "planning", "waiting", "released", "closed"]


class Forecasting(Model):
    """How a batch's forecast stands.

    The first approval releases the batch, which then starts each member that has the votes that it needs. If
    nobody approves anything, the forecast is closed instead, and no member starts.
    """

    stage: ForecastStage = "saving"
    cursor: str | None = None
    # These are set when it is ready.
    digest: str | None = None
    summary: Summary = Field(default_factory=Summary)
    # Its members and their ancestors, or else the organization if those are too many to list it under each.
    within: list[str] = [ORGANIZATION]
    cost: Cost | None = None
    deferred: int = 0
    denied: int = 0
    remind_at: datetime | None = None
    # When the last member's wait for votes ends, by the settings at the time.
    expires_at: datetime | None = None
    # How many members wait for votes although it is their turn, and whether to count theirs again.
    held: int = 0
    recount: bool = False
    # The batch has been cancelled, which takes the votes back.
    is_withdrawn: bool = False


class Batch(Record):
    KIND = "batch"

    kind: BatchKind
    action: BatchAction
    title: str
    # A cascade's top, and its revision when the cascade was asked for.
    root: str | None = None
    root_revision: int | None = None
    select: Selection | None = None
    # Every version that it has aimed at, and everyone who has started or resumed it. The last ones count.
    versions: list[str] = []
    requesters: list[str]
    # Both are set by a resume, which reorders `requesters`.
    started_by: str | None = None
    resumed_by: str | None = None
    # Further requesters of all its runs, and authors of what it saves: those who wrote or merged its file.
    co_authors: list[str] = []
    # The connected repository that started it.
    repository: str | None = None
    # The ids of the only resources of its selection that it takes.
    sample: list[str] | None = None
    # Of the token with which it was last started or resumed.
    limit: TokenLimit | None = None
    reason: str | None = None
    wave_sizes: list[int] = []
    concurrency: int
    file: FileOptions | None = None
    forecast: Forecasting | None = None
    # It ends with its forecast, and saves nothing.
    dry_run: bool = False
    # Of a cascade that an expiry started: when its root was to expire, and who had set that.
    expired_at: datetime | None = None
    expiry_author: str | None = None

    status: BatchStatus = "running"
    error: str | None = None
    wave: int = 0
    counts: dict[MemberStatus, int] = {}
    gathering: Pass | None = Field(default_factory=Pass)
    reopening: Pass | None = None
    cancelled_by: str | None = None
    cancellers_limit: TokenLimit | None = None
    created_at: datetime = Field(default_factory=now)
    updated_at: datetime = Field(default_factory=now)

    @property
    def ended(self) -> bool:
        return self.status in BATCH_ENDED

    @property
    def requester(self) -> str:
        """Whose runs it starts now."""
        return self.requesters[-1]

    def is_requested_by(self, caller: Caller) -> bool:
        return caller.name in self.requesters and caller.covers(self.limit)

    @property
    def starter(self) -> str:
        return self.started_by or self.requesters[0]

    @property
    def version(self) -> str | None:
        return self.versions[-1] if self.versions else None

    @property
    def scope(self) -> str | None:
        """The resource that every member is, or is under."""
        return self.select.under if self.select else self.root

    @property
    def is_held(self) -> bool:
        return self.forecast is not None and self.forecast.held > 0

    @property
    def is_closed(self) -> bool:
        return self.forecast is not None and self.forecast.stage == "closed"

    @property
    def has_saved_its_file(self) -> bool:
        """Of a file with a forecast, which saves every entry before it plans any."""
        is_past_saving = self.forecast is not None and self.forecast.stage != "saving"
        return is_past_saving and not self.count("refused")

    @property
    def may_resume(self) -> bool:
        """If not, it ended before it had all that it needs to go on, and that has been erased."""
        if self.file and (self.file.is_faulty or self.file.later_order or (self.ended and self.gathering)):
            return False
        return self.forecast is None or self.forecast.stage == "released"

    @property
    def is_undecided(self) -> bool:
        """Its forecast is ready, and may still take decisions."""
        is_ready = self.forecast is not None and self.forecast.digest is not None
        return (
            is_ready
            and not self.is_closed
            and self.status in ("running", "approval_pending")
            and self.count("waiting") > 0
        )

    @property
    def follows_references(self) -> bool:
        """A destroy never leaves its subtree."""
        return self.kind == "cascade" and self.action == "update"

    def is_outside(self, resource: Resource) -> bool:
        """Of a cascade's subtree."""
        return self.root is not None and self.root not in (resource.id, *resource.ancestors)

    @property
    def size(self) -> int:
        return sum(self.counts.values())

    @property
    def has_room(self) -> bool:
        return self.count("in_progress") < self.concurrency and self.count(*OPEN) < MOST_OPEN

    def count(self, *statuses: MemberStatus) -> int:
        return sum(self.counts.get(status, 0) for status in statuses)

    def add(self, member: Member) -> None:
        self.counts[member.status] = self.count(member.status) + 1

    def move(self, member: Member, status: MemberStatus, reason: str | None = None) -> None:
        """Changes a member's status together with the batch's counts, so both must be stored."""
        old = member.status
        member.status = MEMBER_TRANSITIONS.check(old, status)
        member.reason = reason[:2000] if reason else None
        self.counts[old] -= 1
        self.add(member)
        self.updated_at = now()

    def reopen(self, member: Member) -> None:
        member.was_declined |= member.status in ("rejected", "cancelled")
        self.move(member, "waiting")
        member.run = member.plan_digest = member.summary = member.group = member.drifted = None
        member.verdict = None
        member.beyond_forecast = []
        member.was_resumed = True

    def forget_instances_secrets(self) -> None:
        if self.file and self.file.instance:
            self.file.instance.variables = {}

    def move_to(self, status: BatchStatus) -> None:
        self.status = BATCH_TRANSITIONS.check(self.status, status)
        self.updated_at = now()

    def cancel(self, by: str) -> None:
        self.move_to("cancelling")
        self.cancelled_by = by
        if self.forecast:
            self.forecast.is_withdrawn = True

    def resume(self, by: str, everything: bool) -> None:
        """With `everything`, the members that have succeeded are run again too."""
        self.move_to("running")
        if not self.count(*OPEN):
            self.wave = 0
        self.started_by = self.starter
        self.resumed_by = by
        self.requesters = [*(name for name in self.requesters if name != by), by]
        self.cancelled_by = None
        self.error = None
        self.reopening = Pass(everything=everything)

    def event(
        self,
        type: EventType,
        actor: str,
        changes: dict[str, FieldChange] | None = None,
        outcome: Outcome = "success",
        **facts: Json,
    ) -> Event:
        known = {
            "batch": self.id,
            "action": None if self.file else self.action,
            "forecast_digest": self.forecast and self.forecast.digest,
            "template": self.select and self.select.template,
            "version": self.version,
            "reason": self.reason,
        }
        return event(type, actor, f"batches/{self.id}", changes, outcome, **{**known, **facts})

    def entries(self) -> Iterator[Entry]:
        yield Entry(BATCHES)
        if not self.ended:
            yield Entry(DUE.of(self.KIND), sortable(self.created_at))
            yield from (Entry(OPEN_BATCHES_OF.of(name)) for name in self.requesters)
        if self.is_undecided:
            yield Entry(UNDECIDED)
            yield from (
                Entry(UNDECIDED_WITHIN.of(id)) for id in (self.forecast.within if self.forecast else ())
            )


def wave_of(position: int, sizes: Sequence[int]) -> int:
    """Positions count from 0 and waves from 1. The last size repeats."""
    for wave, size in enumerate(sizes, 1):
        if position < size:
            return wave
        position -= size
    return len(sizes) + 1 + position // sizes[-1]
