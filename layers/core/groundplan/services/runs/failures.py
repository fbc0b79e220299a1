"""What a failed run tells about its objects and its variables. Callers have checked the right to read it."""

import re

from groundplan.domain.graph.applied_objects import Apply
from groundplan.domain.graph.apply_outcome import Outcome, outcomes
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.run import Run
from groundplan.services import known_secrets
from groundplan.services.graph import applied_objects
from groundplan.services.jobs import task_artifacts
from groundplan.services.platform import Platform

# As the runner writes a diagnostic. The engine ends it with the place of the rule.
_REFUSED_VALUE = re.compile(
    r'^Invalid value for variable \(variable "?([\w-]+)"?(?:, [^)\n]*)?\): (.+?)\s*'
    r"This was checked by the validation rule",
    re.MULTILINE | re.DOTALL,
)


def objects_after(platform: Platform, run: Run) -> list[Outcome]:
    """Empty unless the run ended in the middle of an apply."""
    if run.status not in ("error", "cancelled") or not run.tasks:
        return []
    apply = platform.store.get(Apply, run.tasks[-1])
    if apply is None or apply.succeeded:
        return []
    planned = task_artifacts.planned_objects(platform, apply.plan_task)
    begun = {one.address for one in task_artifacts.reported_objects(platform, apply.id)}
    return outcomes(run.id, planned, applied_objects.held(platform, apply.id), begun)


def refused_values(platform: Platform, lineage: Lineage) -> dict[str, str]:
    """By variable, what the module's `validation` blocks said of the settings as they are now."""
    resource = lineage.resource
    runs = platform.store.many(Run, filter(None, (resource.last_run, resource.failed_run))).values()
    refused: dict[str, str] = {}
    for run in runs:
        if run.error and run.revision == resource.revision and not run.speculative:
            error = known_secrets.in_history(platform, lineage, run).mask(run.error)
            for name, message in _REFUSED_VALUE.findall(error):
                if message not in refused.get(name, ""):
                    refused[name] = f"{refused.get(name, '')} {message}".strip()
    return refused
