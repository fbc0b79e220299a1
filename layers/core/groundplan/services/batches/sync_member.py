"""Keeping a member in step with its run."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Forbidden, NotFound
from groundplan.domain.base.ids import digest
from groundplan.domain.base.model import Json
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import OPEN, Member, member_status
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.plans import Change, Plan
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.events import refusals
from groundplan.services.jobs import task_artifacts
from groundplan.services.manifests import adopt
from groundplan.services.platform import Platform
from groundplan.services.runs import decisions


def notice(platform: Platform, run: Run) -> None:
    for id in run.member_ids:
        _notice(platform, id, run)


@retried
def _notice(platform: Platform, id: str, run: Run) -> None:
    """Marks the member as behind its run. All runs would contend for the batch, so it is not written."""
    member = platform.store.must(Member, id)
    if member.run != run.id or member.status not in OPEN:
        return
    # One that is behind is written again, so that a batch which has just read an older run reads it anew.
    has_news = member.status == "in_progress" and member.reason != _hold_of(run)
    if member.behind or member.status != member_status(run) or has_news:
        member.behind = True
        platform.store.save(member)
        platform.workflow.signal(member.batch)


def _hold_of(run: Run) -> str | None:
    return str(run.held_by) if run.held_by else None


def catch_up(platform: Platform, batch: Batch, member: Member) -> None:
    assert member.run
    run, note = platform.store.must(Run, member.run), None
    if run.plan and run.plan.digest != member.plan_digest:
        member.plan_digest = run.plan.digest
        member.summary = run.plan.summary
        member.group = _group(platform, run, run.plan)
        if batch.action == "adopt":
            member.verdict = adopt.verdict_on(platform, run.plan)
    if (
        batch.file
        and batch.file.approve_tags
        and (run.status, member.verdict) == ("approval_pending", "only_tags")
    ):
        note = _approve_tags(platform, batch, run)
        run = platform.store.must(Run, run.id)
    member.behind = False
    member.is_held = run.held_by is not None
    batch.move(member, member_status(run), run.error or note or _hold_of(run))
    if run.forecast == member.id:
        member.beyond_forecast = run.beyond_forecast
        member.left_forecast = bool(run.beyond_forecast) and run.forecast_digest is None
    if run.action == "check_drift" and run.status == "done":
        member.drifted = platform.store.must(Resource, run.resource).drifted
    if batch.status == "approval_pending":
        batch.move_to("running")
    platform.store.save(batch, member)


def _approve_tags(platform: Platform, batch: Batch, run: Run) -> str | None:
    """In the requester's name, who asked for that. Gives the reason if they may not."""
    caller = access.acting_as(platform, batch.requester, batch.limit)
    try:
        decisions.approve(platform, caller, run.id, run.find_plan().digest, "It changes only tags.")
    except (Conflict, Forbidden, NotFound) as refusal:
        refusals.record(platform, caller, f"approve {run.id}", refusal)
        return refusal.shared_detail
    return None


def _group(platform: Platform, run: Run, plan: Plan) -> str:
    """A hash that is equal for plans which show the same changes, so that an approver reads only one."""
    parts: list[Json] = [[policy.model_dump() for policy in plan.policies], plan.untagged, plan.unaccounted]
    # Where a value comes from differs between like resources, and is no reason to read each plan.
    parts.append([each.model_dump(exclude={"resource"}) for each in (*run.changes, *run.overrides)])
    parts.append(run.approval_reason)
    parts += run.beyond_forecast
    loses_objects = plan.summary.destroy or plan.summary.replace
    parts.append(bool(loses_objects and platform.store.must(Resource, run.resource).protected))
    parts += plan.warnings
    parts += (each.model_dump() for each in plan.checks)
    parts.append(plan.cost and plan.cost.monthly_change)
    for number in range(len(plan.pages)):
        changes = task_artifacts.changes_page(platform, plan, number)
        parts.append(digest([essence(each, plan.digest) for each in changes]))
    return digest(parts)[:16]


def essence(change: Change, plan_digest: str) -> Json:
    """A change without what tells one object from its like, such as the id that it loses."""
    attributes = [] if change.action in ("destroy", "forget") else change.attributes
    # What is not shown cannot be compared, so such a plan stands alone.
    cut_short = any(each.truncated for each in attributes) or (attributes and change.attributes_omitted)
    return [
        change.model_dump(include={"address", "action", "previous_address", "import_id"}),
        [each.model_dump(exclude={"before"} if each.unknown else None) for each in attributes],
        plan_digest if cut_short else None,
    ]
