"""The one place where the adapters are wired together."""

from functools import cache

from groundplan.adapters.artifacts import Artifacts
from groundplan.adapters.compute import compute_for
from groundplan.adapters.deployment import Deployment
from groundplan.adapters.keyring import Keyring
from groundplan.adapters.store import Store
from groundplan.adapters.task_queue import TaskQueue
from groundplan.adapters.workflow import Workflow


class Platform:
    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.artifacts = Artifacts(deployment.artifact_bucket)
        self.store = Store(deployment.table, self.artifacts)
        self.keyring = Keyring(deployment.key_arn, self.store)
        self.workflow = Workflow(deployment.machine_arn, deployment.table)
        self.compute = compute_for(deployment)
        self.task_queue = TaskQueue(deployment.task_queue_url)


@cache
def platform() -> Platform:
    return Platform(Deployment.from_environment())
