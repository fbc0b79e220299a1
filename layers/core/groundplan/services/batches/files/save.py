"""Saving a member's entry: creating its resource, or bringing that in line with it."""

from collections.abc import Mapping

from groundplan.adapters.files.manifests import renamed
from groundplan.domain.base.errors import Conflict, Refusal, Unavailable
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import Member, member_id
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources.resource import Resource
from groundplan.services.batches.files import file as files
from groundplan.services.batches.files import orders
from groundplan.services.blueprints import instances
from groundplan.services.events import refusals
from groundplan.services.manifests import adopt, apply, rows
from groundplan.services.platform import Platform
from groundplan.wire.manifests import RowToApply


def save(platform: Platform, batch: Batch, member: Member, known: Mapping[str, Member]) -> None:
    """The caller stores the member and the batch. If that fails, the entry is found to be saved already.

    `known` has the members that it follows.
    """
    assert batch.file and member.pending
    caller = files.sender(platform, batch)
    try:
        if later := member.pending.superseded_by:
            raise Conflict(f"A later file describes it in another way, so it is left to the batch {later}.")
        member.resource = rows.despite_a_race(lambda: _save(platform, caller, batch, member, known))
        if member.key == batch.file.instance_root:
            orders.take_over(platform, caller, batch, member.resource)
    except Unavailable:
        raise
    except Refusal as refusal:
        refusals.record(platform, caller, f"{batch.action} {member.title}", refusal)
        waits = refusal.code == "parent_not_provisioned"
        batch.move(member, "blocked" if waits else "refused", refusal.shared_detail)
        return
    if batch.file.instance_root and member.key != batch.file.instance_root:
        root = member_id(batch.id, batch.file.instance_root)
        instances.mark_part(
            platform, member.resource, (known.get(root) or platform.store.must(Member, root)).resource
        )
    member.pending = None
    member.future_path = None
    member.anchors = []


def _save(
    platform: Platform, caller: Caller, batch: Batch, member: Member, known: Mapping[str, Member]
) -> str:
    assert member.pending

    def known_as(text: str) -> str:
        other = known.get(member_id(batch.id, text))
        return other.resource if other else text

    request = RowToApply.model_validate(platform.keyring.unseal(member.pending.request))
    request.resource = renamed(request.resource, known_as)
    resolved = rows.resolve(platform, caller, request)
    _require_same_resource(batch, member, resolved.existing)
    saving = rows.Saving(member.key, before_parents=batch.forecast is not None, found=member.pending.found)
    if batch.action == "adopt":
        return adopt.save(platform, caller, request, resolved, saving).resource or ""
    applied = apply.save(platform, caller, request, resolved, saving)
    if applied.result == "refused":
        raise Conflict(applied.detail or "", code="open_draft")
    return applied.resource or ""


def _require_same_resource(batch: Batch, member: Member, found: Resource | None) -> None:
    """An entry finds its resource by name, and names may have changed hands since the file was checked."""
    if member.exists and (found is None or found.id != member.resource):
        raise Conflict("It has been renamed, moved or deleted since the file was checked.")
    if batch.file and batch.file.instance and found and found.id != member.resource:
        instances.require_own(found, batch.file.instance_root)
