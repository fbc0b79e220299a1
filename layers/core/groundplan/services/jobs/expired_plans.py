"""The note that stands in for a plan's changes once they have expired."""

from groundplan.domain.base.errors import NotFound
from groundplan.domain.runs.plans import Plan
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform

_NOTE = "plan-expired"


class PlanExpired(NotFound):
    code = "plan_expired"


def expire(platform: Platform, plan: Plan, note: str) -> None:
    """The note comes first, so that no reader takes a missing page for a plan without changes."""
    platform.artifacts.write(task_artifacts.task_key(plan.task, _NOTE), note.encode())
    for name in ("changes/", "plan.json"):
        platform.artifacts.erase(task_artifacts.task_key(plan.task, name))


def require_kept(platform: Platform, plan: Plan) -> None:
    if note := platform.artifacts.read(task_artifacts.task_key(plan.task, _NOTE)):
        raise PlanExpired(note.decode())
