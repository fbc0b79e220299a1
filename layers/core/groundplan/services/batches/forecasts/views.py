"""A forecast as one reader sees it."""

from groundplan.domain.batches.batch import Batch
from groundplan.domain.forecasts.ballot import Ballot, Tally
from groundplan.domain.forecasts.forecast import Forecast, total, total_cost
from groundplan.domain.forecasts.standing import Standing
from groundplan.domain.identity.principals import Caller
from groundplan.wire.forecasts import ForecastDecision, ForecastView, MemberApproval, MemberForecast


def of_batch(
    standing: Standing, ballot: Ballot | None, readable: list[Forecast] | None
) -> ForecastView | None:
    """`readable` is None for a reader of all members."""
    progress = standing.batch.forecast
    if progress is None or progress.digest is None:
        return None
    keys = None if readable is None else {each.key for each in readable}
    waiting = [each for each in standing.waiting if keys is None or each.forecast.key in keys]
    is_open = bool(waiting) or (progress.stage == "waiting" and not standing.batch.ended)
    shown = ForecastView(
        **progress.model_dump(include={"digest", "summary", "cost", "deferred", "denied"}),
        waiting=len(waiting),
        freeze_overrides=ballot.freeze_overrides if ballot else [],
        released=standing.is_released,
        expires_at=progress.expires_at if is_open else None,
    )
    for vote in ballot.votes if ballot else ():
        members = [key for key in vote.members if keys is None or key in keys]
        if members or not vote.members:
            shown.decisions.append(ForecastDecision(**{**dict(vote), "members": len(members)}))
    if readable is not None:
        shown.summary = total(readable)
        shown.cost = total_cost(readable)
        shown.deferred = sum(each.deferred is not None for each in readable)
        shown.denied = sum(each.is_denied for each in readable)
    return shown


def of_member(batch: Batch, forecast: Forecast, tally: Tally | None, caller: Caller) -> MemberForecast | None:
    if forecast.status != "ended":
        return None
    plan = (
        forecast.plan.model_dump(include={"destroyed", "replaced", "cost", "checks", "policies", "warnings"})
        if forecast.plan
        else {}
    )
    shown = MemberForecast(**dict(forecast), **plan, summary=forecast.summary)
    shown.warnings += filter(None, [forecast.leaves_stale])
    if tally:
        shown.approval = _approval(tally)
        shown.asked_again = tally.why_asked_again
        shown.approvers = [vote.by for vote in tally.approvals]
        shown.approvers_needed = tally.rules.approvers if tally.takes_votes else 0
        shown.may_approve = batch.is_undecided and tally.is_waiting and not tally.obstacle(caller, "approve")
    return shown


def _approval(tally: Tally) -> MemberApproval:
    if tally.rejection:
        return "rejected"
    if tally.why_asked_again:
        return "asked_again"
    if not tally.takes_votes:
        return "not_needed"
    if not tally.lacks_votes:
        return "approved"
    return "expired" if tally.has_expired else "waiting"
