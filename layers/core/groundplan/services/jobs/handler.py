"""What each kind of job must be able to do. `wiring.py` names the handler of each kind."""

from collections.abc import Mapping
from typing import Protocol

from groundplan.domain.jobs import Job, JobKind
from groundplan.services.platform import Platform
from groundplan.wire.jobs import Assignment, CredentialsRequest, ProcessCredentials, Report


class JobHandler(Protocol):
    """What a kind of job does. Each call is repeated if its transaction meets another."""

    def assignment(self, platform: Platform, job: Job) -> Assignment:
        """The task in hand or the next one. With none, it ends the job."""

    def finish(self, platform: Platform, job: Job, report: Report) -> None: ...

    def lose(self, platform: Platform, job: Job, cause: str) -> None:
        """Ends the job, and what it worked for. With `died_at` it is known to be dead."""

    def artifact(self, platform: Platform, job: Job, task: str, name: str, writing: bool) -> str | None:
        """The key of an artifact, if this task may have it."""

    def cloud_credentials(
        self, platform: Platform, job: Job, request: CredentialsRequest
    ) -> ProcessCredentials: ...

    def is_cancelled(self, platform: Platform, job: Job) -> bool: ...


JobHandlers = Mapping[JobKind, JobHandler]
