"""What the stack tells its functions about itself."""

import os
from typing import Literal

from pydantic import ValidationError

from groundplan.domain.base.model import Model


class Deployment(Model):
    """Each field is the variable GROUNDPLAN_<FIELD>."""

    table: str
    state_bucket: str
    artifact_bucket: str
    key_arn: str
    bus: str
    machine_arn: str
    task_queue_url: str
    dead_letters_url: str
    api_url: str
    public_url: str
    runner: Literal["codebuild", "fargate"] = "codebuild"
    build_project: str = ""
    fargate: str = ""
    runner_role_arn: str
    state_role_arn: str
    role_path: str
    max_jobs: int = 10
    # How often a job is offered to a compute service that has no room: about an hour's worth.
    start_attempts: int = 20
    # How often in a row a step may fail before its run is ended: about ten minutes' worth.
    step_attempts: int = 15
    # How long a cancelled apply has to save its state before its job is stopped.
    cancel_seconds: float = 600
    linger_seconds: float | None = None
    share_providers: bool = True
    # How long after its run's end a log or a plan is erased. None keeps them.
    plan_and_log_days: float | None = None
    # The default build of OpenTofu. With none of the three, it is the one in the runner's bundle.
    opentofu_version: str | None = None
    opentofu_url: str | None = None
    opentofu_sha256: str | None = None
    mail_from: str = ""
    oidc: str = ""
    audit_bucket: str = ""
    local: bool = False
    cloud_url: str = ""

    @classmethod
    def from_environment(cls) -> "Deployment":
        found = {name: os.environ.get(f"GROUNDPLAN_{name.upper()}") for name in cls.model_fields}
        try:
            return cls.model_validate({name: value for name, value in found.items() if value})
        except ValidationError as error:
            faults = (f"GROUNDPLAN_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
            raise ValueError("; ".join(faults)) from None

    @property
    def linger(self) -> float:
        """How long a plan's job waits for an approval: on AWS, about as long as a second job's start."""
        if self.linger_seconds is not None:
            return self.linger_seconds
        return 5 if self.local else 45

    @property
    def region(self) -> str:
        return self.key_arn.split(":")[3]

    @property
    def account(self) -> str:
        return self.key_arn.split(":")[4]
