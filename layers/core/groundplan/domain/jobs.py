"""A job: one start of the runner, on whatever compute the stack has."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.records import DUE, Claim, Entry, Listing, Record

QUEUED_JOBS = Listing("jobs-queued")
ACTIVE_JOBS = Listing("jobs-active")

# For the start before the claim, and for tofu to stop and save its state.
_MARGIN = timedelta(minutes=10)

JobKind = Literal["run", "import", "policy"]


class Job(Record):
    KIND = "job"

    kind: JobKind
    # The run, version or policy check that it works for.
    subject: str
    status: Literal["queued", "starting", "running", "ended"] = "queued"
    # Holding one of the numbered slots is what keeps jobs within the concurrency limit.
    slot: int | None = None
    attempt: int = 0
    # Why the compute service last refused to start it, and when to ask again.
    refusal: str | None = None
    retry_at: datetime | None = None
    compute_id: str | None = None
    # The compute service's own time limit.
    minutes: int | None = None
    claimed_at: datetime | None = None
    # Chosen by the runner that won the claim.
    nonce: str | None = None
    lock_owner: str | None = None
    # Until when the runner waits for a quick approval instead of ending.
    idle_until: datetime | None = None
    queued_at: datetime = Field(default_factory=now)
    seen_at: datetime = Field(default_factory=now)
    task_started_at: datetime | None = None
    # When a cancelled task has had its time to stop by itself.
    stop_at: datetime | None = None
    # Why the platform had the compute service stop it.
    stopped_because: str | None = None
    # Set once the compute service has said that it is dead.
    died_at: datetime | None = None
    # How often the platform has turned to the state's storage to conclude an apply.
    storage_attempts: int = 0

    @property
    def driver(self) -> str:
        """The id under which the state machine drives it."""
        return self.subject if self.kind == "run" else self.id

    def time_for_task(self, wanted: int) -> int:
        """In seconds. A task must stop by itself before the compute service kills it."""
        if not (self.minutes and self.claimed_at):
            return wanted
        left = self.claimed_at + timedelta(minutes=self.minutes) - _MARGIN - now()
        return max(1, min(wanted, int(left.total_seconds())))

    def end(self) -> None:
        self.status, self.slot = "ended", None

    def entries(self) -> Iterator[Entry]:
        if self.status == "ended":
            return
        yield Entry(QUEUED_JOBS if self.status == "queued" else ACTIVE_JOBS)
        if self.kind != "run":
            yield Entry(DUE.of(self.KIND), sortable(self.queued_at))

    def claims(self) -> Iterator[Claim]:
        if self.slot is not None:
            yield Claim(f"slot:{self.slot}")

    def discard_after(self) -> datetime | None:
        return self.seen_at + timedelta(days=30) if self.status == "ended" else None
