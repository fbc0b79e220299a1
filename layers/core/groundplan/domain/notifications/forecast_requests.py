"""The request to approve a forecast, and what has become of it. Neither shows a setting's value."""

from collections.abc import Iterator

from groundplan.domain.batches.batch import Batch
from groundplan.domain.forecasts.ballot import Ballot, Tally
from groundplan.domain.forecasts.forecast import expiry, total, total_cost
from groundplan.domain.notifications.approval_requests import (
    Stage,
    Standing,
    check_lines,
    cost_lines,
    decision_line,
    verdicts,
)
from groundplan.domain.notifications.notices import Notice, Section, clock, facts_of, plain

_VERBS = {"cascade": "{action} {title} and what depends on it", "upgrade": "upgrade {title} to {version}"}


def request(batch: Batch, digest: str, shown: list[Tally], others: int) -> Notice:
    """`shown` are the members that its reader may see, and `others` counts the rest."""
    changing = [each for each in shown if each.forecast.may_change]
    summary = total(each.forecast for each in changing)
    what = _VERBS.get(batch.kind, "apply {title}").format(
        action=batch.action, title=batch.title, version=batch.version
    )
    if others:
        # The title may name what the reader has no role on.
        what = "change several resources, of which you can see these"
    protected = (each for each in changing if each.lineage.resource.protected)
    losing = [
        _title(each) for each in protected if each.forecast.summary.destroy or each.forecast.summary.replace
    ]
    sections = [
        Section.of("Protected, and loses objects", losing, alarming=True),
        Section.of(f"Destroys {summary.destroy:,}", _addresses(changing, "destroyed"), summary.destroy, True),
        Section.of(f"Replaces {summary.replace:,}", _addresses(changing, "replaced"), summary.replace, True),
        Section.of("Resources", (_line(each) for each in changing)),
        Section.of(
            "Will ask again", (f"{_title(each)}: {why}" for each in changing if (why := each.why_asked_again))
        ),
        Section.of("Cost", cost_lines(total_cost(each.forecast for each in changing))),
        Section.of("Checks", _checks(changing)),
        Section.of("Policies", _policies(changing)),
        Section.of("Warnings", _warnings(changing)),
    ]
    editors = {name for each in changing for name in each.forecast.requesters} - {batch.starter}
    return Notice(
        headline=plain(f"{batch.starter} wants to {what}"),
        summary=str(summary),
        sections=[section for section in sections if section.lines],
        facts=facts_of(
            {
                "Edited by": ", ".join(sorted(editors)),
                "Reason": batch.reason,
                "Batch": batch.id,
                "Forecast": digest.rpartition(":")[2][:12],
            }
        ),
        path=f"/batches/{batch.id}",
    )


def _title(tally: Tally) -> str:
    return tally.lineage.resource.title


def _line(tally: Tally) -> str:
    forecast = tally.forecast
    what = "cannot be forecast" if forecast.deferred else f"{forecast.action}, {forecast.summary}"
    return f"{tally.lineage.title}: {what}"


def _addresses(tallies: list[Tally], field: str) -> Iterator[str]:
    for each in tallies:
        yield from (f"{_title(each)}: {address}" for address in getattr(each.forecast.plan, field, ()))


def _checks(tallies: list[Tally]) -> Iterator[str]:
    for each in tallies:
        results = each.forecast.plan.checks if each.forecast.plan else []
        with_news = [result for result in results if result.findings or not result.passed]
        yield from (f"{_title(each)}: {line}" for line in check_lines(with_news))


def _policies(tallies: list[Tally]) -> Iterator[str]:
    for each in tallies:
        said = (
            [result for result in each.forecast.plan.policies if result.messages]
            if each.forecast.plan
            else []
        )
        yield from (f"{_title(each)}: {line}" for line in verdicts(said))


def _warnings(tallies: list[Tally]) -> Iterator[str]:
    for each in tallies:
        forecast = each.forecast
        for warning in filter(None, (forecast.approval_reason, forecast.leaves_stale)):
            yield f"{_title(each)}: {warning}"
        if count := len(forecast.plan.warnings) if forecast.plan else 0:
            # A warning may quote a value.
            yield f"{_title(each)}: {count} warning{'s' if count > 1 else ''}, which the portal shows"


def standing(batch: Batch, ballot: Ballot, shown: list[Tally]) -> Standing:
    keys = {each.forecast.key for each in shown}
    decisions = [decision_line(vote) for vote in ballot.votes if not keys.isdisjoint(vote.members)]
    stage, text = _stage(batch, shown)
    return Standing(stage, text, decisions)


def _stage(batch: Batch, shown: list[Tally]) -> tuple[Stage, str]:
    if batch.is_undecided and (waiting := [each for each in shown if each.is_waiting]):
        until = min(expiry(each.ballot.ready_at, each.rules) for each in waiting)
        count = "1 resource waits" if len(waiting) == 1 else f"{len(waiting)} resources wait"
        return "waiting", f"{count} for approval until {clock(until)}."
    if batch.status in ("cancelling", "cancelled"):
        return "cancelled", "The batch was cancelled."
    if any(each.rejection for each in shown):
        return (
            "rejected",
            "The forecast was rejected. Nothing is applied for the resources that it was rejected for.",
        )
    if any(each.lacks_votes and each.has_expired for each in shown) and batch.status != "done":
        return "expired", "The forecast expired before it was approved. Start a new batch."
    if batch.status == "done":
        return "applied", "The forecast has been applied."
    if batch.ended:
        return "failed", "The batch has stopped before its end. Its page says why."
    if batch.forecast and batch.forecast.stage == "waiting":
        return "outdated", "These resources have changed since the forecast, and will each ask again."
    return "applying", "The forecast is being applied."
