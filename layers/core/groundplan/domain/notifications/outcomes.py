"""What the requester of a run hears: the decision on its plan, and its result. Neither shows a value."""

from groundplan.domain.batches.batch import Batch
from groundplan.domain.events.event import Event
from groundplan.domain.notifications.approval_requests import standing
from groundplan.domain.notifications.notices import Notice, Section, facts_of, plain
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.run import Run

_WORDS = {
    "applying": "was approved, and is being applied",
    "done": "has been applied",
    "error": "failed",
    "rejected": "was rejected",
    "cancelled": "was cancelled",
}


def is_news(run: Run, event: Event) -> bool:
    """Whether a change of the run's status is worth a message to its requester.

    A success that involved nobody else is not, and neither is one in a batch, which has its own message.
    """
    status = event.facts.run_status
    if run.read_only or status not in _WORDS or event.actor == run.requester:
        return False
    if status not in ("applying", "done"):
        return run.cancel_requested_by != run.requester
    decided_by_others = any(vote.by != run.requester for vote in run.votes)
    was_waiting = event.changes["status"].before == "approval_pending"
    return decided_by_others and run.batch is None and (status == "done" or was_waiting)


def notice(run: Run, event: Event, lineage: Lineage) -> Notice:
    facts = event.facts
    decisions = standing(run, facts.plan_digest or "").decisions
    sections = [Section.of("Decisions", decisions)] if decisions else []
    if facts.run_status == "error":
        # OpenTofu's errors quote values.
        sections.append(Section.of("Cause", ["The run's page has the error and the log."], alarming=True))
    elif facts.error and not (facts.run_status == "rejected" and decisions):
        sections.append(Section.of("Cause", [facts.error]))
    return Notice(
        headline=plain(f"Your {run.action} of {lineage.resource.title} {_WORDS[facts.run_status or '']}"),
        summary=str(facts.summary or ""),
        sections=sections,
        facts=facts_of({"Path": lineage.path, "Version": facts.version, "Batch": run.batch}),
        path=f"/runs/{run.id}",
        why="You get this because you requested the run.",
    )


def of_batch(batch: Batch, event: Event, decisions: list[str]) -> Notice:
    """`decisions` are those on its forecast."""
    counts = {
        name.removeprefix("counts."): each.after for name, each in event.changes.items() if name != "status"
    }
    what = f"batch for {batch.title}" if batch.file else f"{batch.kind} of {batch.title}"
    return Notice(
        headline=plain(f"Your {what} has ended as {event.changes['status'].after}"),
        summary=", ".join(f"{count} {status}" for status, count in counts.items()),
        sections=[Section.of("Decisions", decisions)] if decisions else [],
        facts=facts_of({"Action": batch.action, "Version": event.facts.version}),
        path=f"/batches/{batch.id}",
        why="You get this because you started or resumed the batch.",
    )
