"""Editing a resource or its draft."""

from groundplan.adapters.store import Transaction, retried
from groundplan.domain.base.errors import Conflict, Faults, Invalid
from groundplan.domain.events.event import FieldChange, differences, resource_event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import actions, names
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Settings
from groundplan.domain.runs.run import Run
from groundplan.domain.storages import Storage
from groundplan.domain.templates.template import Template
from groundplan.services import access, paths
from groundplan.services.platform import Platform
from groundplan.services.resources import create, earlier_failures, naming, revisions, scope_guards, views
from groundplan.services.resources.settings_editor import SettingsEditor
from groundplan.services.state import claims
from groundplan.services.storages import backends
from groundplan.services.transitions import RunChange
from groundplan.wire.resources import ResourceChange, ResourceView, SettingsChange

_FIXED = ("template", "storage", "storage_path")
_IMMEDIATE = {"name", "description", "protected", "expires_at"}
_WORKSPACES = 10


@retried
def edit(
    platform: Platform,
    caller: Caller,
    resource_id: str,
    change: ResourceChange,
    revision: int | None = None,
    secrets: frozenset[str] = frozenset(),
) -> ResourceView:
    """Changes a resource, or stages the change in its draft if it is provisioned.

    All faults are reported together, and nothing is stored unless there is none. A plan that waits is ended
    in the same transaction. `secrets` names variables that stay secret whatever the version says.
    """
    lineage = access.load(platform, resource_id)
    actions.require(lineage, caller, "edit")
    resource, faults = lineage.resource, Faults()
    resource.require_revision(revision)
    related = {*resource.ancestors, *resource.referred_ids}
    change = paths.with_ids(platform, caller, change, "parents", "references", also=related)
    for name in _FIXED:
        if getattr(change, name) not in (None, getattr(resource, name)):
            faults.add(name, "It never changes. Create another resource instead.")
    if change.parents not in (None, resource.parents):
        faults.add("parents", "An edit does not change them. Use a move (groundplan move).")
    before = resource.model_dump(mode="json", include=_IMMEDIATE)
    cascade = resource.expiry.batch
    _change_at_once(platform, caller, lineage, change, faults)

    editor = SettingsEditor(platform, caller, lineage, faults, secrets=secrets, relocate=change.relocate)
    settings = resource.proposed
    if change.unset or any(getattr(change, name) is not None for name in SettingsChange.model_fields):
        settings = editor.apply(settings, change, change.unset)
    faults.raise_any()
    if resource.description != before["description"]:
        resource.description = editor.known_secrets(settings).mask(resource.description)
    immediate = differences(before, resource.model_dump(mode="json", include=_IMMEDIATE))
    if not immediate and settings.fingerprint == resource.proposed.fingerprint:
        return views.view(platform, caller, lineage)
    with platform.store.transaction() as transaction:
        editor.guard(transaction)
        if "name" in immediate:
            template = platform.store.must(Template, resource.template)
            naming.take_name(platform, template, resource)
            transaction.rely_on(template)
        store(platform, transaction, caller, resource, settings, immediate)
        if cascade and "expires_at" in immediate:
            # The cascade that the old expiry started sees the change, and cancels itself.
            transaction.afterwards(lambda: platform.workflow.signal(cascade))
    return views.view(platform, caller, lineage)


def _change_at_once(
    platform: Platform, caller: Caller, lineage: Lineage, change: ResourceChange, faults: Faults
) -> None:
    resource = lineage.resource
    if change.name is not None and change.name != resource.name:
        names.check_name(change.name, faults)
        scope_guards.require_may_rename(platform, caller, lineage)
        resource.name = change.name
        resource.authors.record({"name": [caller.name]})
        create.choose_stack(platform, resource)
    if change.description is not None:
        names.check_description(change.description, faults)
        resource.description = change.description
    if change.protected is not None and change.protected != resource.protected:
        lineage.require(caller, "admin", "change its protection")
        if change.protected and resource.is_going_away:
            raise Conflict(
                f"{resource.title} is being destroyed. Cancel that run first.", code="run_in_progress"
            )
        resource.protected = change.protected
    if "expires_at" in change.model_fields_set and change.expires_at != resource.expires_at:
        lineage.require(caller, "admin", "change when it expires")
        create.check_expiry(change.expires_at, faults)
        if not faults.errors:
            resource.expire_at(change.expires_at, *caller.authors)


def store(
    platform: Platform,
    transaction: Transaction,
    caller: Caller,
    resource: Resource,
    settings: Settings,
    direct: dict[str, FieldChange],
) -> None:
    changed = settings.fingerprint != resource.proposed.fingerprint
    changes = views.settings_changes(resource.proposed, settings)
    staged = changed and resource.stages_edits
    if changed:
        _claim_workspace(platform, resource, settings.workspace)
        naming.follow_version(platform, resource, settings.version or "")
        resource.change_settings(settings, changes, *caller.authors)
    if changed and not staged:
        direct |= changes
    transaction.put(resource, resource.revise("staged" if staged else "edited", caller.name))
    if direct or not staged:
        transaction.put(resource_event(resource, "resource.updated", caller.name, direct))
    if staged:
        transaction.put(resource_event(resource, "draft.updated", caller.name, changes))
    extended = "expires_at" in direct and resource.is_expiring
    if changed or extended:
        void_run(platform, transaction, caller, resource, extended)
        _forget_draft_failure(platform, transaction, caller, resource)


def _forget_draft_failure(
    platform: Platform, transaction: Transaction, caller: Caller, resource: Resource
) -> None:
    before = resource.status
    earlier_failures.attribute(platform, resource)
    resource.forget_draft_failure()
    if changes := differences({"status": before}, {"status": resource.status}):
        transaction.put(resource_event(resource, "resource.status_changed", caller.name, changes))


def _claim_workspace(platform: Platform, resource: Resource, workspace: str) -> None:
    if workspace in resource.state_files or not (resource.storage and resource.storage_path):
        return
    if len(resource.state_files) >= _WORKSPACES:
        raise Invalid.field(
            "workspace", f"A resource can use {_WORKSPACES} workspaces in its life. Go back to one of those."
        )
    storage = platform.store.must(Storage, resource.storage)
    if message := backends.path_fault(platform, storage, resource.storage_path, workspace):
        raise Invalid.field("workspace", message)
    claims.require_free(platform, resource, workspace)
    resource.state_files[workspace] = storage.location(resource.storage_path, workspace)


def void_run(
    platform: Platform, transaction: Transaction, caller: Caller, resource: Resource, extended: bool = False
) -> None:
    """An approval is for one plan of one set of values, so a run that has not begun to apply ends here."""
    if resource.run is None or not resource.is_changing:
        return
    run = platform.store.must(Run, resource.run.id)
    if run.is_touching:
        raise Conflict(
            f"{resource.title} is being applied. Edit it when run {run.id} has ended.", code="run_in_progress"
        )
    change = RunChange(platform, transaction, run, resource, caller.name)
    if extended:
        run.outdate(f"{caller.name} extended its life, so it is not destroyed.")
        change.save()
    else:
        change.outdate(f"{caller.name} edited the resource")


@retried
def discard_draft(platform: Platform, caller: Caller, resource_id: str, revision: int | None = None) -> None:
    """With `revision`, a draft that somebody has edited since is left alone."""
    lineage = access.lineage(
        platform, caller, resource_id, actions.TRANSITIONS["discard_draft"].role, "discard its draft"
    )
    resource = lineage.resource
    resource.require_revision(revision)
    changes = views.settings_changes(revisions.draft_of(resource).settings, resource.settings)
    resource.draft = None
    with platform.store.transaction() as transaction:
        discarded = resource.revise("discarded", caller.name)
        transaction.put(
            resource, discarded, resource_event(resource, "draft.discarded", caller.name, changes)
        )
        void_run(platform, transaction, caller, resource)
        _forget_draft_failure(platform, transaction, caller, resource)


def restore(
    platform: Platform, caller: Caller, resource_id: str, number: int, revision: int | None = None
) -> ResourceView:
    """An edit like any other, with the same checks."""
    lineage = access.load(platform, resource_id)
    actions.require(lineage, caller, "edit")
    lineage.resource.require_revision(revision)
    resource, old = lineage.resource, revisions.find(platform, resource_id, number).settings
    change = ResourceChange(
        **old.model_dump(include={"labels", "dependency_tags", "dependency_configs", "integrations"})
    )
    if not resource.abstract:
        change.version, change.workspace, change.references = old.version, old.workspace, old.references
        change.providers = old.providers
        change.secret_references = old.secret_references
        change.run_options = old.run_options.model_copy()
        if not caller.has("admin"):
            change.run_options.log_level = resource.proposed.run_options.log_level
        change.variables = {name: platform.keyring.open(value) for name, value in old.variables.items()}
        change.unset = [name for name in resource.proposed.variables if name not in old.variables]
    secrets = frozenset(name for name, value in old.variables.items() if value.secret)
    return edit(platform, caller, resource_id, change, resource.revision, secrets)
