"""A template's watch over a repository: which tags it has seen, and what has become of them."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import Field

from groundplan.domain.base import limits
from groundplan.domain.base.ids import now, sortable
from groundplan.domain.base.model import Body
from groundplan.domain.base.records import Entry, Listing, Record
from groundplan.domain.templates.labels import rank
from groundplan.domain.templates.tags import label_of, lowest_first

WATCHES = Listing("watches")
WATCHES_FOR_JOB = Listing("watches-for-job")
WATCHES_USING = Listing("watches-using")
TAG_PATTERN = r"^[^\s\x00-\x1f^\\]+$"

# One failed check is often a passing fault of the host, which is not worth a message.
_FAILURES_BEFORE_TELLING = 2
_MOST_NOTED = 20
_ERROR_CHARACTERS = 2000


class WatchSpec(Body):
    git: str = Field(max_length=2000)
    path: str | None = Field(default=None, max_length=1000)
    tags: str = Field(pattern=TAG_PATTERN, max_length=255, description="A shell pattern, such as `v*`.")
    integrations: list[str] | None = Field(
        default=None, max_length=limits.INTEGRATIONS, description="If left out, the default version's."
    )


class Watch(Record):
    """Its id is its template's name. It is apart from the template, because every check writes it."""

    KIND = "watch"

    spec: WatchSpec
    # Who last saved the watch. It reads and publishes with their rights.
    publisher: str
    # Each tag ever seen, with its commit, so that none is published twice. None before the first check.
    seen: dict[str, str] | None = None
    # Tags are imported one at a time, so that each inherits from the last and other jobs get their turn.
    waiting: list[str] = []
    importing: str | None = None
    importing_since: datetime = Field(default_factory=now)
    # The error of each tag that could not be published.
    failed: dict[str, str] = {}
    moved: list[str] = []
    error: str | None = None
    failures_in_a_row: int = 0
    checked_at: datetime | None = None
    due_at: datetime = Field(default_factory=now)
    # Whether only a runner can reach the repository, whether it waits for one, and that runner's task.
    needs_job: bool = False
    awaits_job: bool = False
    task: str | None = None

    def take_listing(self, tags: dict[str, str], default_label: str | None) -> None:
        if self.seen is None:
            wanted = _highest_above(tags, default_label)
        else:
            changed = [tag for tag, commit in tags.items() if self.seen.get(tag) != commit]
            # A tag that failed and was moved is somebody's second try. A published version never changes.
            wanted = [tag for tag in changed if tag not in self.seen or tag in self.failed]
            moved = [tag for tag in changed if tag not in (*wanted, *self.waiting)]
            self.moved = list(dict.fromkeys(self.moved + moved))[-_MOST_NOTED:]
        self.seen = (self.seen or {}) | tags
        self.waiting = lowest_first({*self.waiting, *wanted})
        self.failed = {tag: error for tag, error in self.failed.items() if tag in tags}
        self._end_check(None)

    def fail_check(self, error: str) -> bool:
        """True if the publishers are to be told now, which is once until a check succeeds."""
        self._end_check(error[:_ERROR_CHARACTERS])
        return self.failures_in_a_row == _FAILURES_BEFORE_TELLING

    def _end_check(self, error: str | None) -> None:
        self.error = error
        self.failures_in_a_row = self.failures_in_a_row + 1 if error else 0
        self.checked_at = now()
        self.awaits_job = False
        self.task = None

    def try_again(self) -> None:
        """For a person who has looked: what failed is imported again, and moved tags count as seen."""
        self.waiting = lowest_first({*self.waiting, *self.failed} - {self.importing or ""})
        self.moved = []

    def begin_next(self) -> None:
        self.importing = self.waiting.pop(0)
        self.importing_since = now()

    def end_import(self, error: str | None) -> bool:
        """True if the publishers are to be told, which is once for each tag."""
        tag = self.importing or ""
        self.importing = None
        had_failed = self.failed.pop(tag, None) is not None
        if error:
            self.failed = dict([*self.failed.items(), (tag, error[:_ERROR_CHARACTERS])][-_MOST_NOTED:])
        return bool(error) and not had_failed

    def entries(self) -> Iterator[Entry]:
        yield Entry(WATCHES, sortable(self.due_at))
        if self.awaits_job:
            yield Entry(WATCHES_FOR_JOB)
        yield from (Entry(WATCHES_USING.of(name)) for name in self.spec.integrations or ())


def _highest_above(tags: dict[str, str], default_label: str | None) -> list[str]:
    """All that a new watch takes of a repository's past: its highest version, if the template is behind."""
    for tag in lowest_first(tags)[-1:]:
        highest, present = rank(label_of(tag)), rank(default_label or "")
        if highest and (present is None or highest > present):
            return [tag]
    return []
