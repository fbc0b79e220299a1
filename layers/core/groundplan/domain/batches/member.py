"""A member: one resource's part in a batch."""

from collections.abc import Iterator
from typing import Literal

from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.base.transitions import TransitionTable
from groundplan.domain.manifests import AdoptionVerdict, EntryFacts, PendingEntry
from groundplan.domain.runs.plans import Summary
from groundplan.domain.runs.run import Run

MemberStatus = Literal[
    "waiting",
    "in_progress",
    "approval_pending",
    "done",
    "skipped",
    "error",
    "rejected",
    "cancelled",
    "refused",
    "blocked",
]
OPEN: tuple[MemberStatus, ...] = ("in_progress", "approval_pending")
SUCCEEDED: tuple[MemberStatus, ...] = ("done", "skipped")
# Its run ended badly.
FAILED: tuple[MemberStatus, ...] = ("error", "rejected", "cancelled")
# What a resume tries again.
STOPPED: tuple[MemberStatus, ...] = (*FAILED, "refused", "blocked")

_RUN_ENDS: dict[MemberStatus, str] = {
    "done": "its run succeeds",
    "error": "its run fails",
    "rejected": "its plan is rejected",
    "cancelled": "its run is cancelled",
}
MEMBER_TRANSITIONS: TransitionTable[MemberStatus] = TransitionTable(
    "waiting",
    {
        "waiting": {
            "in_progress": "its run starts",
            "skipped": "it needs no run",
            "done": "its entry is saved, and needs no run",
            "refused": "its run cannot start",
            "blocked": "one before it stopped",
            "rejected": "its forecast is rejected",
            "cancelled": "its forecast expires",
        },
        "in_progress": {"approval_pending": "its plan waits", **_RUN_ENDS},
        "approval_pending": {"in_progress": "approved", **_RUN_ENDS},
        **{status: {"waiting": "resumed"} for status in STOPPED},
        **{status: {"waiting": "resumed with another version"} for status in SUCCEEDED},
    },
)
MEMBERS = Listing("batch-members")
QUEUED = Listing("batch-queued")
PARKED = Listing("batch-parked")
UNDER_WAY = Listing("batch-under-way")
CHANGED = Listing("batch-changed")
LEFT_BELOW = Listing("batch-left-below")
UNEXPLORED = Listing("batch-unexplored")
HELD = Listing("batch-held")
# By `PendingEntry.place`, the members of any batch that will save that resource.
PENDING_AT = Listing("batch-entries-pending")


def member_id(batch: str, key: str) -> str:
    return f"{batch}.{key}"


class Member(Record):
    """One resource's part in a batch."""

    KIND = "member"

    batch: str
    # Of an entry whose resource does not exist yet, the id that is set aside for it.
    resource: str
    title: str
    entry: EntryFacts | None = None
    pending: PendingEntry | None = None
    # While its resource does not exist: its path, and the nearest resources above it that do.
    future_path: str | None = None
    anchors: list[str] = []
    # Its entry has gone from its instance's blueprint, so it is destroyed.
    is_gone: bool = False
    # Its place in the order: an upgrade's wave, or a level of a cascade.
    rank: int
    # The keys of its ancestors and sources: those that it waits for, or in a destroy those that wait for it.
    follows: list[str] = []
    precedes: list[str] = []
    # Resources outside the cascade's subtree may depend on it, and have not been gathered yet.
    unexplored: bool = False

    status: MemberStatus = "waiting"
    reason: str | None = None
    # The one member that it waits for at present. It is not looked at again before that has ended.
    parked_on: str | None = None
    awaited: bool = False
    # Its turn has come, and its forecast lacks votes.
    held: bool = False
    was_resumed: bool = False
    # It had been rejected or cancelled before that.
    was_declined: bool = False
    # Its plan did more than its forecast, so the same is assumed of those that read its outputs.
    left_forecast: bool = False
    # A change freeze holds its run.
    is_held: bool = False
    beyond_forecast: list[str] = []
    run: str | None = None
    # Its run has moved on, and the batch has not looked yet.
    behind: bool = False
    plan_digest: str | None = None
    summary: Summary | None = None
    group: str | None = None
    drifted: bool | None = None
    verdict: AdoptionVerdict | None = None

    @property
    def key(self) -> str:
        """It never changes. It is the resource's id, unless somebody else made that resource first."""
        return self.id.partition(".")[2]

    @property
    def name(self) -> str:
        return self.title.partition("/")[2]

    @property
    def exists(self) -> bool:
        return self.future_path is None

    @property
    def ended(self) -> bool:
        return self.status in SUCCEEDED or self.status in STOPPED

    def entries(self) -> Iterator[Entry]:
        order = f"{self.rank:06d}"
        yield Entry(MEMBERS.of(self.batch), order)
        if self.unexplored:
            yield Entry(UNEXPLORED.of(self.batch))
        if self.parked_on:
            yield Entry(PARKED.of(self.batch, self.parked_on))
        elif self.status == "waiting":
            yield Entry((HELD if self.held else QUEUED).of(self.batch), order)
        if self.pending and self.status == "waiting":
            yield Entry(PENDING_AT.of(self.pending.place))
        if self.status in OPEN:
            yield Entry(UNDER_WAY.of(self.batch), order)
        if self.behind or (self.awaited and self.ended):
            yield Entry(CHANGED.of(self.batch))
        if self.status not in SUCCEEDED:
            yield from (Entry(LEFT_BELOW.of(self.batch, ancestor)) for ancestor in self.precedes)


def member_status(run: Run) -> MemberStatus:
    match run.status:
        case "queued" | "planning" | "applying":
            return "in_progress"
        case status:
            return status
