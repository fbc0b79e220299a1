"""Holds back the destruction of the objects that a module has dropped, until other work has succeeded.

A saved plan can only be applied whole, and a second one would be stale after the first. So the saved plan
leaves these objects out. Their destruction is planned again at its turn, and applied only if it is what was
approved.
"""

from dataclasses import replace
from pathlib import Path

from groundplan.domain.base.model import Json, Model
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.tofu.addresses import without_keys
from groundplan_runner.tofu.apply import Applying
from groundplan_runner.tofu.changes import action_of
from groundplan_runner.tofu.commands import Outcome, Tofu
from groundplan_runner.tofu.plan import Planning, show
from groundplan_runner.tofu.plan_json import PlanJson, ResourceChange, prior_resources


class _Approved(Model):
    # By address, the `id` of the object to destroy.
    ids: dict[str, Json]
    refresh: bool
    drops_outputs: bool


class DeferredDestruction:
    def __init__(self, file: Path) -> None:
        self._file = file

    def split_off(self, job: JobContext, planning: Planning, whole: PlanJson, *, refresh: bool) -> PlanJson:
        """Saves the plan again without the dropped objects. The plan that it returns still shows them."""
        dropped = _deferrable(job, whole)
        if not dropped:
            return whole
        ids = {one["address"]: _id(one) for one in dropped}
        touched = [*whole["resource_changes"], *whole.get("resource_drift", [])]
        addresses = {one["address"] for one in touched}.difference(planning.excluded)
        addresses |= {one["previous_address"] for one in touched if "previous_address" in one}
        plan = planning.narrowed(sorted(addresses - ids.keys()))
        plan["resource_changes"] = [*plan.get("resource_changes", []), *dropped]
        outputs = whole.get("output_changes", {})
        plan["output_changes"] = outputs
        drops_outputs = any(change["actions"] == ["delete"] for change in outputs.values())
        approved = _Approved(ids=ids, refresh=refresh, drops_outputs=drops_outputs)
        self._file.write_text(approved.model_dump_json(), "utf-8")
        return plan

    @property
    def is_due(self) -> bool:
        return self._file.exists()

    def carry_out(self, tofu: Tofu, applying: Applying) -> Outcome:
        approved = _Approved.model_validate_json(self._file.read_bytes())
        tofu.job.log("Destroying the Terraform resources that were dropped.")
        options = [f"-target={address}" for address in approved.ids]
        options += [] if approved.refresh else ["-refresh=false"]
        outcome = applying.apply(_plan_within(approved, tofu, options))
        if approved.drops_outputs and approved.refresh and not outcome.code:
            # A plan with targets leaves a dropped output in the state.
            outcome = applying.apply(_plan_within(approved, tofu, ["-refresh-only"]))
        return outcome


def _plan_within(approved: _Approved, tofu: Tofu, options: list[str]) -> Path:
    """A saved plan that does nothing to any object but destroy the approved ones."""
    saved = tofu.job.folder / "deferred.plan"
    common = ["-json", "-input=false", "-lock=false", tofu.var_file, f"-out={saved}"]
    outcome = replace(tofu, quiet=True).stream("plan", *common, *options)
    if outcome.code:
        raise TaskFailed(f"The removal of what the module dropped could not be planned. {outcome.message}")
    for one in show(tofu, saved).get("resource_changes", []):
        is_approved = action_of(one) == "destroy" and (one["address"], _id(one)) in approved.ids.items()
        if action_of(one) and not is_approved:
            raise TaskFailed(
                f"{one['address']} has changed since the plan, so the dropped resources were not destroyed. "
                "Plan again."
            )
    return saved


def _deferrable(job: JobContext, plan: PlanJson) -> list[ResourceChange]:
    """One that depends on an object which is replaced cannot wait: it would be in that replacement's way."""
    changes = plan.get("resource_changes", [])
    replaced = {without_keys(one["address"]) for one in changes if action_of(one) == "replace"}
    needs = {one["address"]: one.get("depends_on", []) for one in prior_resources(plan)}
    dropped = []
    for one in changes:
        if action_of(one) != "destroy" or one.get("action_reason") != "delete_because_no_resource_config":
            continue
        if blocked := sorted(replaced.intersection(needs.get(one["address"], []))):
            job.log(
                f"{one['address']} is destroyed first, because it depends on {blocked[0]}, which is replaced."
            )
        else:
            dropped.append(one)
    return dropped


def _id(resource: ResourceChange) -> Json:
    return (resource["change"].get("before") or {}).get("id")
