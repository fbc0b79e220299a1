"""Makes a saved plan, with a run's repairs and the imports of what an earlier apply left behind."""

import json
from collections.abc import Iterable
from pathlib import Path

from groundplan.domain.base import limits
from groundplan.domain.base.errors import did_you_mean
from groundplan.domain.runs.repairs import is_address
from groundplan.wire.jobs import PlanTask
from groundplan_runner.context import TaskFailed
from groundplan_runner.environment import write_private
from groundplan_runner.tofu.addresses import checked, covers, quoted, without_keys
from groundplan_runner.tofu.commands import Diagnostic, Outcome, Tofu
from groundplan_runner.tofu.orphan_imports import mismatch
from groundplan_runner.tofu.plan_json import (
    PlanJson,
    ResourceChange,
    ResourceValues,
    ValueChange,
    prior_resources,
)
from groundplan_runner.tofu.setup import Overrides

REPAIRS_FILE = "groundplan_repairs.tf"
# A JSON plan holds each object up to four times, with its marks.
PLAN_BYTES = 6 * limits.STATE_BYTES
WITHOUT_REFRESH = (
    "A destroy first reads every object and data source again. If this failed on something that is gone, "
    "an admin can destroy with the repair `refresh: false`: `groundplan destroy --no-refresh --reason TEXT`."
)


def importable_orphans(task: PlanTask) -> dict[str, str]:
    if task.mode == "drift" or task.repairs.targets:
        return {}
    return {
        orphan.address: orphan.id
        for orphan in task.orphans
        if orphan.id and orphan.importable and orphan.address not in task.repairs.imports
    }


def show(tofu: Tofu, saved: Path) -> PlanJson:
    output = tofu.job.folder / "unredacted-plan.json"
    shown = tofu.quietly("show", "-json", str(saved), into=output)
    if shown.code:
        raise TaskFailed(f"The saved plan could not be read.\n{shown.tail}")
    if output.stat().st_size > PLAN_BYTES:
        raise TaskFailed(
            f"The plan is larger than the limit of {PLAN_BYTES // limits.MB} MB. Split the module."
        )
    plan: PlanJson = json.loads(output.read_bytes())
    output.unlink()
    return plan


def _forgetting(resource: ResourceValues) -> ResourceChange:
    """The change that tofu would have planned for a `removed` block."""
    address = resource["address"]
    module = address[: address.rindex(f"{resource['type']}.{resource['name']}")].removesuffix(".")
    return {
        "address": address,
        "mode": resource["mode"],
        "type": resource["type"],
        "name": resource["name"],
        "provider_name": resource["provider_name"],
        "index": resource.get("index"),
        "module_address": module,
        "change": {"actions": ["forget"], "before": resource.get("values"), "after": None},
    }


class Planning:
    def __init__(self, tofu: Tofu, task: PlanTask, overrides: Overrides, saved: Path) -> None:
        self._tofu = tofu
        self._task = task
        self._overrides = overrides
        self._saved = saved
        self._repairs = task.repairs
        repairs = task.repairs
        for address in repairs.addresses:
            checked(address)
        if task.mode == "destroy" and (repairs.imports or repairs.replace):
            raise TaskFailed("A plan that destroys cannot import or replace. Do that in an update first.")
        if (tofu.module / REPAIRS_FILE).exists():
            raise TaskFailed(
                f"The module has a file named {REPAIRS_FILE}, which Groundplan needs. Rename it."
            )
        # A `removed` block cannot name an instance or what the module still has, and a destroy ignores it.
        # Those objects are kept out of the plan, and taken out of state after it is applied.
        self.excluded = [a for a in repairs.forget if task.mode == "destroy" or a != without_keys(a)]
        self._lines: list[str] = []
        self._targets = repairs.targets
        # The orphans that the latest plan was asked to import.
        self._orphans: dict[str, str] = {}

    def plan(self) -> PlanJson:
        """The unredacted JSON of the plan that was saved."""
        plan = self.plan_importing({} if self._task.mode == "destroy" else importable_orphans(self._task))
        self._check_addresses(plan)
        self._add_excluded(plan)
        return plan

    def plan_importing(self, orphans: dict[str, str]) -> PlanJson:
        """Saves a plan that imports those of the orphans whose ids lead to the very objects."""
        orphans = {address: id for address, id in orphans.items() if is_address(address)}
        reported = {each.address for each in self._task.orphans if not each.identified} & orphans.keys()
        creations = self._creations() if reported else {}
        while True:
            plan = self._read(self._attempt(orphans))
            orphans = dict(self._orphans)
            for one in plan.get("resource_changes", []):
                address, change = one["address"], one["change"]
                if address not in reported or address not in orphans or "importing" not in change:
                    continue
                if reason := mismatch(orphans[address], one, creations.get(address, change)):
                    self._tofu.job.log(f"Planning again without the import of {address}: {reason}.")
                    del orphans[address]
            if orphans == self._orphans:
                return plan

    def narrowed(self, targets: list[str]) -> PlanJson:
        """Saves, in place of the last plan, its part for these addresses."""
        self._targets = targets
        plan = self._read(self._run(self._orphans))
        self._add_excluded(plan)
        return plan

    def _creations(self) -> dict[str, ValueChange]:
        """What the module would make if nothing were imported. `ignore_changes` hides none of that."""
        if self._run({}).code:
            return {}
        changes = show(self._tofu, self._saved).get("resource_changes", [])
        return {one["address"]: one["change"] for one in changes if one["change"]["actions"] == ["create"]}

    def _read(self, outcome: Outcome) -> PlanJson:
        for error in outcome.errors:
            self._tofu.job.log(f"Error: {error}")
        in_module = any(error.address or error.file for error in outcome.errors)
        if outcome.code and in_module and self._task.mode == "destroy" and self._repairs.refresh:
            self._tofu.job.log(WITHOUT_REFRESH)
            raise TaskFailed(f"{outcome.message}\n\n{WITHOUT_REFRESH}", logged=True)
        outcome.check()
        return show(self._tofu, self._saved)

    def _attempt(self, orphans: dict[str, str]) -> Outcome:
        """Leaves out the orphans that cannot be imported, so that none ever blocks a plan."""
        while (outcome := self._run(orphans)).code and orphans:
            blamed = {a: error for error in outcome.errors for a in orphans if self._blames(error, a)}
            if not blamed:
                return self._one_type_at_a_time(orphans)
            for address, error in blamed.items():
                self._tofu.job.log(f"Planning again without the import of {address}: {error.summary}")
            orphans = {address: id for address, id in orphans.items() if address not in blamed}
        return outcome

    def _one_type_at_a_time(self, orphans: dict[str, str]) -> Outcome:
        """For a provider that refuses an import without saying which."""
        outcome = self._run({})
        if outcome.code:
            return outcome
        by_type: dict[str, dict[str, str]] = {}
        for address, id in orphans.items():
            by_type.setdefault(without_keys(address).split(".")[-2], {})[address] = id
        kept: dict[str, str] = {}
        for kind, group in by_type.items():
            if len(kept) + len(group) < len(orphans) and not (outcome := self._run(kept | group)).code:
                kept |= group
            else:
                self._tofu.job.log(
                    f"Planning again without the imports of {kind}, which its provider refuses."
                )
        return self._run(kept) if outcome.code else outcome

    def _run(self, orphans: dict[str, str]) -> Outcome:
        self._orphans = orphans
        while True:
            self._write_repairs(orphans)
            outcome = self._tofu.stream("plan", *self._options(), log_errors=False, saves=self._saved)
            if not outcome.code:
                return outcome
            if names := self._overrides.mark_outputs(outcome.errors):
                self._tofu.job.log(
                    f"Planning again, with outputs that hold a secret marked: {', '.join(names)}"
                )
                continue
            removed = [address for address in self._repairs.forget if address not in self.excluded]
            still_there = [a for a in removed if any(self._at_line_of(error, a) for error in outcome.errors)]
            if not still_there:
                return outcome
            self.excluded += still_there

    def _options(self) -> list[str]:
        options = ["-json", "-input=false", "-lock=false", self._tofu.var_file, f"-out={self._saved}"]
        options += ["-destroy"] if self._task.mode == "destroy" else []
        options += [f"-replace={address}" for address in self._repairs.replace]
        options += [] if self._repairs.refresh else ["-refresh=false"]
        options += [f"-target={address}" for address in self._targets]
        if self.excluded and not self._targets:
            engine = self._tofu.engine
            if engine.name == "terraform" or engine.is_before(1, 9):
                raise TaskFailed(
                    f"{engine.title} cannot forget {self.excluded[0]}: it forgets only whole blocks that the "
                    "module no longer has, and not while destroying."
                )
            options += [f"-exclude={address}" for address in self.excluded]
        return options

    def _write_repairs(self, orphans: dict[str, str]) -> None:
        blocks = [
            (address, ["import {", f"  to = {address}", f"  id = {quoted(id)}", "}"])
            for address, id in (orphans | self._repairs.imports).items()
        ]
        blocks += [
            (old, ["moved {", f"  from = {old}", f"  to = {new}", "}"])
            for old, new in self._repairs.moves.items()
        ]
        # Before 1.10, OpenTofu's `removed` block always forgets, and has no `lifecycle`.
        always_forgets = self._tofu.is_opentofu and self._tofu.engine.is_before(1, 10)
        keep = [] if always_forgets else ["  lifecycle { destroy = false }"]
        blocks += [
            (address, ["removed {", f"  from = {address}", *keep, "}"])
            for address in self._repairs.forget
            if address not in self.excluded
        ]
        self._lines = [address for address, lines in blocks for _ in lines]
        (self._tofu.module / REPAIRS_FILE).unlink(missing_ok=True)
        if blocks:
            text = "".join(f"{line}\n" for _, lines in blocks for line in lines)
            write_private(self._tofu.module / REPAIRS_FILE, text)

    def _at_line_of(self, error: Diagnostic, address: str) -> bool:
        return error.file == REPAIRS_FILE and self._lines[error.line - 1 : error.line] == [address]

    def _blames(self, error: Diagnostic, address: str) -> bool:
        named = error.address == address or f'"{address}"' in error.detail or quoted(address) in error.detail
        return named or self._at_line_of(error, address)

    def _check_addresses(self, plan: PlanJson) -> None:
        """tofu passes over a misspelt address in silence."""
        changes = plan.get("resource_changes", [])
        planned = [change["address"] for change in changes]
        prior = [resource["address"] for resource in prior_resources(plan)]
        moved = [change["previous_address"] for change in changes if "previous_address" in change]
        replaced = [change["address"] for change in changes if "create" in change["change"]["actions"]]

        def require(verb: str, wanted: Iterable[str], found: list[str]) -> None:
            for address in wanted:
                if not any(covers(address, one) for one in found):
                    hint = did_you_mean(address, {*planned, *prior} - {address})
                    raise TaskFailed(f"There is nothing to {verb} at {address}.{hint}")

        require("replace", self._repairs.replace, replaced)
        require("target", self._repairs.targets, planned + prior)
        require("forget", self._repairs.forget, prior)
        require("move", self._repairs.moves, moved)
        imported = {change["address"] for change in changes if "importing" in change["change"]}
        for address in self._repairs.imports.keys() - imported:
            raise TaskFailed(
                f"Cannot import into {address}: it holds an object already, or the run's targets omit it."
            )

    def _add_excluded(self, plan: PlanJson) -> None:
        if not self.excluded:
            return
        changes = plan.setdefault("resource_changes", [])
        planned = {change["address"]: change["change"]["actions"] for change in changes}
        left = []
        for resource in prior_resources(plan):
            address = resource["address"]
            if resource["mode"] != "managed":
                continue
            if any(covers(outer, address) for outer in self.excluded):
                if address in planned:
                    raise TaskFailed(f"Cannot forget {address}, because the run's targets include it.")
                changes.append(_forgetting(resource))
            elif address not in planned and not self._targets:
                left.append(address)
        if left and self._task.mode == "destroy":
            raise TaskFailed(f"What is forgotten depends on {', '.join(left[:20])}. Forget those too.")
        if left:
            self._tofu.job.log(
                f"Left for the next run, as they depend on what is forgotten: {', '.join(left[:20])}"
            )
