"""A connected repository, and how far Groundplan has followed it."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from pydantic import Field

from groundplan.domain.base.errors import Conflict, FieldError
from groundplan.domain.base.ids import digest, new_id, now, sortable
from groundplan.domain.base.model import Body
from groundplan.domain.base.records import Claim, Entry, Listing, Record
from groundplan.domain.templates.watch import TAG_PATTERN, WatchSpec

REPOSITORIES = Listing("repositories")
# By host, and by host and full name in lower case.
REPOSITORIES_AT = Listing("repositories-at")
POLLED = Listing("repositories-polled")
# The pull requests and merges that wait for a version's import or a policy's check.
AWAITING_JOBS = Listing("repository-work-awaiting-jobs")

MOST_MODULES = 20
_POLL_EVERY = timedelta(minutes=1)
# While its webhooks arrive, polling only makes up for a lost one.
_POLL_BESIDE_WEBHOOKS = timedelta(minutes=5)
_WEBHOOKS_TRUSTED_FOR = timedelta(days=7)
# A failure or two is often a passing fault of the host.
_FAILURES_BEFORE_TELLING = 3
# Longer than a queued task can run.
_LEASE = timedelta(seconds=130)


class Module(Body):
    """A template whose module lies in the repository."""

    template: str = Field(max_length=128)
    path: str = Field(default=".", max_length=1000)
    tags: str | None = Field(
        default="v*",
        pattern=TAG_PATTERN,
        max_length=255,
        description="A shell pattern for the tags that publish a version. With null, none does.",
    )

    @classmethod
    def of_text(cls, text: str) -> "Module":
        """`TEMPLATE=PATH`, and then perhaps `:TAGS`. With nothing after the colon, no tag publishes it."""
        template, _, rest = text.partition("=")
        path, colon, tags = rest.partition(":")
        fields = {"tags": tags.strip() or None} if colon else {}
        return cls(template=template.strip(), path=path.strip() or ".", **fields)

    def __str__(self) -> str:
        return f"{self.template}={self.path}:{self.tags or ''}"


def module_claim(template: str) -> str:
    return f"repository-module:{template}"


class Repository(Record):
    """Its name is its id."""

    KIND = "repository"

    # Its pull requests and merges are stored under this, so a later connection of its name inherits none.
    key: str = Field(default_factory=lambda: new_id("repo"))
    host: str
    # OWNER/NAME, as the host spells it.
    full_name: str
    url: str
    branch: str
    # The file or folder that `groundplan apply -f` would be given.
    path: str | None = None
    modules: list[Module] = []
    principal: str
    details_in_public: bool = False
    creator: str
    created_at: datetime = Field(default_factory=now)

    @property
    def forecast_settings(self) -> str:
        """A digest of all that decides what a pull request's commit is forecast as."""
        return digest(self.model_dump(mode="json", include={"principal", "path", "modules"}))

    def watch_of(self, module: Module) -> WatchSpec | None:
        """The watch by which the module's tags are published."""
        return WatchSpec(git=self.url, path=module.path, tags=module.tags) if module.tags else None

    def serves(self, template: str, spec: WatchSpec) -> bool:
        """Whether the template's watch reads through this connection."""
        return any(
            each.template == template and (self.url, each.path) == (spec.git, spec.path)
            for each in self.modules
        )

    def entries(self) -> Iterator[Entry]:
        yield Entry(REPOSITORIES)
        yield Entry(REPOSITORIES_AT.of(self.host))
        yield Entry(REPOSITORIES_AT.of(self.host, self.full_name.lower()))

    def claims(self) -> Iterator[Claim]:
        def taken(field: str, message: str) -> Conflict:
            return Conflict(message, code="in_use", errors=[FieldError(field=field, message=message)])

        if self.path:
            yield Claim(
                f"repository-files:{self.url.lower()}:{self.branch}:{self.path}",
                taken("path", "Another connection applies these files already."),
            )
        for module in self.modules:
            yield Claim(
                module_claim(module.template),
                taken("modules", f"Another connection has the module of {module.template}."),
            )


class Sync(Record):
    """It has its repository's name. It is apart from the repository, because every poll writes it."""

    KIND = "repository_sync"

    # The last commit of the branch that has been dealt with, and the id of the last merge.
    head: str
    merge: str | None = None
    # A head that no pull request explains. A host may move the branch a moment before it marks the merge.
    doubted_head: str | None = None
    # Those who have asked for the branch to be applied as it is.
    apply_requested_by: list[str] = []
    # The path whose files' authors are known, since a merge has been made of them.
    followed_path: str | None = None
    # The paths that the branch lacks, and a digest of the head and the settings for which that holds.
    missing_paths: list[str] = []
    paths_checked_for: str | None = None
    is_public: bool = True
    error: str | None = None
    failures_in_a_row: int = 0
    synced_at: datetime | None = None
    webhook_at: datetime | None = None
    due_at: datetime = Field(default_factory=now)
    # The host's rate limit was reached.
    paused_until: datetime | None = None
    # One worker syncs a repository at a time. A request that arrives meanwhile makes it go round again.
    leased_until: datetime | None = None
    is_wanted_again: bool = False

    @property
    def is_paused(self) -> bool:
        return self.paused_until is not None and self.paused_until > now()

    def take_lease(self) -> bool:
        self.is_wanted_again = self.leased_until is not None and self.leased_until > now()
        if not self.is_wanted_again:
            self.leased_until = now() + _LEASE
        return not self.is_wanted_again

    def end(self, error: str | None) -> bool:
        """True if the failure is to be announced, which is once until a sync succeeds."""
        self.leased_until = None
        self.is_wanted_again = False
        self.error = error[:2000] if error else None
        self.failures_in_a_row = self.failures_in_a_row + 1 if error else 0
        self.synced_at = self.synced_at if error else now()
        return self.failures_in_a_row == _FAILURES_BEFORE_TELLING

    def plan_next_poll(self) -> None:
        has_webhooks = self.webhook_at is not None and now() - self.webhook_at < _WEBHOOKS_TRUSTED_FOR
        # Half a minute early, since the sweep that starts it comes once a minute.
        early = timedelta(seconds=30)
        self.due_at = now() + (_POLL_BESIDE_WEBHOOKS if has_webhooks else _POLL_EVERY) - early

    def entries(self) -> Iterator[Entry]:
        yield Entry(POLLED, sortable(self.due_at))
