"""Stores a change of a run together with all that follows from it.

The rules are methods of `Run` and `Resource`. This module puts both into one transaction with their events
and the run's job, and signals the state machine after the commit.
"""

from dataclasses import dataclass, field

from groundplan.adapters.store.transactions import Transaction
from groundplan.domain.base.model import Json
from groundplan.domain.events.event import FieldChange, Outcome, differences, resource_event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.roles import SYSTEM
from groundplan.domain.jobs import Job
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.states import State
from groundplan.domain.runs.run import Run, RunStatus
from groundplan.services.jobs import queue, spare_runners
from groundplan.services.platform import Platform


@dataclass
class RunChange:
    """One transaction's changes to a run. Make it before any method of the run changes its status."""

    platform: Platform
    transaction: Transaction
    run: Run
    resource: Resource
    actor: str = SYSTEM
    # The run's job, where the caller holds it already.
    job: Job | None = None
    # The last status that has its event. A new run has none.
    _announced: RunStatus | None = field(init=False)

    def __post_init__(self) -> None:
        self._announced = self.run.status if self.run.steps else None

    def emit(
        self,
        type: EventType,
        changes: dict[str, FieldChange] | None = None,
        outcome: Outcome = "success",
        **facts: Json,
    ) -> None:
        """Adds an event, and the resource, which holds the events' sequence number."""
        event = resource_event(self.resource, type, self.actor, changes, outcome, self.run, **facts)
        self.transaction.put(self.resource, event)

    def save(self, state: State | None = None, touched: bool = False) -> None:
        """Adds the run, brings its resource in line with it, and emits an event for each new status.

        `state` is the resource's new state. With `touched`, an apply may have changed infrastructure.
        """
        run, resource = self.run, self.resource
        before = {"state": resource.state, "status": resource.status}
        if run.ended:
            self.release_job()
        if not run.speculative:
            resource.run = run.as_active
            resource.note_run(run.id)
        if not run.read_only:
            resource.move_to(state or resource.state)
            resource.status = run.resource_status(touched)
            if run.ended and (touched or run.status != "cancelled"):
                planned_draft = resource.draft is not None and run.action == "update"
                resource.note_outcome(run.id, only_planned_draft=planned_draft and not touched)
        self.transaction.put(run, resource)
        outcome: Outcome = "failure" if run.status == "error" else "success"
        if run.status != self._announced:
            self._announce_status(outcome)
        if changes := differences(before, {"state": resource.state, "status": resource.status}):
            self.emit("resource.status_changed", changes, outcome)

    def _announce_status(self, outcome: Outcome) -> None:
        run, workflow = self.run, self.platform.workflow
        self.emit(
            "run.status_changed", {"status": FieldChange(before=self._announced, after=run.status)}, outcome
        )
        if self._announced is None:
            self.transaction.afterwards(lambda: workflow.start(run.id))
        else:
            self.transaction.afterwards(lambda: workflow.signal(run.id))
        self._announced = run.status

    def move(self, status: RunStatus, state: State | None = None) -> None:
        self.run.move_to(status)
        self.save(state)

    def end(
        self, status: RunStatus, error: str | None = None, state: State | None = None, touched: bool = False
    ) -> None:
        self.run.end(status, error)
        self.save(state, touched)

    def outdate(self, why: str) -> None:
        self.run.outdate(f"The plan is outdated: {why}. Start a new run.")
        self.save()

    def release_job(self) -> None:
        """Ends the run's job. A runner that is still at work learns of this from its next call, and stops."""
        if job := self._job():
            queue.end(self.platform, self.transaction, job)
        self.run.job = None
        self.job = None

    def need_job(self) -> None:
        """Keeps the runner that is waiting for an approval, or else queues a new job."""
        if job := self._job():
            job.stop_idling()
            self.transaction.put(job)
        else:
            pool = spare_runners.pool_of(self.run, self.resource)
            self.job = queue.enqueue(self.platform, self.transaction, "run", self.run.id, pool)
            self.run.job = self.job.id

    def _job(self) -> Job | None:
        if self.job is None and self.run.job:
            self.job = self.platform.store.must(Job, self.run.job)
        return self.job
