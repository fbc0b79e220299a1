"""Plans and applies a module."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from groundplan.domain.base.model import Json
from groundplan.domain.base.unknowns import with_unknowns
from groundplan.domain.costs.regions import provider_regions
from groundplan.domain.forecasts.outline import Outline, outline_of
from groundplan.domain.graph.objects import ManagedObject
from groundplan.wire.jobs import ApplyTask, OutputValue, PlanTask, Report
from groundplan_runner.context import Cancelled, JobContext, TaskFailed
from groundplan_runner.runtime import Proposal
from groundplan_runner.tofu import changes, graph, setup, tags, unknown_inputs
from groundplan_runner.tofu.addresses import INVENTORY
from groundplan_runner.tofu.apply import Applying
from groundplan_runner.tofu.commands import Outcome, Tofu
from groundplan_runner.tofu.deferred import DeferredDestruction
from groundplan_runner.tofu.dependencies import Dependencies
from groundplan_runner.tofu.orphans import plan_orphans_destruction
from groundplan_runner.tofu.plan import Planning, importable_orphans
from groundplan_runner.tofu.plan_json import PlanJson, prior_resources
from groundplan_runner.tofu.plan_time_values import plan_time_warnings
from groundplan_runner.tofu.redaction import has_mark, redacted
from groundplan_runner.tofu.shared_providers import SharedProviders, why_not_shared
from groundplan_runner.tofu.state import State, check_outputs
from groundplan_runner.tofu.tag_limits import refused_tags
from groundplan_runner.tofu.transient import drop_vanished
from groundplan_runner.tofu.untagged_types import leave_untagged
from groundplan_runner.working_folder import WorkingFolder

TRANSIENT = "It does not last from one run to the next, so it is created again."
SAVED_LATE = "The state was saved at a second attempt, so nothing is lost and the run can be retried."


class TofuRuntime:
    def __init__(self, job: JobContext, folder: WorkingFolder, unlisted: str = "") -> None:
        self._job = job
        self._root = folder.root
        self._module = folder.module
        self._unlisted = unlisted
        # The plan that was made, and the state after the apply. Both hold secrets.
        self.unredacted: PlanJson = {}
        self.state: State | None = None
        self._plan = folder.saved / "tofu.plan"
        self._orphans_plan = folder.saved / "tofu-leftovers.plan"
        self._forget = folder.saved / "tofu-forget.json"
        self._inputs = folder.saved / "tofu-inputs.json"
        self._secrets = folder.saved / "tofu-secrets.json"
        self._deferred = DeferredDestruction(folder.saved / "tofu-deferred.json")
        self._tofu: Tofu | None = None

    def survey(self, task: PlanTask | ApplyTask) -> None:
        """tofu itself refuses a plan that is outdated."""

    def plan(self, task: PlanTask, *, defer_dropped: bool = False) -> Proposal:
        """With `defer_dropped`, what the module no longer has is destroyed by `finish`, not by `apply`."""
        setup.clear_strays(self._module)
        task = unknown_inputs.make_unknown(self._module, task)
        tofu = setup.prepare(self._job, task, self._module, task.variables)
        tofu.unlisted = self._unlisted
        overrides = setup.Overrides(task, self._module)
        with self._sharing_providers(tofu, task):
            return self._propose(tofu, task, overrides, defer_dropped)

    def _propose(
        self, tofu: Tofu, task: PlanTask, overrides: setup.Overrides, defer_dropped: bool
    ) -> Proposal:
        planning = Planning(tofu, task, overrides, self._plan)
        tofu.init()
        leave_untagged(tofu, task)
        plan = planning.plan()
        if defer_dropped:
            plan = self._deferred.split_off(self._job, planning, plan, refresh=task.repairs.refresh)
        self.unredacted = plan
        _leave_out(plan, self._unlisted)
        unknown_inputs.hide_added_module(plan)
        _refuse_to_drop_inventory(plan, task)
        # Even with a saved plan OpenTofu reads the module's own tfvars, and refuses them if they differ.
        if tofu.is_opentofu:
            lasting = {name: value for name, value in task.variables.items() if name not in task.ephemeral}
            self._inputs.write_text(json.dumps(lasting), "utf-8")
        if planning.excluded:
            self._forget.write_text(json.dumps(planning.excluded), "utf-8")
        if task.mode == "normal":
            tags.require_locked_tags(plan, task)
            check_outputs({name: one.get("after") for name, one in plan.get("output_changes", {}).items()})
        object_count = _object_count(plan)
        vanished = drop_vanished(plan, self._module, self._root)

        missing = _outside_state(importable_orphans(task), plan)
        found = [one for one in plan.get("resource_changes", []) if "importing" in one["change"]]
        if missing and task.mode == "destroy":
            found = plan_orphans_destruction(tofu, task, overrides, missing, self._orphans_plan)
            plan["resource_changes"] = found + plan.get("resource_changes", [])

        document = self._redact(plan, task)
        shown = (
            changes.drifted_changes(document) if task.mode == "drift" else changes.planned_changes(document)
        )
        for change in shown:
            if change.address in vanished:
                change.reason = TRANSIENT
        return Proposal(
            changes=shown,
            objects=graph.planned_objects(document, Dependencies(self._module), self._job.secrets),
            document=dict(document),
            regions=provider_regions(plan),
            object_count=object_count,
            untagged=tags.untagged(plan, task.tags, task.untagged_types),
            warnings=self._warnings(plan, document, task),
            dropped_imports=sorted(missing.keys() - {one["address"] for one in found}),
            outline=self._outline(plan, task),
            outputs=self._foreseen_outputs(plan) if task.is_forecast else {},
        )

    def apply(self, task: ApplyTask, report: Report, objects: list[ManagedObject]) -> None:
        for secret, logs_only in json.loads(self._secrets.read_bytes()):
            self._job.secrets.add(secret, logs_only=logs_only)
        variables = json.loads(self._inputs.read_bytes()) if self._inputs.exists() else {}
        variables |= {name: value for name, value in task.variables.items() if name in task.ephemeral}
        tofu = setup.prepare(self._job, task, self._module, variables)
        tofu.unlisted = self._unlisted
        if not tofu.applies_with_var_file:
            tofu.env |= setup.encryption_variables(self._module, variables)
        self._tofu = tofu
        is_installed = (self._module / ".terraform" / "providers").exists()
        with self._sharing_providers(tofu, task):
            if setup.locked_providers(self._module) and not is_installed:
                tofu.init()
            self._carry_out(Applying(tofu, report), self._apply_saved, report, objects)

    def finish(self, task: ApplyTask, report: Report, objects: list[ManagedObject]) -> None:
        """Destroys what was deferred. `objects` must be those that `apply` gave."""
        if self._tofu is None or not self._deferred.is_due:
            return
        left: list[ManagedObject] = []
        self.state = None
        try:
            work = partial(self._deferred.carry_out, self._tofu)
            self._carry_out(Applying(self._tofu, report), work, report, left)
        finally:
            if self.state:
                objects[:] = left

    @contextmanager
    def _sharing_providers(self, tofu: Tofu, task: PlanTask | ApplyTask) -> Iterator[None]:
        """Each task has processes of its own, so an apply never meets its plan's credentials."""
        with closing(SharedProviders(self._job, self._module)) as shared:
            if setup.locked_providers(self._module):
                if reason := why_not_shared(task, self._module):
                    self._job.log(f"Each command starts its own providers, because {reason}.")
                else:
                    tofu.shared_providers = shared
            yield

    def _apply_saved(self, applying: Applying) -> Outcome:
        outcome = Outcome()
        if self._orphans_plan.exists():
            outcome = applying.apply(self._orphans_plan)
        if not outcome.code:
            outcome = applying.apply(self._plan)
        if not outcome.code and self._forget.exists():
            outcome = applying.forget(json.loads(self._forget.read_bytes()))
        return outcome

    def _carry_out(
        self,
        applying: Applying,
        work: Callable[[Applying], Outcome],
        report: Report,
        objects: list[ManagedObject],
    ) -> None:
        """Records the state however the work ends."""
        outcome = Outcome()
        finished = False
        try:
            outcome = work(applying)
            finished = not outcome.code
        finally:
            try:
                if not report.untouched:
                    applying.record(objects)
                    self.state = applying.state
            except TaskFailed as failure:
                raise TaskFailed(
                    f"{outcome.message}\n\n{failure}" if outcome.code else str(failure)
                ) from None
        if not finished and self._job.cancelled:
            raise Cancelled
        if outcome.code and applying.saved_late:
            raise TaskFailed(f"{SAVED_LATE}\n\n{outcome.message}", logged=True)
        outcome.check()

    def _outline(self, plan: PlanJson, task: PlanTask) -> Outline:
        if task.outline_key is None:
            return Outline()
        outline = outline_of(plan, task.outline_key)
        outline.versions = setup.locked_versions(self._module)
        outline.versions[task.engine.name] = plan.get("terraform_version", "")
        return outline

    def _foreseen_outputs(self, plan: PlanJson) -> dict[str, OutputValue]:
        """Call it after the plan is redacted, which learns the plan's secrets."""
        return {
            name: OutputValue(
                value=with_unknowns(change.get("after"), change.get("after_unknown")),
                sensitive=has_mark(change.get("after_sensitive"))
                or self._job.secrets.found_in(change.get("after")),
            )
            for name, change in plan.get("output_changes", {}).items()
            if change["actions"] != ["delete"]
        }

    def _warnings(self, plan: PlanJson, document: PlanJson, task: PlanTask) -> list[str]:
        """What may go wrong at the apply, though the plan succeeded."""
        if task.mode == "drift":
            return []
        return [
            *refused_tags(document, task.tags, task.untagged_types),
            *plan_time_warnings(plan, self._module, self._root, task.access.aws_read_only_role),
        ]

    def _redact(self, plan: PlanJson, task: PlanTask) -> PlanJson:
        """The secrets that only the plan shows go into the bundle, for a later job to mask too."""
        secrets = self._job.secrets
        known = len(secrets.added)
        document = redacted(plan, secrets, [*task.sensitive, *task.ephemeral])
        ephemeral = [task.variables.get(name) for name in task.ephemeral]
        learnt = [entry for entry in secrets.added[known:] if entry[0] not in ephemeral]
        self._secrets.write_text(json.dumps(learnt), "utf-8")
        return document


def _leave_out(plan: PlanJson, address: str) -> None:
    """Removes one object of the root module from every part of the plan."""
    lists: list[list[Json]] = [
        plan.get("prior_state", {}).get("values", {}).get("root_module", {}).get("resources", []),
        plan.get("planned_values", {}).get("root_module", {}).get("resources", []),
        plan.get("configuration", {}).get("root_module", {}).get("resources", []),
        plan.get("resource_changes", []),
        plan.get("resource_drift", []),
    ]
    for found in lists:
        found[:] = [one for one in found if one["address"] != address]


def _refuse_to_drop_inventory(plan: PlanJson, task: PlanTask) -> None:
    """A module knows nothing of a Spec's Kubernetes objects, and would leave them with no owner."""
    for one in prior_resources(plan):
        if (
            one["address"] == INVENTORY
            and '"entries":[{' in one["values"]["input"]
            and INVENTORY not in task.repairs.forget
        ):
            raise TaskFailed(
                "The resource has Kubernetes objects from a Spec, and this version is a plain module. "
                f"Recreate the resource; or forget {INVENTORY} in a repair, which leaves them in the cluster."
            )


def _object_count(plan: PlanJson) -> int:
    """The plan's prior state already has its imports, and lacks what was deleted outside."""
    prior = sum(resource["mode"] == "managed" for resource in prior_resources(plan))
    imported = sum("importing" in one["change"] for one in plan.get("resource_changes", []))
    drift = [one for one in plan.get("resource_drift", []) if one["mode"] == "managed"]
    return max(0, prior - imported) + sum(one["change"]["actions"] == ["delete"] for one in drift)


def _outside_state(orphans: dict[str, str], plan: PlanJson) -> dict[str, str]:
    """tofu reports an object that has no `id` by another attribute, such as its name."""
    held = {one["address"]: list((one.get("values") or {}).values()) for one in prior_resources(plan)}
    return {address: id for address, id in orphans.items() if id not in held.get(address, [])}
