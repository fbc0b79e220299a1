"""Publishes the tags that a watch has found, one at a time."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Refusal, Unavailable
from groundplan.domain.events.event import Event
from groundplan.domain.templates.tags import label_of, spellings
from groundplan.domain.templates.template import SourceSpec, Template, Version, version_id
from groundplan.domain.templates.watch import Watch
from groundplan.services import git_access, uploads
from groundplan.services.platform import Platform
from groundplan.services.templates import versions, watch_checks
from groundplan.wire.templates import NewVersion


@retried
def on_version_change(platform: Platform, event: Event) -> None:
    """An import has ended, or a version was deleted. Either may be somebody's answer to a failed tag."""
    if (watch := platform.store.get(Watch, event.facts.template or "")) is None:
        return
    labels = spellings(event.facts.version or "")
    settled = [tag for tag in watch.failed if event.outcome == "success" and label_of(tag) in labels]
    if settled:
        watch.failed = {tag: error for tag, error in watch.failed.items() if tag not in settled}
        platform.store.save(watch)
    publish(platform, watch.id)


@retried
def publish(platform: Platform, name: str) -> None:
    """Goes on until an import is under way or no tag waits. After a crash, the next check takes it up."""
    while (watch := platform.store.get(Watch, name)) and (watch.importing or watch.waiting):
        if watch.importing is None:
            watch.begin_next()
            platform.store.save(watch)
        label = label_of(watch.importing or "")
        try:
            version = _existing(platform, watch, label)
            if version is None:
                _start_import(platform, watch, label)
        except Unavailable:
            raise
        except Refusal as refusal:
            # Another worker has just started the same import.
            if refusal.code == "name_taken":
                return
            _end_import(platform, watch, label, refusal.detail)
            continue
        if version is None or version.status == "importing":
            return
        _end_import(platform, watch, label, version.error)


def _existing(platform: Platform, watch: Watch, label: str) -> Version | None:
    """The tag's version, whoever published it. An import that failed before this attempt does not count."""
    found = platform.store.many(Version, (version_id(watch.id, each) for each in sorted(spellings(label))))
    for version in found.values():
        if version.lifecycle != "trial":
            if version.status != "failed" or version.created_at >= watch.importing_since:
                return version
        elif version.label == label and version.status != "failed":
            raise Conflict(f"A trial has the label {label}. Delete it, then check the watch again.")
    return None


def like_default(default: Version | None, label: str, source: SourceSpec) -> NewVersion:
    """It names no rules, so the default version's carry over."""
    new = NewVersion(version=label, source=source)
    if default:
        new.kind = default.kind
        new.engine = default.requested_engine
        new.untagged_types = default.untagged_types
    return new


def _start_import(platform: Platform, watch: Watch, label: str) -> None:
    spec, default = watch.spec, versions.default(platform, watch.id)
    publisher = watch_checks.publisher_of(platform, watch, platform.store.must(Template, watch.id))
    source, commit = SourceSpec(git=spec.git, ref=watch.importing, path=spec.path), None
    if host := git_access.for_watch(platform, watch.id, spec):
        # Imported here, because its readers of files would lengthen every cold start.
        from groundplan.adapters.files.commit_files import CommitFiles

        if (commit := host.tags().get(watch.importing or "")) is None:
            raise Conflict("The tag has been deleted.")
        upload = uploads.keep(platform, publisher, CommitFiles(host, commit).archive())
        source = SourceSpec(upload=upload, path=spec.path)
    elif default and (default.source.git, default.source.path) == (spec.git, spec.path):
        source.include = default.source.include
    new = like_default(default, label, source)
    new.integrations = watch_checks.integrations_of(spec, default)
    versions.create(platform, publisher, watch.id, new, commit)


def _end_import(platform: Platform, watch: Watch, label: str, error: str | None) -> None:
    with platform.store.transaction() as transaction:
        if watch.end_import(error):
            transaction.put(watch_checks.failure_event(watch, error or "", label))
        transaction.put(watch)
