"""Planning and applying, whatever the runtimes: one plan, one digest, one bundle."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import get_args

from pydantic import ConfigDict, TypeAdapter

from groundplan.domain.base import limits
from groundplan.domain.base.model import Json, Model
from groundplan.domain.checks.results import CheckResult
from groundplan.domain.forecasts.outline import OUTLINE
from groundplan.domain.graph.objects import ManagedObject
from groundplan.domain.policies import plan_facts
from groundplan.domain.runs.plans import Change, ChangeAction, Summary
from groundplan.wire.jobs import (
    PLAN_PAGE_BYTES,
    PLAN_PAGE_CHANGES,
    ApplyTask,
    Planned,
    PlanTask,
    Report,
    RunTask,
)
from groundplan_runner.bundles import Bundle
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.costs import estimated, note_scope_costs
from groundplan_runner.engine_choice import choose_engine, frozen_folders
from groundplan_runner.engines import identified
from groundplan_runner.policies import judge
from groundplan_runner.runtime import Proposal, Runtime
from groundplan_runner.tofu.runtime import TofuRuntime
from groundplan_runner.tofu.state_copy import with_state_copy
from groundplan_runner.working_folder import WorkingFolder, working_folder

NAMED = 100
ORDER = {action: rank for rank, action in enumerate(get_args(ChangeAction))}
# Each runtime's objects as the plan found them, for an apply that ends before that runtime's turn.
BEFORE = "objects.json"
_BY_RUNTIME = TypeAdapter(list[list[ManagedObject]], config=ConfigDict(defer_build=True))


def runtimes(task: RunTask, job: JobContext, folder: WorkingFolder) -> list[Runtime]:
    """In the order of creation."""
    if task.template_kind == "module":
        return [TofuRuntime(job, folder)]
    # Imported here because they would slow the start of every job that runs a plain module.
    from groundplan_runner.kubernetes.runtime import KubernetesRuntime
    from groundplan_runner.specs.run import SpecRun
    from groundplan_runner.specs.terraform import TerraformRuntime

    run = SpecRun(job, folder)
    return [TerraformRuntime(run), KubernetesRuntime(run)]


class Runs:
    """Keeps the last plan's bundle, for an apply that follows in the same job."""

    def __init__(self) -> None:
        self._bundle: Bundle | None = None

    def plan(self, task: PlanTask, job: JobContext) -> Planned:
        """Writes no state and takes no state lock. Of what it uploads, only the bundle holds secrets."""
        _mask(task, job)
        self.close()
        self._bundle = Bundle()
        task = with_state_copy(job, task)
        with working_folder(task, job) as folder:
            folder.open_source(task, job)
            engine, engine_warnings = choose_engine(task.engine, job, frozen_folders(folder.template))
            task = task.model_copy(update={"engine": engine})
            job.guard = folder.guard_saved
            proposals = [runtime.plan(task) for runtime in _surveyed(task, job, folder)]
            folder.check_saved()
            if len(proposals) > 1:
                existing = [_existing(one) for one in proposals]
                (folder.saved / BEFORE).write_bytes(_BY_RUNTIME.dump_json(existing))
            digest = self._bundle.pack(folder, task, job)
        proposal = _joined(proposals)
        kept = sum(one.planned != "destroy" for one in proposal.objects)
        if kept > max(limits.OBJECTS, proposal.object_count):
            raise TaskFailed(
                f"This plan would leave {kept:,} objects, and a resource holds at most {limits.OBJECTS:,}. "
                "Split the module."
            )
        changes = sorted(proposal.changes, key=lambda change: (change.kind == "output", ORDER[change.action]))
        summary = _summary(changes)
        warnings = job.warn(engine_warnings + proposal.warnings)
        job.log(_described(changes, summary, drift=task.mode == "drift"))

        checks = _checked(task, job, proposal)
        estimate = None if task.mode == "drift" else estimated(task, job, proposal)
        cost = estimate.cost if estimate else None
        if cost:
            note_scope_costs(task, job, cost)
        context = task.policy_context | plan_facts(summary, cost, checks)
        policies = judge(job, task.policies, {**context, "plan": proposal.document})
        files = {
            "plan.json": _write(job, "plan.json", json.dumps(proposal.document).encode()),
            "planned-objects": _write_models(job, "planned-objects", proposal.objects),
        }
        pages = []
        for number, page in enumerate(_pages(changes)):
            files[f"changes/{number}"] = _write(job, f"changes-{number}", b"[" + b",".join(page) + b"]")
            pages.append(len(page))
        if estimate and estimate.objects:
            files["costs"] = _write_models(job, "costs", estimate.objects)
        if task.outline_key:
            files[OUTLINE] = _write(job, OUTLINE, proposal.outline.model_dump_json().encode())
        if task.will_apply:
            files["bundle"] = self._bundle.archive
        job.check_cancelled()
        job.upload_all(files)
        objects = [change for change in changes if change.kind == "object"]
        return Planned(
            digest=digest,
            engine=engine,
            summary=summary,
            pages=pages,
            destroyed=[change.address for change in objects if change.action == "destroy"][:NAMED],
            replaced=[change.address for change in objects if change.action == "replace"][:NAMED],
            untagged=proposal.untagged[:NAMED],
            warnings=warnings,
            changed_outputs=[c.address.removeprefix("output.") for c in changes if c.kind == "output"],
            drifted=len(objects) if task.mode == "drift" else 0,
            object_count=proposal.object_count,
            dropped_imports=proposal.dropped_imports,
            cost=cost,
            checks=checks,
            policies=policies,
            outputs=proposal.outputs,
        )

    def apply(self, task: ApplyTask, job: JobContext, report: Report) -> None:
        """Applies only the approved bundle, and reports what exists afterwards even if that fails."""
        _mask(task, job)
        self._bundle = self._bundle or Bundle()
        try:
            with working_folder(task, job) as folder:
                self._bundle.unpack(folder, task, job)
                task = task.model_copy(update={"engine": identified(task.engine, job)})
                _apply_each_runtime(task, job, folder, report)
        finally:
            self.close()

    def close(self) -> None:
        if self._bundle:
            self._bundle.close()
        self._bundle = None


def _apply_each_runtime(task: ApplyTask, job: JobContext, folder: WorkingFolder, report: Report) -> None:
    objects: list[ManagedObject] = []
    surveyed = _surveyed(task, job, folder)
    waiting = list(enumerate(surveyed))
    if task.destroy:
        waiting.reverse()
    try:
        while waiting:
            _, runtime = waiting.pop(0)
            runtime.apply(task, report, objects)
        for runtime in surveyed:
            runtime.finish(task, report, objects)
    finally:
        if report.applied:
            if waiting and (folder.saved / BEFORE).exists():
                before = _BY_RUNTIME.validate_json((folder.saved / BEFORE).read_bytes())
                objects += [one for number, _ in waiting for one in before[number]]
            report.applied.object_count = len(objects)
            job.upload("objects", _write_models(job, "objects", objects))


def _surveyed(task: PlanTask | ApplyTask, job: JobContext, folder: WorkingFolder) -> list[Runtime]:
    found = runtimes(task, job, folder)
    for runtime in found:
        runtime.survey(task)
    return found


def _checked(task: PlanTask, job: JobContext, proposal: Proposal) -> list[CheckResult]:
    if not task.checks:
        return []
    # Imported here because it would slow the start of every job that has no check.
    from groundplan_runner.checks import run_checks

    return run_checks(task, job, proposal.document)


def _existing(proposal: Proposal) -> list[ManagedObject]:
    return [one.model_copy(update={"planned": None}) for one in proposal.objects if one.status != "planned"]


def _mask(task: RunTask, job: JobContext) -> None:
    for name in (*task.sensitive, *task.ephemeral):
        job.mask(task.variables.get(name))
    for secret in task.secrets:
        # A sensitive output such as a connection object has parts that other outputs publish.
        job.secrets.add(secret, logs_only=isinstance(secret, dict | list))


def _joined(proposals: list[Proposal]) -> Proposal:
    whole = Proposal()
    for part in proposals:
        whole.changes += part.changes
        whole.objects += part.objects
        whole.regions |= part.regions
        whole.object_count += part.object_count
        whole.warnings += part.warnings
        whole.untagged += part.untagged
        whole.dropped_imports += part.dropped_imports
        whole.outline.effects |= part.outline.effects
        whole.outline.unchanged += part.outline.unchanged
        whole.outline.versions |= part.outline.versions
        whole.outputs |= part.outputs
        for name, value in part.document.items():
            earlier: Json = whole.document.get(name)
            whole.document[name] = earlier + value if isinstance(earlier, list) else value
    return whole


def _summary(changes: list[Change]) -> Summary:
    objects = [change for change in changes if change.kind == "object"]
    counts: dict[str, int] = dict(Counter(str(change.action) for change in objects))
    counts["import"] = sum(change.import_id is not None for change in objects)
    counts["move"] = sum(change.previous_address is not None for change in objects)
    return Summary.model_validate(counts | {"outputs": len(changes) - len(objects)})


def _described(changes: list[Change], summary: Summary, *, drift: bool) -> str:
    lines = [f"  {change.action:8} {change.address}" for change in islice(changes, 10 * NAMED)]
    if len(changes) > len(lines):
        lines.append(f"  and {len(changes) - len(lines):,} more")
    ending = f"Objects changed outside Groundplan: {len(changes)}." if drift else f"Plan: {summary}."
    return "\n".join([*lines, ending])


def _pages(changes: list[Change]) -> Iterator[list[bytes]]:
    page: list[bytes] = []
    size = 2
    for change in changes:
        encoded = change.model_dump_json().encode()
        if page and (len(page) == PLAN_PAGE_CHANGES or size + len(encoded) + 1 > PLAN_PAGE_BYTES):
            yield page
            page = []
            size = 2
        page.append(encoded)
        size += len(encoded) + 1
    if page:
        yield page


def _write_models(job: JobContext, name: str, models: Sequence[Model]) -> Path:
    return _write(job, name, ("[" + ",".join(model.model_dump_json() for model in models) + "]").encode())


def _write(job: JobContext, name: str, content: bytes) -> Path:
    # A module may have left a link there, to change what approvers are shown.
    (job.folder / name).unlink(missing_ok=True)
    (job.folder / name).write_bytes(content)
    return job.folder / name
