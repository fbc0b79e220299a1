"""A job: the work that one runner does for a run, a forecast, an import or a policy trial."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from math import inf
from typing import Literal

from pydantic import Field, PrivateAttr

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict
from groundplan.domain.base.ids import digest, now, sortable
from groundplan.domain.base.model import Model
from groundplan.domain.base.records import DUE, Claim, Entry, Listing, Record
from groundplan.domain.base.transitions import TransitionTable

QUEUED_JOBS = Listing("jobs-queued")
ACTIVE_JOBS = Listing("jobs-active")
# All together and by pool, the ended jobs whose runners wait for another.
SPARE_RUNNERS = Listing("runners-spare")

# For the start before the claim, and for tofu to stop and save its state.
_MARGIN = timedelta(minutes=10)

# A job that its compute service calls alive is stopped after this much silence.
_HUNG_AFTER = timedelta(minutes=30)
_LONGEST_TASK = timedelta(seconds=limits.APPLY_SECONDS, minutes=15)
_LONGEST_PAUSE_SECONDS = 300
_MOST_RESTARTS = 2
# An older runner takes no further job, so that each has nearly all of the compute service's time limit.
_OLDEST_SPARE_MINUTES = 30
_USED_SHARE_OF_LIMIT = 0.05

JobKind = Literal["run", "import", "policy", "tags", "forecast"]
# The unique constraint that lets only one job list tags at a time.
TAGS_JOB = "job:tags"


JobStatus = Literal["queued", "starting", "running", "ended"]
JOB_TRANSITIONS: TransitionTable[JobStatus] = TransitionTable(
    "queued",
    {
        "queued": {"starting": "a slot is free", "ended": "its run ends first"},
        "starting": {
            "running": "the runner claims it",
            "queued": "no capacity, or its runner died first",
            "ended": "it cannot start, or its run ends",
        },
        "running": {"ended": "no task is left, or the runner is lost"},
    },
)


class Pool(Model):
    """Jobs that may take turns on one runner: those of one batch that get the same credentials."""

    batch: str
    integrations: list[str]
    storage: str

    @property
    def key(self) -> str:
        return digest([self.batch, sorted(self.integrations), self.storage])


class Job(Record):
    KIND = "job"

    kind: JobKind
    # The run, version, policy check or forecast that it works for.
    subject: str
    status: JobStatus = "queued"
    # Holding one of the numbered slots is what keeps jobs within the concurrency limit.
    slot: int | None = None
    attempt: int = 0
    # How often its runner died before the claim.
    restarts: int = 0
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
    pool: Pool | None = None
    # When its runner claimed its first job, if that was an earlier one.
    runner_since: datetime | None = None
    # Until when the runner of this ended job waits for another job of the pool.
    spare_until: datetime | None = None
    # The job that its runner went on to.
    successor: str | None = None
    _spare_seconds: float = PrivateAttr(0)

    @property
    def driver(self) -> str:
        """The id under which the state machine drives it."""
        return self.subject if self.kind == "run" else self.id

    def time_for_task(self, wanted: int) -> int:
        """In seconds. A task must stop by itself before the compute service kills it."""
        if not (self.minutes and self.claimed_at):
            return wanted
        left = (self.runner_since or self.claimed_at) + timedelta(minutes=self.minutes) - _MARGIN - now()
        return max(1, min(wanted, int(left.total_seconds())))

    def take_slot(self, slot: int) -> None:
        self._move_to("starting")
        self.slot = slot
        self.seen_at = now()

    def put_back(self, refusal: str) -> int:
        """For a start that found no capacity. Gives the seconds until the next attempt, which double."""
        self._move_to("queued")
        pause: int = min(2**self.attempt, _LONGEST_PAUSE_SECONDS)
        self.attempt += 1
        self.slot = None
        self.refusal = refusal
        self.retry_at = now() + timedelta(seconds=pause)
        return pause

    @property
    def may_restart(self) -> bool:
        """A runner that died before its claim has done nothing, so another can take its place."""
        return self.status == "starting" and self.stopped_because is None and self.restarts < _MOST_RESTARTS

    def restart(self, cause: str) -> int:
        """Gives the seconds until the next start."""
        self.restarts += 1
        self.compute_id = None
        self.runner_since = None
        return self.put_back(cause)

    def claim(self, nonce: str, compute_id: str | None) -> bool:
        """Only the first runner wins. False if that runner asks again, after a reply that was lost."""
        if self.status == "running" and self.nonce == nonce:
            return False
        if self.status != "starting":
            raise Conflict("The job has been claimed already, or is over.", code="already_claimed")
        self._move_to("running")
        self.nonce = nonce
        self.compute_id = self.compute_id or compute_id
        self.claimed_at = self.seen_at = now()
        return True

    @property
    def awaits_first_task(self) -> bool:
        is_just_claimed = self.seen_at == self.claimed_at and self.task_started_at is None
        return self.status == "starting" or (self.status == "running" and is_just_claimed)

    def begin_task(self) -> None:
        self.task_started_at = now()
        self.lock_owner = None

    def finish_task(self) -> None:
        self.task_started_at = None
        self.seen_at = now()

    def stop_idling(self) -> None:
        self.idle_until = None
        self.seen_at = now()

    def end(self) -> None:
        self._move_to("ended")
        self.slot = None
        if self._spare_seconds:
            self.seen_at = now()
            self.spare_until = self.seen_at + timedelta(seconds=self._spare_seconds)

    def offer_runner_if_ending(self, seconds: float) -> None:
        """Its runner has reported a success. If that ends the job, the runner waits so long for another."""
        began = self.runner_since or self.claimed_at
        is_sound = self.compute_id and self.stop_at is None and self.stopped_because is None
        oldest = timedelta(minutes=min(_OLDEST_SPARE_MINUTES, (self.minutes or inf) * _USED_SHARE_OF_LIMIT))
        if self.pool and is_sound and began and now() - began < oldest:
            self._spare_seconds = seconds

    def withdraw_offer(self) -> None:
        self._spare_seconds = 0
        self.spare_until = None

    @property
    def has_spare_runner(self) -> bool:
        return self.spare_until is not None and self.spare_until > now()

    def take_runner_of(self, earlier: "Job") -> None:
        self.compute_id = earlier.compute_id
        self.minutes = earlier.minutes
        self.runner_since = earlier.runner_since or earlier.claimed_at
        earlier.withdraw_offer()
        earlier.successor = self.id

    def _move_to(self, status: JobStatus) -> None:
        self.status = JOB_TRANSITIONS.check(self.status, status)

    @property
    def is_hung(self) -> bool:
        return now() - self.seen_at > _HUNG_AFTER

    def reason_to_stop(self) -> str | None:
        """Why the compute service should kill it, as the end of a sentence."""
        if self.stop_at and self.stop_at <= now():
            return "it went on after the cancel"
        if self.task_started_at and now() - self.task_started_at > _LONGEST_TASK:
            return "it went on past the time limit"
        if not self.is_hung:
            return None
        minutes = _HUNG_AFTER.seconds // 60
        if self.status == "starting":
            # CodeBuild accepts builds beyond its quota, and keeps them in a queue of its own.
            return (
                f"it had not begun after {minutes} minutes. Raise the quota of concurrent builds or lower "
                "max_jobs, and check that the runner's network reaches the API"
            )
        return f"it had been silent for {minutes} minutes"

    def entries(self) -> Iterator[Entry]:
        if self.pool and self.spare_until:
            yield Entry(SPARE_RUNNERS, sortable(self.spare_until))
            yield Entry(SPARE_RUNNERS.of(self.pool.key), sortable(self.spare_until))
        if self.status == "ended":
            return
        yield Entry(QUEUED_JOBS if self.status == "queued" else ACTIVE_JOBS)
        if self.kind != "run":
            yield Entry(DUE.of(self.KIND), sortable(self.queued_at))

    def claims(self) -> Iterator[Claim]:
        if self.slot is not None:
            yield Claim(f"slot:{self.slot}")
        if self.kind == "tags" and self.status != "ended":
            yield Claim(TAGS_JOB)

    def discard_after(self) -> datetime | None:
        return self.seen_at + timedelta(days=30) if self.status == "ended" else None
