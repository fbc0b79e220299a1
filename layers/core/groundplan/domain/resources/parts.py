"""The small records that a resource holds beside its settings."""

from datetime import datetime

from pydantic import Field

from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json, Model
from groundplan.domain.base.values import Value
from groundplan.domain.costs.cost import MonthlyCost
from groundplan.domain.resources.settings import Settings, Snapshot
from groundplan.domain.resources.states import RunAction, State, Status


class Draft(Model):
    settings: Settings
    editors: list[str] = []
    # Who staged each setting, the latest last. They enter the resource's `authors` when it is merged.
    authors: dict[str, list[str]] = {}

    @property
    def all_authors(self) -> set[str]:
        return {*self.editors, *(name for names in self.authors.values() for name in names)}


class ActiveRun(Model):
    """Enough of the current run to tell what the resource allows without reading the run."""

    id: str
    action: RunAction
    requesters: list[str] = []
    approvers: list[str] = []
    # What its resource will cost a month, once it has a plan that can be applied.
    monthly_after: float | None = None


class LeftLock(Model):
    """How to know a lock that an ended apply may have left. A whole machine shares one `who`."""

    who: str
    since: datetime
    until: datetime


class Predecessor(Model):
    """An object that the state still holds at the address of the orphan that replaced it."""

    identity: Json
    # It was destroyed before the orphan was begun.
    gone: bool


class Expiry(Model):
    """What has become of `expires_at` so far."""

    # Who set it. They count as a requester of the destroy.
    author: str | None = None
    co_authors: list[str] = []
    # The code of the last refusal that was announced.
    obstacle: str | None = None
    run: str | None = None
    # Of an abstract resource, the cascade that destroys its subtree.
    batch: str | None = None


class Move(Model):
    """A resource's last move to other parents."""

    at: datetime = Field(default_factory=now)
    # For each ancestor that a move has brought, the revision of its `authors` at that moment.
    joined: dict[str, int] = {}
    # The tags and configs that the former ancestors passed down, named as in `authors`.
    escaped: list[str] = []
    # The former ancestors whose lists may still hold its descendants.
    left: list[str] = []
    # Its descendants' records are still being rewritten, from the one with the id `cursor` on.
    following: bool = False
    cursor: str = ""


class Failure(Model):
    """A run that failed or was rejected, and the status that it gave its resource."""

    run: str
    status: Status


class BeforeApply(Model):
    """What an apply puts back if it turns out to have touched nothing."""

    state: State
    has_objects: bool
    used: Snapshot | None
    used_in_part: bool = False
    workspace: str
    # Tells the objects that an apply made from those that it was to replace.
    state_version: str | None = None


class Standing(Model):
    """The fields of a resource that go with one version of its state file."""

    state: State
    has_objects: bool = False
    cost: MonthlyCost | None = None
    outputs: dict[str, Value] = {}
    withdrawn_outputs: dict[str, str] = {}
    used: Snapshot | None = None
    used_in_part: bool = False
    used_is_guess: bool = False
    last_success: Snapshot | None = None
    applied_revisions: dict[str, int] | None = {}
    settled: str | None = None

    def guess(self, record: Snapshot) -> None:
        """Nothing counts as applied, so everyone who has changed a setting is an author of the next run."""
        self.used = record
        self.used_in_part = True
        self.used_is_guess = True
        self.last_success = None
        self.applied_revisions = {}
