"""What becomes of one resource when its turn comes. A preview asks the same question, and stores nothing."""

from groundplan.adapters.store import Transaction
from groundplan.domain.base.errors import Conflict, Faults
from groundplan.domain.batches.batch import Batch, FileOptions
from groundplan.domain.batches.member import Member
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import actions
from groundplan.domain.resources.changes import is_stale
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.parts import Draft
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.states import RunAction
from groundplan.domain.runs.run import Run
from groundplan.services.platform import Platform
from groundplan.services.resources import edit, views
from groundplan.services.resources.settings_editor import SettingsEditor
from groundplan.services.runs import start
from groundplan.wire.resources import SettingsChange
from groundplan.wire.runs import NewRun

NOT_STALE = "It is not stale."


def is_left_to_owners(batch: Batch, lineage: Lineage, caller: Caller) -> bool:
    """Another team's referrer becomes stale, and must not stop this team's cascade."""
    return batch.is_outside(lineage.resource) and not lineage.allows(caller, "write")


def needless(batch: Batch, lineage: Lineage, caller: Caller, member: Member | None = None) -> str | None:
    """Why the resource needs no run, if it needs none. A preview has no member."""
    resource = lineage.resource
    if resource.deleted:
        return "It has been deleted."
    if member and member.is_gone:
        return _needless_when_gone(batch, resource)
    if batch.file:
        return _needless_in_file(batch, batch.file, lineage)
    if batch.action == "destroy" and _was_moved_in_or_out(batch, lineage):
        return "It has been moved since this cascade was started."
    if batch.select and batch.select.under not in (None, *resource.ancestors):
        return "It has been moved out of the selection."
    if batch.action == "destroy":
        # One that is being provisioned, or was adopted, is refused instead: its ancestors cannot go.
        unsettled = resource.is_changing or resource.is_adopted_unapplied
        return None if resource.holds_infrastructure or unsettled else "It holds no infrastructure."
    if is_left_to_owners(batch, lineage, caller):
        return f"{caller.name} may not update it, so that is left to its owners."
    if resource.state != "provisioned":
        return "It is not provisioned."
    if batch.kind == "upgrade" and _has_arrived(batch, resource):
        return f"It has version {batch.version} already."
    if batch.kind == "cascade" and resource.id != batch.root and not is_stale(lineage):
        return NOT_STALE
    return None


def _needless_when_gone(batch: Batch, resource: Resource) -> str | None:
    if batch.forecast is None:
        return "The blueprint no longer has it. It is kept, since only a forecast offers to destroy it."
    return None if resource.holds_infrastructure else "It holds no infrastructure."


def _needless_in_file(batch: Batch, options: FileOptions, lineage: Lineage) -> str | None:
    resource = lineage.resource
    if resource.abstract:
        return "It is abstract, so it has no runs."
    if batch.action == "adopt":
        return None if resource.state == "provision" else "It has been adopted already."
    if not options.run:
        return "No run was asked for."
    is_behind = resource.draft or resource.is_changing or resource.status == "error" or is_stale(lineage)
    return None if is_behind or resource.state != "provisioned" else "It is up to date."


def _was_moved_in_or_out(batch: Batch, lineage: Lineage) -> bool:
    """A destroy never leaves its subtree, and what came into that later was in nobody's preview."""
    if batch.is_outside(lineage.resource):
        return True
    below_root = (each for each in (lineage.resource, *lineage.ancestors) if batch.root in each.ancestors)
    return any(each.last_move and each.last_move.at > batch.created_at for each in below_root)


def _has_arrived(batch: Batch, resource: Resource) -> bool:
    """A failed upgrade leaves `settings` at the old version, with the new one in the draft and the state."""
    staged_by_batch = (
        resource.proposed.version != batch.version and resource.proposed.version in batch.versions
    )
    return is_at(resource, batch.version) and not resource.used_in_part and not staged_by_batch


def is_at(resource: Resource, version: str | None) -> bool:
    """Whether its settings name the version, and its last apply, even a failed one, used it."""
    return resource.settings.version == version and (
        resource.used is None or resource.used.version == version
    )


def begin(
    platform: Platform,
    transaction: Transaction,
    caller: Caller,
    batch: Batch,
    lineage: Lineage,
    member: Member | None = None,
    preview: bool = False,
) -> Run:
    """After a refusal, neither the transaction nor the lineage may be used again."""
    resource = lineage.resource
    action = _action(batch, resource, member)
    actions.require_role(lineage, caller, action)
    if batch.action == "update":
        # Staging a version would end somebody else's run.
        actions.require(lineage, caller, "update")
    if resource.draft and action != "destroy" and not _may_apply(batch, resource, resource.draft, member):
        raise Conflict(
            f"{resource.title} has an open draft by {', '.join(resource.draft.editors)}, which this "
            f"{batch.kind} will not apply. Update the resource by itself, or discard the draft.",
            code="open_draft",
        )
    if batch.kind == "upgrade":
        _stage_version(platform, transaction, caller, batch, lineage)
    temporary = batch.version if batch.action == "dry_run" else None
    new = NewRun(action=action, reason=batch.reason, version=temporary)
    destroyed_first = batch.file.instance_root if batch.file else batch.root
    run = start.begin(
        platform, transaction, caller, lineage, new, batch.id, gone_below=destroyed_first if preview else None
    )
    run.adopting = batch.action == "adopt"
    if member:
        run.members = [member.id]
        run.forecast = member.id if batch.forecast else None
    if batch.file:
        run.add_requesters({batch.starter, *batch.co_authors})
        resource.run = run.as_active
    if batch.root and batch.expired_at:
        # Otherwise an admin could get round the second pair of eyes by setting an early expiry.
        run.add_requesters({batch.expiry_author or batch.requester, *batch.co_authors})
        run.expired = batch.root, batch.expired_at
        resource.run = run.as_active
    return run


def _action(batch: Batch, resource: Resource, member: Member | None) -> RunAction:
    if member and member.is_gone:
        return "destroy"
    if batch.action == "apply" or batch.action == "adopt":
        return "update" if resource.state == "provisioned" else "provision"
    return batch.action


def _may_apply(batch: Batch, resource: Resource, draft: Draft, member: Member | None) -> bool:
    if batch.kind == "check" or batch.action == "adopt":
        return True
    if batch.file is None:
        return _is_meant(batch, resource, draft)
    # After a forecast, an edit by anybody makes the run wait for an approval of its own.
    shown = member.entry.draft_editors if member and member.entry else []
    return batch.forecast is not None or set(draft.editors) <= {*batch.requesters, *shown}


def _is_meant(batch: Batch, resource: Resource, draft: Draft) -> bool:
    """Whether applying this draft is what the batch's requester asked for."""
    own = set(draft.editors) <= set(batch.requesters)
    if batch.kind == "cascade":
        return resource.id == batch.root and (own or resource.revision == batch.root_revision)
    only_version = set(views.settings_changes(resource.settings, draft.settings)) == {"version"}
    return own and (only_version or draft.settings.version in batch.versions)


def _stage_version(
    platform: Platform, transaction: Transaction, caller: Caller, batch: Batch, lineage: Lineage
) -> None:
    resource, faults = lineage.resource, Faults()
    editor = SettingsEditor(platform, caller, lineage, faults)
    settings = editor.apply(resource.proposed, SettingsChange(version=batch.version))
    faults.raise_any()
    if settings.fingerprint != resource.proposed.fingerprint:
        editor.guard(transaction)
        edit.store(platform, transaction, caller, resource, settings, {})
