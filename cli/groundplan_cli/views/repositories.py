"""A connected repository, its pull requests and its merges."""

from collections.abc import Iterable

from groundplan.client.models import Configured, MergeView, PullRequestView, RepositoryView
from groundplan.wire.plan_text import value_lines
from groundplan_cli import output

_STYLES = {"success": "green", "done": "green", "failure": "red", "stopped": "red", "rejected": "red"}


def show_repository(
    repository: RepositoryView, pulls: list[PullRequestView], merges: list[MergeView]
) -> None:
    output.say((repository.name, "bold"), f"  {repository.url}")
    output.facts(
        [
            ("branch", f"{repository.branch}, at {repository.head[:10]}"),
            ("files", repository.path),
            *(("module", str(each)) for each in repository.modules),
            *(("not on the branch", (path, "yellow")) for path in repository.missing_paths),
            ("acts as", repository.principal),
            (
                "comments",
                "in full" if repository.details_in_public or not repository.is_public else "counts only",
            ),
            ("last sync", output.moment(repository.synced_at)),
            ("last webhook", output.moment(repository.webhook_at) or "none, so it is polled every minute"),
            ("problem", repository.error and (repository.error, "red")),
        ]
    )
    if pulls:
        output.heading("Open pull requests")
        rows: Iterable[list[output.Part]] = (
            [str(each.number), each.title, (each.headline, _STYLES.get(each.verdict, ""))] for each in pulls
        )
        output.table([], rows, indent="  ")
    if merges:
        output.heading("Merges")
        output.table(
            [],
            ([each.id, each.commit[:10], _status(each), ", ".join(each.authors)] for each in merges),
            indent="  ",
        )


def _status(merge: MergeView) -> output.Part:
    return merge.status.replace("_", " "), _STYLES.get(merge.status, "yellow")


def show_pull_request(pull: PullRequestView) -> None:
    output.say((f"{pull.number}: {pull.title}", "bold"), f"  {pull.url}")
    output.facts(
        [
            ("result", (pull.headline, _STYLES.get(pull.verdict, "yellow"))),
            ("commit", f"{pull.commit} of {pull.branch}"),
            ("authors", ", ".join(pull.authors)),
            ("forecast", pull.batch),
            ("merge", pull.merge),
        ]
    )
    for trial in pull.trials:
        output.heading(f"The module of {trial.template}")
        waits = "It waits for a publisher to allow this commit." if trial.status == "needs_allowing" else None
        output.facts(
            [("version", trial.version or waits), ("sample", trial.sample), ("dry runs", trial.batch)]
        )
        output.block(trial.error or "", indent="  ", style="red")
    _show_entries("Configuration", pull.configured)
    output.block("\n".join([*pull.problems, *pull.warnings]), style="yellow")


def show_merge(merge: MergeView) -> None:
    output.say((f"Commit {merge.commit[:10]} of {merge.repository}", "bold"), f"  {merge.id}")
    output.facts(
        [
            ("status", _status(merge)),
            ("authors", ", ".join(merge.authors)),
            ("pull requests", ", ".join(map(str, merge.pull_requests))),
            (f"{merge.decision} by", merge.decided_by),
            ("comment", merge.comment),
            ("batch", merge.batch),
        ]
    )
    output.block(merge.error or "", style="red")
    if merge.configured:
        _show_entries("Saved", merge.configured)
    else:
        _show_entries("Changes that have no plan", merge.unplanned)
    if merge.status == "running":
        output.note(f"`groundplan batch show {merge.batch}` shows its forecast, and whom it waits for.")


def _show_entries(heading: str, entries: list[Configured]) -> None:
    if entries:
        output.heading(heading)
    for each in entries:
        output.say(f"  {each.name}: ", (each.result, "bold"), (f"  {each.detail or each.place}", "dim"))
        for line in value_lines(each.values, whole=True):
            output.say(f"    {line}")
