"""A pull request, and what Groundplan has tried out for its latest commit."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from groundplan.domain.base.ids import new_id, now
from groundplan.domain.base.model import Model
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.configuration import Configured
from groundplan.domain.repositories.history import HostedPullRequest
from groundplan.domain.repositories.repository import AWAITING_JOBS

PULL_REQUESTS = Listing("pull-requests")
OPEN_PULL_REQUESTS = Listing("pull-requests-open")

# How many of a template's resources a changed module is tried on.
SAMPLE = 5
_KEPT_FOR = timedelta(days=180)

# As git hosts name the states of a commit status.
Verdict = Literal["pending", "success", "failure"]
# From `planning` on, its batch says how it stands. One that has `ended` has no batch.
TrialStatus = Literal["needs_allowing", "importing", "planning", "ended"]


class Trial(Model):
    """A changed module, as a trial version with dry runs."""

    template: str
    status: TrialStatus = "needs_allowing"
    allowed_by: list[str] = Field(default=[], description="Its authors, or whoever allowed this commit.")
    version: str | None = None
    batch: str | None = Field(default=None, description="That of its dry runs.")
    sample: str | None = Field(default=None, description="In words, which resources it is tried on.")
    error: str | None = None

    def allow(self, by: list[str], label: str) -> None:
        self.allowed_by = by
        self.version = label
        self.status = "importing"

    def fail(self, error: str) -> None:
        self.error = error[:4000]
        self.batch = None
        self.status = "ended"


class Posted(Model):
    """What the host has been told, so that nothing is sent twice."""

    comment: int | None = None
    comment_digest: str | None = None
    status_digest: str | None = None
    # The report is complete. It was written for a public repository, or for a private one.
    final_for: Literal["public", "private"] | None = None


def pull_request_id(repository_key: str, number: int) -> str:
    return f"{repository_key}.{number}"


class PullRequest(Record):
    KIND = "pull_request"

    repository: str
    repository_key: str
    number: int
    title: str = ""
    url: str = ""
    branch: str = ""
    commit: str = ""
    is_fork: bool = False
    is_open: bool = True
    # The last merge that carries it, which writes its comment from then on.
    merge: str | None = None

    # The connection's `forecast_settings` when it was last followed.
    settings: str = ""
    # These belong to `commit`. Its changes have been read, and the ids of its batches set aside.
    is_examined: bool = False
    # Principals' names, and the accounts that no principal has.
    authors: list[str] = []
    changes_files: bool = False
    configured: list[Configured] = []
    # Why its files, or a part of them, have no forecast.
    problems: list[str] = []
    is_faulty: bool = False
    # What a reviewer might expect of it, and what it does not do.
    warnings: list[str] = []
    # A merge that was not done when it was forecast. It is forecast again when that one is.
    unapplied_merge: str | None = None
    batch: str | None = None
    trials: list[Trial] = []
    # The batches and the trial versions of earlier commits, until they have been cancelled and deleted.
    obsolete_batches: list[str] = []
    obsolete_versions: list[str] = []

    verdict: Verdict = "pending"
    headline: str = ""
    posted: Posted = Field(default_factory=Posted)
    updated_at: datetime = Field(default_factory=now)

    @property
    def batches(self) -> list[str]:
        return list(filter(None, (self.batch, *(each.batch for each in self.trials))))

    @property
    def trial_label(self) -> str:
        return f"pr-{self.number}-{self.commit[:10]}"

    @property
    def trial_versions(self) -> list[str]:
        return [f"{each.template}/{each.version}" for each in self.trials if each.version]

    def follow(self, hosted: HostedPullRequest, settings: str) -> None:
        """A push, a reopening or a change of the connection starts it afresh."""
        if (hosted.commit, settings) != (self.commit, self.settings) or not self.is_open:
            self.start_afresh()
        self.settings = settings
        self.is_open = True
        self.title = hosted.title[:300]
        self.url = hosted.url
        self.branch = hosted.branch
        self.commit = hosted.commit
        self.is_fork = hosted.is_fork

    def note_merged(self, hosted: HostedPullRequest, authors: list[str]) -> None:
        """It may have been opened and merged between two syncs. The next sync closes it."""
        self.follow(hosted, self.settings)
        self.authors = sorted({*self.authors, *authors})

    def forecast_again(self) -> None:
        """Its modules' trials stay as they are."""
        self.obsolete_batches += filter(None, [self.batch])
        self.batch = new_id("batch")
        self.unapplied_merge = None
        self.posted.final_for = None

    def start_afresh(self) -> None:
        self.obsolete_batches += self.batches
        self.obsolete_versions += self.trial_versions
        self.merge = None
        self.is_examined = False
        self.changes_files = False
        self.configured = []
        self.problems = []
        self.is_faulty = False
        self.warnings = []
        self.unapplied_merge = None
        self.batch = None
        self.trials = []
        self.verdict = "pending"
        self.headline = ""
        self.posted.final_for = None
        self.updated_at = now()

    def entries(self) -> Iterator[Entry]:
        yield Entry(PULL_REQUESTS.of(self.repository_key), f"{self.number:010d}")
        if self.is_open:
            yield Entry(OPEN_PULL_REQUESTS.of(self.repository_key), f"{self.number:010d}")
        if self.is_open and any(each.status == "importing" for each in self.trials):
            yield Entry(AWAITING_JOBS.of(self.KIND))

    def discard_after(self) -> datetime | None:
        return None if self.is_open else self.updated_at + _KEPT_FOR
