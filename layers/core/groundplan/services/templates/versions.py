"""Versions of templates."""

from groundplan.adapters.store import NEWEST_FIRST, Transaction, retried
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Conflict, Faults, Invalid, NotFound, TooLarge, did_you_mean
from groundplan.domain.base.paging import Items
from groundplan.domain.base.preconditions import require_unchanged
from groundplan.domain.events.event import Event, FieldChange, Outcome, differences, event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.listings import BY_VERSION
from groundplan.domain.resources.resource import Resource
from groundplan.domain.templates.sources import check_registry, check_source
from groundplan.domain.templates.template import (
    VERSIONS,
    Template,
    Version,
    version_id,
)
from groundplan.services import access, uploads
from groundplan.services.integrations import selection
from groundplan.services.jobs import logs, queue, task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.templates import default_version, engines, templates, variable_rules
from groundplan.wire.common import LogPage
from groundplan.wire.templates import NewVersion, VersionChange, VersionSummary, VersionView


def summary(version: Version) -> VersionSummary:
    return VersionSummary(**dict(version), version=version.label, expires_at=version.expires_at)


def view(version: Version) -> VersionView:
    return VersionView(
        **dict(summary(version)),
        variables=version.variables,
        rules=variable_rules.shown(version),
        expose=version.expose,
        outputs=version.module.outputs,
    )


def version_event(
    version: Version,
    type: EventType,
    actor: str,
    changes: dict[str, FieldChange] | None = None,
    outcome: Outcome = "success",
) -> Event:
    subject = f"templates/{version.template}/versions/{version.label}"
    facts = {
        "template": version.template,
        "version": version.label,
        "commit": version.commit,
        "error": version.error,
    }
    return event(type, actor, subject, changes, outcome, **facts)


def unknown(platform: Platform, template: str, label: str) -> str:
    labels = (
        id.partition("/")[2] for id in platform.store.ids(VERSIONS.of(template[:100]), 100, NEWEST_FIRST)
    )
    return f'The template {template[:100]} has no version "{label[:100]}".' + did_you_mean(label, labels)


def find(platform: Platform, template: str, label: str) -> Version:
    if (version := platform.store.get(Version, version_id(template, label))) is None:
        raise NotFound(unknown(platform, template, label))
    return version


def default(platform: Platform, template: str) -> Version | None:
    found = platform.store.get(Template, template)
    return default_version.of(platform, found) if found else None


def publishable(platform: Platform, caller: Caller, name: str) -> Template:
    return templates.publishable(platform, caller, name)


def readme(platform: Platform, version: Version) -> str | None:
    stored = version.has_readme and platform.artifacts.read(task_artifacts.task_key(version.job, "readme"))
    return stored.decode() if stored else None


def _with_readme(platform: Platform, version: Version) -> VersionView:
    return view(version).model_copy(update={"readme": readme(platform, version)})


@retried
def create(
    platform: Platform,
    caller: Caller,
    name: str,
    new: NewVersion,
    commit: str | None = None,
    is_unreviewed: bool = False,
) -> VersionView:
    """Queues the import. A label is taken for good, unless its import failed, so its code never changes.

    `commit` is the one that an upload was made from.
    """
    template = publishable(platform, caller, name)
    if template.abstract:
        raise Conflict(f"The template {name} is abstract, so it has no versions.", code="abstract")
    earlier = platform.store.get(Version, version_id(name, new.version))
    if earlier and earlier.status != "failed":
        raise Conflict(
            f"{name} already has a version {new.version}, and its code never changes. Choose another label.",
            code="name_taken",
        )
    faults = Faults()
    _check_source(platform, caller, new, faults)
    engines.check(new.engine, faults)
    credentials = selection.for_version(platform, caller, new.integrations, faults, template=name)
    ruled_like = _rules_to_carry_over(platform, name, new, faults)
    with platform.store.transaction() as transaction:
        id = version_id(name, new.version)
        version = Version(
            **new.model_dump(
                include={"kind", "source", "engine", "integrations", "lifecycle", "untagged_types"}
            ),
            id=id,
            template=name,
            label=new.version,
            job=queue.enqueue(platform, transaction, "import", id).id,
            creator=caller.name,
            commit=commit,
            is_unreviewed=is_unreviewed,
        )
        variable_rules.give(platform, template, version, new, ruled_like, faults)
        faults.raise_any()
        version._stored = earlier._stored if earlier else None
        changes = differences({}, {"source": new.source.model_dump(exclude_defaults=True)})
        transaction.put(version, version_event(version, "version.created", caller.name, changes))
        transaction.rely_on(template, *credentials)
    return view(version)


def _rules_to_carry_over(
    platform: Platform, template: str, new: NewVersion, faults: Faults
) -> Version | None:
    if "variables" in new.model_fields_set:
        if new.rules_from:
            faults.add("rules_from", "Give either this or `variables`.")
        return None
    if new.rules_from:
        named = platform.store.get(Version, version_id(template, new.rules_from))
        if named is None:
            faults.add("rules_from", unknown(platform, template, new.rules_from))
        elif named.status != "ready":
            # Until its module is known, it cannot tell which of its defaults are secrets.
            faults.add("rules_from", f"{named.why_unusable(dry_run=True)} Name one that is ready.")
        return named
    # Deprecating the only version must not make the next one lose its rules.
    newest_first = platform.store.each(Version, VERSIONS.of(template), NEWEST_FIRST, batch=3)
    published = (each for each in newest_first if each.status == "ready" and each.lifecycle != "trial")
    return default(platform, template) or next(published, None)


def _check_source(platform: Platform, caller: Caller, new: NewVersion, faults: Faults) -> None:
    source = new.source
    if sum(each is not None for each in (source.git, source.registry, source.upload)) != 1:
        faults.add("source", "Give one of `git`, `registry` and `upload`.")
        return
    if source.registry is not None:
        faults.errors += check_registry(source.registry, source.ref, source.path or ".", source.include)
        if new.kind != "module":
            faults.add("kind", "A registry holds modules only.")
        return
    faults.errors += check_source(
        source.git, source.ref, source.path or ".", source.include, platform.deployment.local
    )
    if source.upload is not None:
        plain = source.upload.isidentifier() and source.upload.isascii()
        size = platform.artifacts.size(uploads.key_of(caller.name, source.upload)) if plain else None
        if size is None:
            faults.add(
                "source.upload", "You have uploaded nothing under this id. PUT the archive to its url first."
            )
        elif size > limits.SOURCE_BYTES:
            raise TooLarge(f"The upload has {size:,} bytes, and a source may have {limits.SOURCE_BYTES:,}.")


def read(platform: Platform, caller: Caller, template: str, label: str) -> VersionView:
    access.require_member(platform, caller)
    return _with_readme(platform, find(platform, template, label))


def source_url(platform: Platform, caller: Caller, template: str, label: str) -> str:
    """Of its code as the import froze it."""
    publishable(platform, caller, template)
    version = find(platform, template, label)
    if version.status != "ready":
        raise Conflict(f"The version {label} is {version.status}, so it has no code.", code="wrong_state")
    return platform.artifacts.get_url(task_artifacts.task_key(version.job, "source"))


def read_logs(platform: Platform, caller: Caller, template: str, label: str, cursor: str | None) -> LogPage:
    publishable(platform, caller, template)
    version = find(platform, template, label)
    return logs.read(platform, [version.job], version.status != "importing", cursor)


def page(
    platform: Platform, caller: Caller, name: str, limit: int, cursor: str | None
) -> Items[VersionSummary]:
    access.require_member(platform, caller)
    template = templates.find(platform, name)
    return platform.store.page(Version, VERSIONS.of(template.id), limit, cursor, NEWEST_FIRST).show(summary)


@retried
def change(
    platform: Platform, caller: Caller, name: str, label: str, change: VersionChange, tag: str | None = None
) -> VersionView:
    """New rules hold at once, also for resources that use the version. See `resources/rule_effects.py`."""
    template = publishable(platform, caller, name)
    version = find(platform, name, label)
    # A copy, since the view would fix the variables as they are before the change.
    require_unchanged(view(version.model_copy(deep=True)), tag)
    if change.lifecycle == "trial" and version.lifecycle != "trial":
        raise Invalid.field(
            "lifecycle", "A version can only begin as a trial. Deprecate or archive this one."
        )
    if version.is_unreviewed and change.lifecycle not in (None, "trial"):
        raise Invalid.field("lifecycle", "It is a pull request's code. Merge that, and publish it by a tag.")
    before = version.model_copy(deep=True)
    with platform.store.transaction() as transaction:
        version.lifecycle = change.lifecycle or version.lifecycle
        if change.changes_rules:
            change_rules(platform, caller, template, version, change)
        changes = differences({"lifecycle": before.lifecycle}, {"lifecycle": version.lifecycle})
        changes |= variable_rules.audited_changes(before, version)
        if changes or change.changes_rules:
            transaction.put(version, version_event(version, "version.updated", caller.name, changes))
    return _with_readme(platform, version)


def change_rules(
    platform: Platform, caller: Caller, template: Template, version: Version, change: VersionChange
) -> None:
    """Changes the record, and stores nothing."""
    if version.status != "ready":
        raise Conflict(
            f"The version {version.label} is {version.status}, so it has no variables.", code="wrong_state"
        )
    variable_rules.change(platform, template, version, change, caller.authors)


@retried
def delete(platform: Platform, caller: Caller, template: str, label: str) -> None:
    owner = publishable(platform, caller, template)
    version = find(platform, template, label)
    _require_unused(platform, version, "delete", "Move them to another version, or archive this one.")
    with platform.store.transaction() as transaction:
        remove(platform, transaction, version, caller.name)
        # Other code that is later published under this label must not become the default by accident.
        if owner.default_version == label:
            owner.default_version = None
            changes = {"default_version": FieldChange(before=label)}
            subject = f"templates/{template}"
            transaction.put(
                owner, event("template.updated", caller.name, subject, changes, template=template)
            )


def remove(platform: Platform, transaction: Transaction, version: Version, actor: str) -> None:
    transaction.delete(version)
    transaction.put(version_event(version, "version.deleted", actor))
    transaction.afterwards(lambda: platform.artifacts.erase(task_artifacts.task_key(version.job, "")))


def _require_unused(platform: Platform, version: Version, verb: str, advice: str) -> None:
    # Someone who may only publish must not learn the names of resources that they cannot read.
    if platform.store.first(Resource, BY_VERSION.of(version.template, version.label)):
        raise Conflict(
            f"Cannot {verb} {version.template} {version.label}: resources use it. {advice}", code="in_use"
        )
