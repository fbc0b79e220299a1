"""A merge: the files of one commit of the connected branch, on their way into the platform."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from pydantic import Field

from groundplan.domain.base.errors import Conflict, Forbidden, Refusal
from groundplan.domain.base.ids import digest, now
from groundplan.domain.base.model import Json
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.base.transitions import TransitionTable
from groundplan.domain.configuration import Configured
from groundplan.domain.events.event import Event, FieldChange, Outcome, event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.git_accounts import is_unknown
from groundplan.domain.identity.principals import Caller
from groundplan.domain.repositories.pull_request import Posted
from groundplan.domain.repositories.repository import AWAITING_JOBS
from groundplan.domain.runs.run import Verdict

MERGES = Listing("merges")
WAITING_MERGES = Listing("merges-waiting")

# The kinds of entry that a known author's merge saves without an owner. No run changes because of them
# without a plan of its own.
UNGUARDED_KINDS = ("template", "version", "template_defaults", "blueprint")

MergeStatus = Literal[
    "checking", "approval_pending", "configuring", "running", "done", "stopped", "rejected", "superseded"
]
_OVERTAKEN: dict[MergeStatus, str] = {"superseded": "a later merge comes"}
MERGE_TRANSITIONS: TransitionTable[MergeStatus] = TransitionTable(
    "checking",
    {
        "checking": {
            "approval_pending": "a change has no plan",
            "configuring": "nothing waits for an owner",
            "stopped": "a file has a fault",
            **_OVERTAKEN,
        },
        "approval_pending": {"checking": "an owner approves", "rejected": "an owner rejects", **_OVERTAKEN},
        "configuring": {
            "running": "its batch starts",
            "done": "it has no resources",
            "stopped": "an entry is refused",
            **_OVERTAKEN,
        },
        "running": {"done": "its batch is done", "stopped": "its batch is not", **_OVERTAKEN},
        "stopped": {"running": "its batch is resumed"},
    },
)


class Merge(Record):
    KIND = "merge"

    repository: str
    repository_key: str
    commit: str
    # The connection's path when the merge began. A later change of that must not change what is saved.
    path: str
    # Those that it brings, and those of an earlier merge that it has overtaken.
    pull_requests: list[int] = []
    # Who wrote or merged what has not been saved yet: principals' names, and accounts that no principal has.
    authors: list[str]
    status: MergeStatus = "checking"
    error: str | None = None
    # An earlier merge's batch, which must end before this one saves anything.
    earlier_batch: str | None = None
    # The unfinished merge before it, whose report must be closed.
    overtaken: str | None = None
    # The commit of the next merge, if this one was not done by then.
    overtaken_by: str | None = None

    # The changes that wait for an owner, or that the last decision was about.
    unplanned: list[Configured] = []
    # The digest of each change that an owner has approved.
    approved: list[str] = []
    decision: Verdict | None = None
    decided_by: str | None = None
    comment: str | None = None

    # By an entry's position in the files: those that are left to save, and those whose import or check is
    # under way.
    unsaved: list[int] = []
    pending: list[int] = []
    configured: list[Configured] = []
    # The ids of the batch that makes the abstract resources at the top early, and of the main one. Each is
    # stored before its batch is started.
    structure_batch: str | None = None
    batch: str | None = None
    # If so, it goes on when that batch is resumed.
    stopped_by_batch: bool = False

    posted: Posted = Field(default_factory=Posted)
    # A digest of how it stood when the host was last told.
    reported: str | None = None
    created_at: datetime = Field(default_factory=now)

    @property
    def ended(self) -> bool:
        return self.status in ("done", "stopped", "rejected", "superseded")

    @property
    def has_unknown_author(self) -> bool:
        return any(map(is_unknown, self.authors))

    @property
    def digest(self) -> str | None:
        """An approval names it, so that it counts only for the changes that were shown."""
        return digest([self.id, *map(_digest_of, self.unplanned)]) if self.unplanned else None

    def move_to(self, status: MergeStatus, error: str | None = None) -> None:
        self.status = MERGE_TRANSITIONS.check(self.status, status)
        self.error = error[:8000] if error else None

    def waits_for_owner(self, unplanned: list[Configured]) -> bool:
        """Asks again if the platform has changed since an approval, so that the files now change more."""
        if set(map(_digest_of, unplanned)) <= set(self.approved):
            return False
        self.unplanned = unplanned
        self.decision = None
        self.decided_by = None
        self.comment = None
        self.move_to("approval_pending")
        return True

    def obstacle(self, caller: Caller, decision: Verdict) -> Refusal | None:
        if not caller.has("owner"):
            return Forbidden("Only an owner of the organization decides on changes that have no plan.")
        if caller.principal.kind == "service":
            return Forbidden("A service principal never decides. Ask a person.", code="service_principal")
        if self.status != "approval_pending":
            return Conflict(
                f"The merge waits for no decision: it is {self.status}.", code="not_awaiting_approval"
            )
        if (
            decision == "approved"
            and caller.name in self.authors
            and not caller.organization.approval.allow_self
        ):
            return Forbidden(
                "You wrote or merged this change, so another owner must approve it.", code="self_approval"
            )
        return None

    def decide(self, by: str, decision: Verdict, comment: str | None) -> None:
        self.decision = decision
        self.decided_by = by
        self.comment = comment
        if decision == "approved":
            self.approved = list(map(_digest_of, self.unplanned))
        self.move_to("checking" if decision == "approved" else "rejected")

    def event(self, type: EventType, actor: str, **facts: Json) -> Event:
        outcome: Outcome = "failure" if self.status == "stopped" else "success"
        known = {
            "name": self.repository,
            "commit": self.commit,
            "requesters": self.authors[:100],
            "error": self.error,
        }
        subject = f"repositories/{self.repository}/merges/{self.id}"
        return event(
            type, actor, subject, {"status": FieldChange(after=self.status)}, outcome, **known, **facts
        )

    def entries(self) -> Iterator[Entry]:
        yield Entry(MERGES.of(self.repository_key))
        if self.status == "approval_pending":
            yield Entry(WAITING_MERGES)
        if self.status in ("configuring", "running"):
            yield Entry(AWAITING_JOBS.of(self.KIND))


def _digest_of(change: Configured) -> str:
    """The commit fixes what an entry sets, so its name and the fields that it changes say enough."""
    return digest([change.name, change.place, change.result, sorted(change.values)])
