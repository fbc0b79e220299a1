"""Lets the approval of a forecast count for a member's real plan, if that plan stays within it."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from groundplan.domain.base.model import Json
from groundplan.domain.batches.batch import Batch
from groundplan.domain.batches.member import Member, member_id
from groundplan.domain.forecasts import comparison
from groundplan.domain.forecasts.ballot import Ballot, Tally
from groundplan.domain.forecasts.comparison import Terms
from groundplan.domain.forecasts.forecast import TERMS, Forecast
from groundplan.domain.forecasts.outline import OUTLINE, Hasher, Outline
from groundplan.domain.identity.principals import Organization, Principal
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.run import Run, Vote
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.transitions import RunChange

_REASONS_KEPT = 20
_REASON_CHARACTERS = 600


def hash_key(platform: Platform, run: Run) -> str:
    """The same for a member's forecast and for its runs, and of no use for any other."""
    return platform.keyring.sign("forecast", run.forecast)


def terms_of(platform: Platform, lineage: Lineage, run: Run) -> Terms:
    snapshot, resource, hasher = run.snapshot, lineage.resource, Hasher(hash_key(platform, run))
    record = snapshot.model_dump(mode="json")
    facts: dict[str, Json] = {
        "what its run does": run.phase,
        "its settings": resource.proposed.fingerprint,
        "its place in the hierarchy": sorted(resource.ancestors),
        "its version": [snapshot.version, lineage.version(snapshot.version).sha256],
        "its tags": [snapshot.tags, sorted(snapshot.locked_tags)],
        "its integrations": [snapshot.integration_names, snapshot.integration_revisions],
        "its accounts or regions": record["locations"],
    }
    return Terms(
        facts={subject: hasher.whole(value) for subject, value in facts.items()},
        inputs={
            name: hasher.of_input(platform.keyring.open(item.value), item.value.foreseen)
            for name, item in snapshot.inputs.items()
        },
    )


def count(change: RunChange, lineage: Lineage, organization: Organization) -> None:
    """Gives the run the forecast's approvals, or else the reasons why they do not count."""
    platform, run = change.platform, change.run
    forecast = platform.store.must(Forecast, run.forecast or "")
    ballot = platform.store.must(Ballot, forecast.batch)
    if reasons := list(islice(_differences(platform, lineage, run, forecast), _REASONS_KEPT)):
        # A plan that changes nothing cannot do more than was forecast, so the usual rules decide on it.
        if not run.find_plan().summary.changes_nothing:
            run.beyond_forecast = [
                textwrap.shorten(reason, _REASON_CHARACTERS, placeholder=" …") for reason in reasons
            ]
        return
    run.forecast_digest = ballot.digest
    run.freeze_overrides += [each for each in ballot.freeze_overrides if each not in run.freeze_overrides]
    voters = platform.store.many(Principal, (vote.by for vote in ballot.votes))
    forecast.requesters = sorted({*forecast.requesters, *run.requesters})
    tally = Tally(ballot, forecast, lineage, organization, voters, is_open=False)
    if obstacle := _obstacle(platform, tally, run):
        run.beyond_forecast = [obstacle]
        return
    if not run.needs_approval(tally.rules):
        return
    plan = run.find_plan()
    votes = [
        Vote(**dict(each), plan_digest=plan.digest, forecast_digest=ballot.digest) for each in tally.approvals
    ]
    run.take_votes(votes, tally.rules)
    for vote in votes:
        replace(change, actor=vote.by).emit("approval.granted", comment=vote.comment)
    if not run.has_quorum:
        run.beyond_forecast = [
            f"The forecast has {len(votes)} of the {run.approvers_needed} approvals that count for this run."
        ]


def _obstacle(platform: Platform, tally: Tally, run: Run) -> str | None:
    """For a plan that is within its forecast."""
    if tally.rejection and not run.find_plan().summary.changes_nothing:
        return f"{tally.rejection.by} rejected its forecast."
    if not run.needs_approval(tally.rules):
        return None
    if tally.forecast.is_denied:
        return "A check or a policy denied its forecast."
    progress = platform.store.must(Batch, tally.forecast.batch).forecast
    if platform.store.must(Member, tally.forecast.id).was_declined or (progress and progress.is_withdrawn):
        return "It was rejected or cancelled after its forecast had been approved."
    if not tally.rules.by_forecast:
        return "Its settings forbid approval by forecast."
    return "The approval of its forecast has expired." if tally.has_expired else None


def _differences(platform: Platform, lineage: Lineage, run: Run, forecast: Forecast) -> Iterator[str]:
    plan = run.find_plan()
    if forecast.plan is None:
        yield (
            f"It could not be forecast. {forecast.deferred}"
            if forecast.deferred
            else "No change was forecast."
        )
        return
    if forecast.reads_deferred:
        yield "It reads an output of a resource that could not be forecast."
    else:
        sources = platform.store.many(Member, (member_id(forecast.batch, key) for key in forecast.reads))
        for source in (each for each in sources.values() if each.left_forecast):
            yield f"It reads an output of {source.title}, which went beyond its own forecast."
    wanted = ((forecast.plan.task, TERMS), (forecast.plan.task, OUTLINE), (plan.task, OUTLINE))
    terms, expected, actual = (platform.artifacts.read(task_artifacts.task_key(*each)) for each in wanted)
    if not (terms and expected and actual):
        yield "Its forecast is no longer kept."
        return
    yield from comparison.beyond_outline(*map(Outline.model_validate_json, (expected, actual)))
    yield from comparison.beyond_terms(Terms.model_validate_json(terms), terms_of(platform, lineage, run))
    yield from comparison.new_warnings(forecast.plan, plan)
    if run.approval_reason not in (None, forecast.approval_reason):
        yield run.approval_reason
