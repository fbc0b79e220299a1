"""The organization's settings, and the approval settings of subtrees."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Forbidden
from groundplan.domain.base.preconditions import require_unchanged
from groundplan.domain.events.event import differences, event, resource_event
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.approval_rules import SubtreeApproval, strictest
from groundplan.services import access
from groundplan.services.platform import Platform
from groundplan.wire.identity import PlatformSettings, SettingsUpdate, SubtreeSettings, SubtreeUpdate


def read(platform: Platform, caller: Caller) -> PlatformSettings:
    access.require_member(platform, caller)
    return PlatformSettings(**dict(caller.organization))


@retried
def change(
    platform: Platform, caller: Caller, update: SettingsUpdate, tag: str | None = None
) -> PlatformSettings:
    caller.require("owner", "change its settings")
    organization = access.organization(platform)
    before = PlatformSettings(**dict(organization))
    require_unchanged(before, tag)
    organization.approval = organization.approval.changed_by(update.approval)
    organization.drift = organization.drift.changed_by(update.drift)
    changes = differences(before.approval.model_dump(), organization.approval.model_dump(), "approval.")
    changes |= differences(before.drift.model_dump(), organization.drift.model_dump(), "drift.")
    if changes:
        platform.store.save(organization, event("settings.updated", caller.name, "settings", changes))
    return PlatformSettings(**dict(organization))


def _view(lineage: Lineage, caller: Caller) -> SubtreeSettings:
    own = lineage.resource.approval
    return SubtreeSettings(approval=lineage.approval(caller.organization), own=own.set.merged(own.tightened))


def read_subtree(platform: Platform, caller: Caller, resource_id: str) -> SubtreeSettings:
    return _view(access.lineage(platform, caller, resource_id), caller)


@retried
def change_subtree(
    platform: Platform, caller: Caller, resource_id: str, update: SubtreeUpdate | None, tag: str | None = None
) -> SubtreeSettings:
    """Only an owner of the organization can loosen a setting; an owner of the resource can tighten it.

    An update of None goes back to the inherited settings.
    """
    lineage = access.lineage(platform, caller, resource_id, "owner", "change its approval settings")
    resource = lineage.resource
    before = lineage.approval(caller.organization)
    require_unchanged(_view(lineage, caller), tag)
    own = resource.approval
    if update is None:
        resource.approval = SubtreeApproval()
        wanted = lineage.approval(caller.organization)
    else:
        wanted = before.changed_by(update.approval)
        if caller.has("owner"):
            replaced = dict.fromkeys(update.approval.model_dump(exclude_none=True))
            own.set = own.set.merged(update.approval)
            own.tightened = own.tightened.model_copy(update=replaced)
        else:
            own.tightened = own.tightened.merged(update.approval)
    if not caller.has("owner") and strictest([before, wanted]) != wanted:
        raise Forbidden(
            "Only an owner of the organization can loosen approval settings. You can tighten them.",
            code="cannot_loosen",
        ).denying(resource.id)
    changes = differences(
        before.model_dump(), lineage.approval(caller.organization).model_dump(), "approval."
    )
    platform.store.save(resource, resource_event(resource, "settings.updated", caller.name, changes))
    return _view(lineage, caller)
