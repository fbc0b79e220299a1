"""What a request learns about its file at once: its faults, or a preview."""

from groundplan.domain.base import limits
from groundplan.domain.base.deadline import Deadline
from groundplan.domain.base.errors import Faults, Forbidden, Invalid
from groundplan.domain.base.paging import Items
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import PENDING_AT
from groundplan.domain.identity.principals import Caller
from groundplan.domain.resources import actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.services.batches import start_member
from groundplan.services.batches.files import gather
from groundplan.services.batches.files.check import Checked, FileCheck
from groundplan.services.batches.files.file import File
from groundplan.services.events import refusals
from groundplan.services.platform import Platform
from groundplan.wire.batches import Prospect
from groundplan.wire.manifests import Adoption

# A request has 30 s.
_SECONDS = 12


def require_sound(platform: Platform, caller: Caller, batch: Batch, file: File) -> list[Lineage]:
    """Refuses with every fault, and otherwise gives the resources as they would be, those with secrets first.

    A file that takes too long for a request is left to the batch, which checks every file before it saves any
    of it. So is an adoption, whose other rows go on if one is refused.
    """
    is_left_to_batch = batch.action == "adopt" or len(file.rows) > limits.FORECAST_MEMBERS
    if is_left_to_batch and not batch.reason:
        return []
    # Even then, the secrets of its first entries are needed to mask the reason.
    check, rows = FileCheck(platform, caller, batch, file), file.rows[: limits.FORECAST_MEMBERS]
    found = [check.check(row) for row in Deadline(_SECONDS).limit(rows)]
    if len(found) == len(file.rows) and not is_left_to_batch:
        _refuse_faults(sorted(found, key=lambda each: each.row.index))
        gone = gather.gone_parts(platform, batch, {each.key for each in found}, _root(found))
        _require_destroyable(caller, batch, len(found), gone)
    lineages = [each.lineage for each in found if each.lineage]
    return sorted(
        lineages,
        key=lambda each: not any(value.secret for value in each.resource.proposed.variables.values()),
    )


def _root(found: list[Checked]) -> str:
    return next(each.key for each in found if each.row.index == 0)


def _refuse_faults(found: list[Checked]) -> None:
    faults = Faults()
    for checked in found:
        for fault in checked.faults:
            faults.add(fault.field, fault.message)
    causes = [each.refusal for each in found if each.refusal]
    if not causes:
        return
    whole = faults.refusal()
    forbidden = next((each for each in causes if isinstance(each, Forbidden)), None)
    refusal = Forbidden(whole.detail, errors=whole.errors) if forbidden else whole
    if denial := forbidden or next((each for each in causes if each.denied), None):
        refusal.denying(denial.denied).shared_as(denial.shared_detail)
    raise refusal


def _require_destroyable(caller: Caller, batch: Batch, entries: int, gone: list[Lineage]) -> None:
    if batch.forecast is None:
        return
    for lineage in gone:
        actions.require_role(lineage, caller, "destroy")
    if entries + len(gone) > limits.FORECAST_MEMBERS:
        raise Invalid.field(
            "blueprint", f"With the entries that have gone, it has more than {limits.FORECAST_MEMBERS}."
        )


def preview(
    platform: Platform, caller: Caller, batch: Batch, file: File, limit: int, cursor: str | None
) -> Items[Prospect]:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 9):
        raise Invalid.field("cursor", "Send the `next` of the last page.")
    start, check = int(cursor or 0), FileCheck(platform, caller, batch, file)
    found = [check.check(row) for row in Deadline(_SECONDS).limit(file.rows[start : start + limit])]
    for each in found:
        if each.refusal:
            refusals.record(platform, caller, f"{batch.action} {each.row.title}", each.refusal)
    end = start + len(found)
    prospects = [_prospect(platform, caller, batch, each) for each in found]
    return Items(items=prospects, next=str(end) if end < len(file.rows) else None)


def _prospect(platform: Platform, caller: Caller, batch: Batch, checked: Checked) -> Prospect:
    row, lineage = checked.row, checked.lineage
    shown = Prospect(
        resource=checked.existing.id if checked.existing else "",
        title=f"{row.resource.template}/{row.resource.name}",
        path=lineage.path if lineage else "",
        version=lineage.resource.proposed.version if lineage else row.resource.version,
        outlook="run",
        entry=checked.facts,
        values=checked.values,
    )
    if checked.refusal:
        shown.outlook, shown.reason, shown.code = (
            "refused",
            checked.refusal.detail[:2000],
            checked.refusal.code,
        )
    elif reason := checked.obstacle or (lineage and start_member.needless(batch, lineage, caller)):
        shown.outlook, shown.reason = "skipped", reason
        if (
            lineage
            and checked.facts.result == "unchanged"
            and platform.store.ids(PENDING_AT.of(gather.place_of(lineage)), 1)
        ):
            shown.conditional = True
    if batch.action == "adopt":
        shown.adoption = _adoption(checked)
    return shown


def _adoption(checked: Checked) -> Adoption:
    wanted = checked.row.resource
    result = checked.adoption or Adoption(name=wanted.name, template=wanted.template, status="ready")
    result.resource = checked.existing.id if checked.existing else None
    result.passes_down = checked.facts.passes_down
    if checked.refusal:
        result.status, result.detail = "error", checked.refusal.detail
    elif checked.obstacle:
        result.status, result.detail = "deferred", checked.obstacle
    return result
