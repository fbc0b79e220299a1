"""A repository during one sync: its host, its principal, and what pull requests and merges share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from groundplan.adapters.files.commit_files import CommitFiles
from groundplan.adapters.files.configuration import reading
from groundplan.adapters.files.configuration.described import Described
from groundplan.adapters.files.manifests import Row
from groundplan.adapters.git_hosts.base import Host
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Invalid, Refusal, TooLarge, Unavailable
from groundplan.domain.batches.batch import Batch
from groundplan.domain.configuration import Configured
from groundplan.domain.identity.git_accounts import account_at, account_claim
from groundplan.domain.identity.principals import Caller, Principal
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.repositories.git_host import GitHost
from groundplan.domain.repositories.repository import Repository
from groundplan.domain.templates.template import Version, version_id
from groundplan.services import access, uploads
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
    described: Described
    refusal: Refusal | None = None

    def differs_from(self, other: "Reading") -> bool:
        return self.files.hashes != other.files.hashes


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

    def read(self, commit: str) -> Reading:
        files = CommitFiles(self.host, commit)
        try:
            described = reading.read(Path(self.repository.path or "."), None, files)
            _require_fit(described)
        except Unavailable:
            raise
        except Refusal as refusal:
            return Reading(files, Described(), refusal)
        return Reading(files, described)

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

    def cancel(self, id: str) -> None:
        """As the platform, since the connection may have had another principal when the batch began."""
        if (batch := self.batch(id)) and not batch.ended and batch.status != "cancelling":
            try:
                cancel_resume.cancel(self.platform, access.acting_as(self.platform, SYSTEM), id)
            except Conflict:
                # It has ended in the meantime.
                return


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
