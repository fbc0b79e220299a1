"""A run as the state machine sees it."""

from typing import Literal

from groundplan.adapters.store import retried
from groundplan.domain.jobs import Job
from groundplan.domain.resources.resource import Resource
from groundplan.domain.runs.run import Run
from groundplan.services import access
from groundplan.services.batches import sync_member
from groundplan.services.jobs import supervisor, task_artifacts
from groundplan.services.platform import Platform
from groundplan.services.runs import apply_result, decisions, holds, run_job, votes
from groundplan.services.transitions import RunChange


@retried
def step(platform: Platform, run_id: str) -> Literal["plan", "approval", "apply", "end"]:
    """Starts or watches the run's job, keeps its deadlines, and names what the execution waits for next."""
    run = platform.store.must(Run, run_id)
    if run.held_by:
        holds.go_on(platform, run)
    if run.job:
        job = supervisor.drive(platform, run_job, run.job, cancelled=run.cancel_requested_by is not None)
        if job.status == "ended":
            run = platform.store.must(Run, run_id)
        elif (waiting := supervisor.why_waiting(platform, job)) != run.waiting:
            run.waiting = waiting
            platform.store.save(run)
    if run.status == "approval_pending":
        decisions.keep_time(platform, run, platform.store.must(Resource, run.resource))
    if run.status == "approval_pending" and run.approvals:
        # A voter's groups lapse with time, and no event announces that.
        votes.settle(platform, run, access.load(platform, run.resource), access.organization(platform))
    sync_member.notice(platform, run)
    if run.ended:
        _clean(platform, run)
        return "end"
    if run.status == "approval_pending" or run.held_by:
        return "approval"
    return "apply" if run.status == "applying" else "plan"


def _clean(platform: Platform, run: Run) -> None:
    """Erases what holds secrets."""
    if run.cleaned:
        return
    if not run.read_only or run.plans_on_copy:
        platform.artifacts.erase(task_artifacts.bundles_prefix(run.id))
    for task in run.restored:
        platform.artifacts.erase(task_artifacts.rescued_state_key(task))
    run.cleaned = True
    platform.store.save(run)


@retried
def give_up(platform: Platform, run_id: str, cause: str) -> None:
    """Ends a run whose step keeps failing, unless its runner is alive and can still report."""
    run = platform.store.must(Run, run_id)
    job = platform.store.must(Job, run.job) if run.job else None
    if run.ended:
        return
    if job and job.died_at is None:
        supervisor.give_up(platform, run_job, job.id, cause)
        return
    # Nothing here may need more than the table, since whatever else was tried has kept failing.
    resource, touched = platform.store.must(Resource, run.resource), run.is_touching
    if job and touched:
        apply_result.note_lock(resource, job, job.died_at)
        # The runner may have rescued a state before it died. The next run looks for it.
        resource.rescued_task = run.tasks[-1]
        cause += " The runner had died, and what it made could not be named: look in the run's log."
    with platform.store.transaction() as transaction:
        RunChange(platform, transaction, run, resource, job=job).end("error", cause, touched=touched)
