"""Tells the git host how a pull request or a merge stands: in one comment, and in a commit status."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, TypeVar

from groundplan.domain.base import limits
from groundplan.domain.base.ids import digest
from groundplan.domain.base.paging import Items
from groundplan.domain.batches.batch import Batch
from groundplan.domain.configuration import Configured
from groundplan.domain.forecasts.forecast import FORECASTS, Forecast
from groundplan.domain.identity.git_accounts import is_unknown
from groundplan.domain.repositories.merge import Merge
from groundplan.domain.repositories.pull_request import Posted, PullRequest, Trial, Verdict, pull_request_id
from groundplan.domain.runs.plans import PlanFacts, Summary
from groundplan.services.batches import members
from groundplan.services.repositories.connection import Connection
from groundplan.services.runs import queries as runs
from groundplan.wire.markdown import Part, code, forecast_parts, of_parts

T = TypeVar("T")

_MERGE_HEADLINES: dict[str, tuple[Verdict, str]] = {
    "checking": ("pending", "Merged, and being checked."),
    "approval_pending": (
        "pending",
        "Merged. Changes that have no plan wait for an owner of the organization.",
    ),
    "configuring": ("pending", "Merged. The configuration is being saved."),
    "running": ("pending", "Merged, and being applied."),
    "done": ("success", "Merged and applied."),
    "stopped": ("failure", "Merged, but not applied in full."),
    "rejected": ("failure", "Merged, but an owner has rejected it. This merge saved nothing."),
    "superseded": ("success", "Left to a later merge."),
}


@dataclass
class Report:
    # Of its page in the portal.
    path: str
    commit: str
    verdict: Verdict = "success"
    # Groundplan's own words and counts, and nothing else: a public repository gets these too.
    sentences: list[str] = field(default_factory=list)
    # Markdown, in which users' text is code.
    remarks: list[str] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    configured: list[Configured] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def headline(self) -> str:
        return " ".join(dict.fromkeys(self.sentences))

    def say(self, verdict: Verdict, sentence: str) -> None:
        """A failure outweighs waiting, and waiting a success."""
        self.verdict = max(self.verdict, verdict, key=("success", "pending", "failure").index)
        self.sentences.append(sentence)


def _visibility(connection: Connection) -> Literal["public", "private"]:
    return "public" if connection.is_public and not connection.repository.details_in_public else "private"


def of_pull_request(connection: Connection, pull: PullRequest) -> None:
    if pull.posted.final_for == _visibility(connection):
        return
    before = pull.model_copy(deep=True)
    report = _of_commit(pull)
    batches = [connection.batch(id) for id in pull.batches]
    is_working = any(each and not each.ended for each in batches) or any(
        each.status == "importing" for each in pull.trials
    )
    has_news = pull.changes_files or bool(pull.trials or pull.warnings)
    if pull.is_fork:
        report.say("pending", "Nothing runs for a fork. For a forecast, push its commit to a branch here.")
    elif is_working:
        report.say("pending", "Being forecast.")
    elif has_news:
        _add_results(connection, pull, report)
    else:
        report.say("success", "It changes nothing that Groundplan manages.")
    pull.verdict = report.verdict
    pull.headline = report.headline
    try:
        _post_status(connection, pull.posted, report)
        if has_news or pull.posted.comment:
            _post_comment(connection, pull, _markdown(connection, report))
        pull.posted.final_for = None if is_working else _visibility(connection)
    finally:
        # Also if the comment is refused: a host takes only so many statuses for a commit.
        if pull != before:
            connection.platform.store.save(pull)


def of_closed(connection: Connection, pull: PullRequest) -> None:
    """The caller stores the pull request."""
    report = _of_commit(pull)
    if pull.merge:
        report.say("success", "It was merged before its forecast was complete.")
        # After a fast-forward, that commit has the merge's status.
        if connection.platform.store.must(Merge, pull.merge).commit != pull.commit:
            _post_status(connection, pull.posted, report)
        return
    report.say("pending", "It was closed before its forecast was complete.")
    pull.headline = report.headline
    _post_status(connection, pull.posted, report)
    if pull.posted.comment:
        _post_comment(connection, pull, _markdown(connection, report))


def _of_commit(pull: PullRequest) -> Report:
    return Report(f"/repositories/{pull.repository}/pull-requests/{pull.number}", pull.commit)


def _add_results(connection: Connection, pull: PullRequest, report: Report) -> None:
    report.configured = pull.configured
    report.problems = [*pull.problems, *pull.warnings]
    if batch := connection.batch(pull.batch):
        _add_forecast(connection, batch, report)
        report.sentences.insert(
            0,
            f"Forecast: {batch.forecast.summary}."
            if batch.forecast and batch.forecast.digest
            else "No forecast.",
        )
        _judge_forecast(connection, batch, report)
    if pull.is_faulty:
        report.say("failure", "Its files have a fault.")
    elif pull.problems:
        report.say(
            "success",
            f"Not forecast until the configuration is applied: {_count(len(pull.problems), 'resource')}.",
        )
    if pull.configured:
        report.say("success", f"Configuration: {_count(len(pull.configured), 'change')}.")
    if (pull.changes_files or pull.warnings) and not report.sentences:
        report.say("success", "Its files change nothing.")
    if pull.warnings:
        report.say("success", f"{_count(len(pull.warnings), 'warning')}.")
    if pull.batch and pull.unapplied_merge:
        report.say("success", "The forecast includes an earlier merge that is not applied yet.")
    for trial in pull.trials:
        _add_trial(connection, pull, trial, report)
    _add_who(connection, pull.authors, report)


def _add_who(connection: Connection, authors: list[str], report: Report) -> None:
    if unknown := list(filter(is_unknown, authors)):
        report.remarks.append(
            f"No principal has the account {', '.join(map(code, unknown[:5]))}, "
            "so a person must approve all of it."
        )
    if report.verdict == "failure":
        report.remarks.append(
            f'"You" in a message is {code(connection.caller.name)}, as which Groundplan acts.'
        )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _each(fetch: Callable[[int, str | None], Items[T]]) -> Iterator[T]:
    cursor = None
    while True:
        page = fetch(limits.PAGE, cursor)
        yield from page.items
        if (cursor := page.next) is None:
            return


def _add_forecast(connection: Connection, batch: Batch, report: Report) -> None:
    """As far as the connection's principal may read it."""
    platform, caller = connection.platform, connection.caller
    if caller.name not in batch.requesters:
        return
    report.parts += forecast_parts(
        _each(partial(members.page, platform, caller, batch.id, False)),
        lambda key: _each(partial(members.forecast_changes, platform, caller, batch.id, key)),
        lambda key: _each(partial(members.forecast_costs, platform, caller, batch.id, key)),
    )


def _judge_forecast(connection: Connection, batch: Batch, report: Report) -> None:
    if batch.status != "done":
        report.say(
            "failure",
            "The forecast was cancelled." if batch.status == "cancelled" else "Its files have a fault.",
        )
        report.problems += filter(None, [batch.error])
        return
    forecasts = list(connection.platform.store.each(Forecast, FORECASTS.of(batch.id)))
    # One that reads other members' outputs may only have failed because those are not known yet.
    failed = sum(each.deferred is not None and not each.reads for each in forecasts)
    if failed:
        report.say("failure", f"The plan fails for {_count(failed, 'resource')}.")
    if deferred := sum(each.deferred is not None for each in forecasts) - failed:
        report.say("success", f"{_count(deferred, 'resource')} could not be forecast.")
    if denied := sum(each.is_denied for each in forecasts):
        report.say("failure", f"The plan is denied for {_count(denied, 'resource')}.")


def _add_trial(connection: Connection, pull: PullRequest, trial: Trial, report: Report) -> None:
    module = f"The module of {code(trial.template)}"
    if trial.status == "needs_allowing":
        report.say("pending", "A publisher must allow this commit before its module runs.")
        command = f"groundplan repository allow {pull.repository} {pull.number} {pull.commit}"
        report.remarks.append(f"{module} waits for somebody who may publish that template: {code(command)}")
    elif trial.error:
        report.say("failure", "A module could not be tried.")
        report.problems.append(f"{trial.template}: {trial.error}")
    else:
        report.remarks.append(f"{module} is the trial version {code(trial.version or '')}. {trial.sample}")
        if batch := connection.batch(trial.batch):
            _add_dry_runs(connection, batch, report)
        else:
            report.say("success", "A module was imported, and tried on no resource.")


def _add_dry_runs(connection: Connection, batch: Batch, report: Report) -> None:
    platform, parts = connection.platform, []
    reader = connection.caller
    for member in _each(partial(members.page, platform, reader, batch.id, False)):
        part = Part(f"{member.path} with {batch.version}")
        if member.run:
            part.plan = runs.read(platform, reader, member.run).plan
            part.changes = partial(_each, partial(runs.changes, platform, reader, member.run, None))
            part.costs = partial(_each, partial(runs.costs, platform, reader, member.run, None))
        if member.status != "done":
            part.problems.append(member.reason or f"Its dry run is {member.status}.")
        parts.append(part)
    report.parts += parts
    tried = _count(len(parts), "resource")
    report.say("success", f"Dry runs on {tried}: {Summary.of_all(each.summary for each in parts)}.")
    if failed := sum(
        bool(each.problems) or (isinstance(each.plan, PlanFacts) and each.plan.is_denied) for each in parts
    ):
        report.say("failure", f"The dry run fails, or is denied, for {_count(failed, 'resource')}.")


def of_merge(connection: Connection, merge: Merge) -> None:
    batch, store = connection.batch(merge.batch), connection.platform.store
    standing = digest(
        [
            _visibility(connection),
            merge.status,
            merge.digest,
            merge.overtaken_by,
            batch and [batch.status, batch.forecast and batch.forecast.digest],
        ]
    )
    if merge.reported == standing:
        return
    report = Report(f"/repositories/{merge.repository}/merges/{merge.id}", merge.commit)
    if merge.status == "running" and batch and batch.status == "approval_pending":
        report.say("pending", "Merged, and waiting for approval.")
    else:
        report.say(*_MERGE_HEADLINES[merge.status])
    if batch and batch.forecast and batch.forecast.digest and merge.status != "superseded":
        report.sentences.append(f"Forecast: {batch.forecast.summary}.")
        _add_forecast(connection, batch, report)
    report.configured = (
        merge.unplanned if merge.status in ("approval_pending", "rejected") else merge.configured
    )
    report.problems = list(filter(None, [merge.error]))
    _add_who(connection, merge.authors, report)
    if len(merge.pull_requests) > 1:
        numbers = ", ".join(f"#{number}" for number in merge.pull_requests)
        report.remarks.append(f"This is about the files as they are after {numbers}.")
    if merge.overtaken_by:
        report.remarks.append(f"What is left of it goes with the merge of `{merge.overtaken_by[:10]}`.")
    if _post_status(connection, merge.posted, report):
        store.save(merge)
    pulls = store.many(
        PullRequest, (pull_request_id(merge.repository_key, each) for each in merge.pull_requests)
    )
    if own := [each for each in pulls.values() if each.merge == merge.id]:
        text = _markdown(connection, report)
        for pull in own:
            _post_comment(connection, pull, text)
            pull.verdict = report.verdict
            pull.headline = report.headline
            store.save(pull)
    merge.reported = standing
    store.save(merge)


def _marker(connection: Connection) -> str:
    """By this, a comment is found again. A repository can have several connections."""
    return f"<!-- groundplan:{connection.repository.key} -->"


def _markdown(connection: Connection, report: Report) -> str:
    lines = [_marker(connection), f"### {report.headline}"]
    if _visibility(connection) == "private":
        lines += (line for remark in report.remarks for line in ("", remark))
        lines += of_parts(report.parts, report.configured, report.problems)
    link = connection.platform.deployment.public_url + report.path
    return "\n".join([*lines, "", f"For commit `{report.commit[:10]}`. [See it in Groundplan]({link})"])


def _post_status(connection: Connection, posted: Posted, report: Report) -> bool:
    """False if the host has that status already."""
    said = digest([report.commit, report.verdict, report.headline])
    if said == posted.status_digest:
        return False
    url = connection.platform.deployment.public_url + report.path
    context = f"groundplan/{connection.repository.id}"
    connection.host.set_status(report.commit, context, report.verdict, report.headline, url)
    posted.status_digest = said
    return True


def _post_comment(connection: Connection, pull: PullRequest, text: str) -> None:
    posted, host = pull.posted, connection.host
    if digest(text) != posted.comment_digest:
        # A sync may have been cut off after it had posted the comment.
        known = posted.comment or host.find_comment(
            pull.number, connection.git_host.account, _marker(connection)
        )
        posted.comment = host.write_comment(pull.number, known, text)
        posted.comment_digest = digest(text)
