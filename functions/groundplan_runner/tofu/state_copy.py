"""A dry run plans on a copy when the storage does not hold the state that it must see."""

from groundplan.wire.jobs import PlanTask
from groundplan_runner.context import JobContext


def with_state_copy(job: JobContext, task: PlanTask) -> PlanTask:
    """Fetches the copy, and gives the task a local backend that finds it in the task's workspace."""
    if task.backend.type != "local":
        return task
    folder = job.folder / "state-copy"
    file = folder / task.backend.workspace / "terraform.tfstate"
    file.parent.mkdir(parents=True, exist_ok=True)
    job.download("state", file)
    config = {"path": str(file), "workspace_dir": str(folder)}
    return task.model_copy(update={"backend": task.backend.model_copy(update={"config": config})})
