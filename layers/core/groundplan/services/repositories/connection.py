"""A repository during one sync: its host, its principal, and what pull requests and merges share."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from groundplan.adapters.files.commit_files import CommitFiles
from groundplan.adapters.files.configuration import reading
from groundplan.adapters.files.configuration.described import Described
from groundplan.adapters.files.manifests import Row
from groundplan.adapters.git_hosts.base import Host
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Forbidden, Invalid, Refusal, TooLarge, Unavailable
from groundplan.domain.base.ids import digest
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import UNDER_WAY, Member
from groundplan.domain.configuration import Configured
from groundplan.domain.identity.git_accounts import account_at, account_claim
from groundplan.domain.identity.principals import Caller, Principal
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.repositories.git_host import GitHost
from groundplan.domain.repositories.repository import Repository, Sync
from groundplan.domain.templates.template import Version, version_id
from groundplan.services import access, git_access, uploads
from groundplan.services.batches import cancel_resume
from groundplan.services.batches import start as batch_start
from groundplan.services.configuration.configure import configure
from groundplan.services.platform import Platform
from groundplan.wire.batches import NewBatch
from groundplan.wire.configuration import Configuration, ConfigurationEntry

# For the check of the entries, and again for saving them. A queued task has 120 s.
_CONFIGURING_SECONDS = 20
_FAULTS_KEPT = 50


@dataclass
class Reading:
    """What the connection's files describe in one commit, or why they cannot be read."""

    files: CommitFiles
    path: Path
    described: Described
    refusal: Refusal | None = None

    def differs_from(self, other: "Reading") -> bool:
        # A reading that was refused may not have reached every file.
        return self.files.hashes != other.files.hashes or (
            bool(self.refusal or other.refusal) and self.content != other.content
        )

    @property
    def content(self) -> object:
        """None if the commit has nothing at the path."""
        return self.files.content_of(self.path)


@dataclass
class Connection:
    platform: Platform
    repository: Repository
    git_host: GitHost
    host: Host
    caller: Caller
    is_public: bool

    def authors_of(self, logins: Iterable[str]) -> list[str]:
        """Principals' names. An account that none has, or a disabled one, stands for itself."""
        names: set[str] = set()
        for account in (account_at(self.git_host.url, login) for login in logins):
            name = self.platform.store.claimant(account_claim(account))
            names.update(filter(None, [name]))
            if name is None or self.platform.store.must(Principal, name).disabled:
                names.add(account)
        return sorted(names)

    def read(self, commit: str, path: str | None = None) -> Reading:
        files, where = CommitFiles(self.host, commit), Path(path or self.repository.path or ".")
        try:
            described = reading.read(where, None, files)
            _require_fit(described)
        except Unavailable:
            raise
        except Refusal as refusal:
            return Reading(files, where, Described(), refusal)
        return Reading(files, where, described)

    def require_folders(self, source: Reading) -> None:
        """Those of the versions that are new. An older version's folder may have gone since."""
        for (template, label), folder in source.described.folders.items():
            if self._lacks_version(template, label) and source.files.names_in(folder) is None:
                raise Invalid(
                    f"The commit has no folder {folder.as_posix()}, which {template} {label} names."
                )

    def _lacks_version(self, template: str, label: str) -> bool:
        version = self.platform.store.get(Version, version_id(template, label))
        return version is None or version.status == "failed"

    def configure(
        self,
        source: Reading,
        entries: list[ConfigurationEntry],
        preview: bool,
        awaits_resources: bool,
        authors: Iterable[str] = (),
    ) -> list[Configured]:
        """One result for each entry."""
        # A preview, and a version that exists, only need an upload to be there.
        empty = cache(lambda: uploads.keep(self.platform, self.caller, b""))
        for entry in entries:
            if (version := entry.version) and (
                folder := source.described.folders.get((version.template, version.version))
            ):
                if preview or entry.written or not self._lacks_version(version.template, version.version):
                    version.source.upload = empty()
                else:
                    version.source.upload = uploads.keep(
                        self.platform, self.caller, source.files.archive(folder)
                    )
        asked = Configuration(entries=entries, preview=preview, awaits_resources=awaits_resources)
        caller = replace(self.caller, co_authors=tuple(authors))
        return configure(self.platform, caller, asked, _CONFIGURING_SECONDS).items if entries else []

    def start_batch(
        self, id: str, new: NewBatch, title: str, authors: Iterable[str] = (), sample: list[str] | None = None
    ) -> None:
        """The id has been stored beforehand, so that a sync which is cut off starts no second batch."""
        batch = batch_start.planned(self.platform, self.caller, new)
        batch.id = id
        batch.title = title
        batch.repository = self.repository.id
        batch.co_authors = list(authors)
        batch.sample = sample
        batch_start.start_planned(self.platform, self.caller, batch, new)

    def batch(self, id: str | None) -> Batch | None:
        return self.platform.store.get(Batch, id) if id else None


def open_connection(platform: Platform, repository: Repository) -> Connection:
    caller = access.acting_as(platform, repository.principal)
    try:
        access.require_member(platform, caller)
    except Forbidden:
        raise Forbidden(f"Its principal {caller.name} has no role, or is disabled.") from None
    git_host = platform.store.must(GitHost, repository.host)
    host = git_access.client_of(platform, git_host, repository.full_name)
    return Connection(platform, repository, git_host, host, caller, host.facts().is_public)


def note_missing_paths(host: Host, repository: Repository, sync: Sync) -> bool:
    """A path may be made later, so a missing one is only shown. True if the sync must be stored."""
    checked_for = digest([sync.head, repository.forecast_settings])
    if sync.paths_checked_for == checked_for:
        return False
    files = CommitFiles(host, sync.head)
    paths = filter(None, (repository.path, *(each.path for each in repository.modules)))
    sync.missing_paths = [path for path in paths if files.content_of(Path(path)) is None]
    sync.paths_checked_for = checked_for
    return True


def cancel_batch(platform: Platform, id: str) -> None:
    """As the platform, since the connection may have had another principal when the batch began."""
    if (batch := platform.store.get(Batch, id)) and not batch.ended and batch.status != "cancelling":
        # It may have ended in the meantime.
        with suppress(Conflict):
            cancel_resume.cancel(platform, access.acting_as(platform, SYSTEM), id)


def cancel_unless_applying(platform: Platform, batch: Batch) -> None:
    """One that waits for people, or for the end of a freeze."""
    under_way = platform.store.first(Member, UNDER_WAY.of(batch.id), limits.PAGE)
    is_frozen = under_way and all(each.is_held or each.status == "approval_pending" for each in under_way)
    is_released = batch.forecast is None or batch.forecast.stage == "released"
    if batch.status == "approval_pending" or is_frozen or not is_released:
        cancel_batch(platform, batch.id)


def _require_fit(described: Described) -> None:
    if len(described.resources) > limits.FORECAST_MEMBERS:
        raise TooLarge(
            f"A connection's files hold at most {limits.FORECAST_MEMBERS} resources, and these have "
            f"{len(described.resources):,}. Split them into folders, and connect each."
        )
    for entry in described.entries:
        if entry.subscription and entry.subscription.channel == "webhook":
            raise Invalid.field(
                entry.place, "A merge could show nobody a webhook's secret. Subscribe by hand."
            )


def applying(rows: Iterable[Row], **options: object) -> NewBatch:
    entries = [row.entry for row in sorted(rows, key=lambda row: row.index)]
    return NewBatch.model_validate({"action": "apply", "resources": entries, **options})


def faults_of(refusal: Refusal) -> list[str]:
    listed = [f"{each.field}: {each.message}" for each in refusal.errors[:_FAULTS_KEPT]]
    return listed or [refusal.detail]
