"""Bringing one resource in line with its entry in a file. Nothing is ever destroyed by it."""

from groundplan.domain.base.errors import Conflict, Faults, Refusal, StaleRevision, Unavailable
from groundplan.domain.base.ids import digest
from groundplan.domain.events.event import differences
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import access, known_secrets
from groundplan.services.events import refusals
from groundplan.services.manifests import rows
from groundplan.services.platform import Platform
from groundplan.services.resources import create, edit, views
from groundplan.services.resources.settings_editor import SettingsEditor
from groundplan.services.runs import start
from groundplan.wire.manifests import AppliedRow, RowToApply
from groundplan.wire.resources import NewResource, ResourceView
from groundplan.wire.runs import NewRun

# These fields change at once. All others are settings, which go through a draft.
DIRECT_FIELDS = ("description", "protected", "expires_at")


def apply(platform: Platform, caller: Caller, given: RowToApply) -> AppliedRow:
    """What is wrong with the row is its result, not a refusal, so that the other rows can go on."""
    access.require_member(platform, caller)
    try:
        return save(platform, caller, given, rows.resolve(platform, caller, given), rows.Saving())
    except Unavailable:
        raise
    except Refusal as refusal:
        refusals.record(platform, caller, f"apply {given.resource.template}/{given.resource.name}", refusal)
        waits = refusal.code == "parent_not_provisioned"
        return AppliedRow(result="deferred" if waits else "refused", detail=refusal.detail)


def save(
    platform: Platform, caller: Caller, given: RowToApply, resolved: rows.Resolved, saving: rows.Saving
) -> AppliedRow:
    _, wanted, existing = resolved
    if existing:
        return _edit(platform, caller, existing.id, wanted, given, saving.found)
    if given.preview:
        return _foreseen(
            AppliedRow(result="created"), rows.check_values(platform, caller, given, wanted), given
        )
    created = create.create(platform, caller, wanted, saving.id, saving.before_parents)
    return _run(platform, caller, created, AppliedRow(result="created", resource=created.id), given)


def _edit(
    platform: Platform, caller: Caller, id: str, wanted: NewResource, given: RowToApply, found: str | None
) -> AppliedRow:
    lineage = access.lineage(platform, caller, id, "write", "edit it")
    existing = views.view(platform, caller, lineage)
    before = lineage.resource.proposed
    if set(wanted.parents) != set(existing.parents):
        raise rows.under_other_parents(platform, lineage.resource)
    lineage.resource.require_revision(given.revision)
    others = [name for name in existing.draft.editors if name != caller.name] if existing.draft else []
    applied = AppliedRow(result="refused", resource=id, revision=existing.revision, draft_editors=others)
    try:
        if not given.take_draft:
            lineage.resource.require_no_draft_of_others(caller.name)
    except Conflict as refusal:
        applied.detail = refusal.detail
        return applied
    change = rows.replacement(wanted, existing)
    faults = Faults()
    after = SettingsEditor(platform, caller, lineage, faults).apply(before, change, change.unset)
    faults.raise_any()
    direct = (name for name in DIRECT_FIELDS if name in change.model_fields_set)
    changes = [name for name in direct if getattr(change, name) != getattr(existing, name)]
    changed_settings = views.settings_changes(before, after)
    changes += changed_settings
    # A preview cannot resolve a reference to a resource that an earlier row has yet to make.
    unresolved = (given.resource.references or {}).keys() - (wanted.references or {}).keys()
    changes += sorted({f"references.{name}" for name in unresolved} - set(changes))
    applied.result = "changed" if changes else "unchanged"
    applied.changes = changes
    old, new = (
        each.model_dump(mode="json", include=set(changes) & set(DIRECT_FIELDS)) for each in (existing, change)
    )
    applied.values = differences(old, new) | changed_settings
    applied = known_secrets.around(
        platform, lineage, filter(None, (each.sealed for each in after.variables.values()))
    ).hide(applied)
    if given.preview:
        return _foreseen(applied, rows.outlook(given, lineage, after), given)
    if changes and found not in (None, fingerprint(lineage.resource)):
        raise StaleRevision(f"{lineage.title} has changed since the file was checked. Apply the file again.")
    edited = edit.edit(platform, caller, id, change, existing.revision)
    return _run(platform, caller, edited, applied, given)


def fingerprint(resource: Resource) -> str:
    """Of all that an entry can change."""
    return digest(
        [resource.proposed.fingerprint, resource.model_dump(mode="json", include=set(DIRECT_FIELDS))]
    )


def _foreseen(applied: AppliedRow, outlook: rows.Outlook, given: RowToApply) -> AppliedRow:
    applied.passes_down = outlook.passes_down
    if given.run:
        applied.detail = outlook.obstacle
    return applied


def _run(
    platform: Platform, caller: Caller, resource: ResourceView, applied: AppliedRow, given: RowToApply
) -> AppliedRow:
    """Starts a run if one is wanted and needed. The resource is saved by now, so a refusal is only noted."""
    if not given.run:
        return applied
    if resource.run:
        active = platform.store.must(Run, resource.run)
        if active.action in ("provision", "update"):
            applied.run = active.id
        else:
            applied.detail = f"Its {active.action} run {active.id} has not ended."
    behind = bool(resource.draft or resource.stale or resource.status == "error")
    if resource.abstract or resource.run or (resource.state == "provisioned" and not behind):
        return applied
    new = NewRun(
        action="update" if resource.state == "provisioned" else "provision", revision=resource.revision
    )
    try:
        applied.run = start.start(platform, caller, resource.id, new).id
    except Refusal as refusal:
        refusals.record(platform, caller, f"{new.action} {resource.id}", refusal)
        applied.detail = refusal.detail
    return applied
