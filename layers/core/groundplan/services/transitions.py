"""The only place where a run's status, and with it a resource's state and status, changes."""

from dataclasses import dataclass

from groundplan.adapters.store import Transaction
from groundplan.domain.base.ids import now
from groundplan.domain.base.model import Json
from groundplan.domain.events.event import FieldChange, Outcome, differences, resource_event
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.jobs import Job
from groundplan.domain.resources.resource import ActiveRun, Resource, State
from groundplan.domain.runs.run import Run, RunStatus, Step, resource_status
from groundplan.services.jobs import queue
from groundplan.services.platform import Platform

_ERROR_CHARACTERS = 8000


@dataclass
class Progress:
    """One transaction's worth of changes to a run."""

    platform: Platform
    transaction: Transaction
    run: Run
    resource: Resource
    actor: str = SYSTEM
    # The run's job, where the caller holds it already.
    job: Job | None = None

    def tell(
        self,
        type: str,
        changes: dict[str, FieldChange] | None = None,
        outcome: Outcome = "success",
        **facts: Json,
    ) -> None:
        run, resource = self.run, self.resource
        if not run.speculative:
            approvers = [vote.by for vote in run.approvals]
            active = ActiveRun(id=run.id, action=run.action, requesters=run.requesters, approvers=approvers)
            resource.run, resource.last_run = None if run.ended else active, run.id
        self.transaction.put(
            run, resource, resource_event(resource, type, self.actor, changes, outcome, run, **facts)
        )

    def move(self, status: RunStatus, state: State | None = None, touched: bool = False) -> None:
        run, resource = self.run, self.resource
        previous = run.steps[-1].status if run.steps else None
        before = {"state": resource.state, "status": resource.status}
        run.status, run.waiting = status, None
        if not run.read_only:
            resource.state, resource.status = state or resource.state, resource_status(run, touched)
        outcome: Outcome = "failure" if status == "error" else "success"
        self.transaction.put(run, resource)
        if status != previous:
            run.steps.append(Step(status=status, at=now()))
            self.tell("run.status_changed", {"status": FieldChange(before=previous, after=status)}, outcome)
            wake = self.platform.workflow.signal if previous else self.platform.workflow.start
            self.transaction.afterwards(lambda: wake(run.id))
        if changes := differences(before, {"state": resource.state, "status": resource.status}):
            self.tell("resource.status_changed", changes, outcome)

    def end(
        self, status: RunStatus, error: str | None = None, state: State | None = None, touched: bool = False
    ) -> None:
        self.run.error, self.run.task_open = error and error[:_ERROR_CHARACTERS], False
        self.release_job()
        self.move(status, state, touched)

    def outdate(self, why: str) -> None:
        self.run.ended_as = "outdated"
        self.end("cancelled", f"The plan is outdated: {why}. Start a new run.")

    def release_job(self) -> None:
        """A runner that is still at work learns of this from its next call, and stops."""
        if job := self._job():
            queue.end(self.platform, self.transaction, job)
        self.run.job = self.job = None

    def need_job(self) -> None:
        if job := self._job():
            job.idle_until, job.seen_at = None, now()
            self.transaction.put(job)
        else:
            self.job = queue.enqueue(self.platform, self.transaction, "run", self.run.id)
            self.run.job = self.job.id

    def _job(self) -> Job | None:
        if self.job is None and self.run.job:
            self.job = self.platform.store.must(Job, self.run.job)
        return self.job
