"""An import or a policy trial, as the state machine sees it. A run's job is driven by the run's own step."""

from dataclasses import dataclass

from groundplan.domain.jobs import Job
from groundplan.services.jobs import supervisor
from groundplan.services.jobs.handler import JobHandler, JobHandlers
from groundplan.services.platform import Platform


@dataclass(frozen=True)
class JobStep:
    handlers: JobHandlers

    def step(self, platform: Platform, job_id: str, /) -> str:
        job = supervisor.drive(platform, self._handler(platform, job_id), job_id)
        return "end" if job.status == "ended" else "wait"

    def give_up(self, platform: Platform, job_id: str, cause: str, /) -> None:
        supervisor.give_up(platform, self._handler(platform, job_id), job_id, cause)

    def _handler(self, platform: Platform, job_id: str) -> JobHandler:
        return self.handlers[platform.store.must(Job, job_id).kind]
