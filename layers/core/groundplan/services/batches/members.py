"""Reading a batch's members, and each one's forecast."""

from groundplan.domain.base.errors import Conflict, NotFound
from groundplan.domain.base.paging import Items
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import MEMBERS, UNDER_WAY, Member, MemberStatus, member_id
from groundplan.domain.costs.cost import ObjectCost
from groundplan.domain.forecasts.forecast import Forecast
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.resources import actions
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.plans import Change
from groundplan.services import access, known_secrets
from groundplan.services.batches import queries
from groundplan.services.batches.forecasts import views as forecast_views
from groundplan.services.batches.forecasts import votes
from groundplan.services.jobs import logs, task_artifacts
from groundplan.services.known_secrets import KnownSecrets
from groundplan.services.platform import Platform
from groundplan.services.runs import queries as runs
from groundplan.wire.batches import MemberView
from groundplan.wire.common import LogPage
from groundplan.wire.manifests import Adoption, AdoptionStatus

_ADOPTION: dict[MemberStatus, AdoptionStatus] = {
    "waiting": "deferred",
    "blocked": "deferred",
    "in_progress": "planning",
    "approval_pending": "approval_pending",
    "done": "adopted",
    "skipped": "adopted",
}


def page(
    platform: Platform, caller: Caller, batch_id: str, under_way: bool, limit: int, cursor: str | None
) -> Items[MemberView]:
    """In the order of their turns. With `under_way`, only those whose run has not ended: 100 at most."""
    batch, _ = queries.load(platform, caller, batch_id)
    listing = (UNDER_WAY if under_way else MEMBERS).of(batch.id)

    def keep(found: list[Member]) -> dict[str, MemberView]:
        return _views(platform, caller, batch, queries.readable(platform, caller, batch, found))

    return platform.store.select(Member, [listing], limit, cursor, keep).show(lambda each: each)


def read(platform: Platform, caller: Caller, batch_id: str, key: str) -> MemberView:
    batch, member = _find(platform, caller, batch_id, key)
    return _views(platform, caller, batch, [member])[member.id]


def _views(platform: Platform, caller: Caller, batch: Batch, members: list[Member]) -> dict[str, MemberView]:
    resources = platform.store.many(Resource, (member.resource for member in members if member.exists))
    lineages = access.lineages(platform, resources.values(), versions=batch.forecast is not None)
    forecasts = platform.store.many(Forecast, (member.id for member in members if batch.forecast))
    tallies = votes.tallies(platform, batch, members)
    shown = {}
    for member in members:
        lineage = lineages.get(member.resource)
        view = shown[member.id] = _view(batch, member, lineage, caller)
        if forecast := forecasts.get(member.id):
            found = forecast_views.of_member(batch, forecast, tallies.get(member.key), caller)
            view.forecast = found and _secrets(platform, lineage).hide(found)
    return shown


def _view(batch: Batch, member: Member, lineage: Lineage | None, caller: Caller) -> MemberView:
    status, resource = member.status, lineage.resource if lineage else None
    waits = (
        resource and resource.status == "approval_pending" and resource.run and resource.run.id == member.run
    )
    # The batch learns of a decision a moment after it was made.
    if status == "approval_pending" and not waits:
        status = "in_progress"
    allowed = actions.allowed_actions(lineage, caller) if lineage and status == "approval_pending" else []
    computed = {
        "key": member.key,
        "name": member.name,
        # The first release's client refuses a null here.
        "resource": resource.id if resource else None if batch.dry_run else "",
        "protected": resource is not None and resource.protected,
        "status": status,
        "path": lineage.path if lineage else member.future_path or "",
        "wave": member.rank if batch.kind == "upgrade" else None,
        "may_approve": "approve" in allowed,
    }
    view = MemberView(**{**dict(member), **computed})
    if batch.action == "adopt":
        view.adoption = _adoption(member, view)
    return view


def _adoption(member: Member, view: MemberView) -> Adoption:
    status = _ADOPTION.get(view.status, "error")
    return Adoption(
        name=member.name,
        template=member.title.partition("/")[0],
        status=status,
        verdict=member.verdict,
        summary=member.summary,
        objects=member.entry.objects if member.entry else None,
        resource=view.resource or None,
        run=member.run,
        detail=None if status == "adopted" else member.reason,
    )


def _find(platform: Platform, caller: Caller, batch_id: str, key: str) -> tuple[Batch, Member]:
    batch, _ = queries.load(platform, caller, batch_id)
    absent = NotFound(f"The batch has no member {key[:100]} that you may read.")
    if (member := platform.store.get(Member, member_id(batch.id, key))) is None:
        raise absent
    if not queries.readable(platform, caller, batch, [member]):
        raise absent.denying(member.resource if member.exists else ORGANIZATION)
    return batch, member


def _forecast(platform: Platform, caller: Caller, batch_id: str, key: str) -> tuple[Forecast, KnownSecrets]:
    _, member = _find(platform, caller, batch_id, key)
    if (forecast := platform.store.get(Forecast, member.id)) is None:
        raise Conflict("This member has no forecast.", code="no_plan")
    lineage = access.load(platform, member.resource, history=True) if member.exists else None
    return forecast, _secrets(platform, lineage)


def _secrets(platform: Platform, lineage: Lineage | None) -> KnownSecrets:
    """Those that have become secrets since the forecast was made."""
    return known_secrets.in_history(platform, lineage) if lineage else KnownSecrets(platform, ())


def forecast_changes(
    platform: Platform, caller: Caller, batch_id: str, key: str, limit: int, cursor: str | None
) -> Items[Change]:
    forecast, secrets = _forecast(platform, caller, batch_id, key)
    if forecast.status != "ended":
        raise Conflict("This member's forecast is not ready yet.", code="no_plan")
    if forecast.plan is None:
        return Items(items=[], next=None)
    return runs.changes_of(platform, forecast.plan, limit, cursor).show(secrets.hide)


def forecast_costs(
    platform: Platform, caller: Caller, batch_id: str, key: str, limit: int, cursor: str | None
) -> Items[ObjectCost]:
    forecast, secrets = _forecast(platform, caller, batch_id, key)
    return task_artifacts.object_costs(platform, forecast.plan, limit, cursor).show(secrets.hide)


def forecast_logs(platform: Platform, caller: Caller, batch_id: str, key: str, cursor: str | None) -> LogPage:
    forecast, secrets = _forecast(platform, caller, batch_id, key)
    tasks = [forecast.job] if forecast.job else []
    return secrets.hide(logs.read(platform, tasks, forecast.status == "ended", cursor))
