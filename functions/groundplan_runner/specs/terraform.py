"""The runtime of a Spec's Terraform resources. Being first, it also reads the Spec and its inventory."""

import json
import re
import shutil
from contextlib import suppress

from groundplan.adapters.files.specs import read_spec
from groundplan.domain.base.errors import Refusal
from groundplan.domain.base.model import Json, Model
from groundplan.domain.graph.objects import ManagedObject
from groundplan.domain.runs.repairs import Repairs
from groundplan.wire.jobs import ApplyTask, PlanTask, Report
from groundplan_runner.context import TaskFailed
from groundplan_runner.environment import write_private
from groundplan_runner.runtime import Proposal
from groundplan_runner.specs.attributes import Attributes
from groundplan_runner.specs.compiler import Compiler
from groundplan_runner.specs.generators import generate
from groundplan_runner.specs.inventory import read_inventory
from groundplan_runner.specs.providers import alias_of, choose_versions
from groundplan_runner.specs.run import SpecRun
from groundplan_runner.tofu.addresses import INVENTORY
from groundplan_runner.tofu.redaction import SECRET_NAME
from groundplan_runner.tofu.runtime import TofuRuntime
from groundplan_runner.tofu.setup import LOCK_FILE

# Beside a Spec's file: the providers that its import could lock.
LOCK_SUFFIX = ".groundplan.lock.hcl"


class _Saved(Model):
    ids: dict[str, str]
    secrets: list[Json]


class TerraformRuntime:
    def __init__(self, run: SpecRun) -> None:
        self._run = run
        self._tofu = TofuRuntime(run.job, run.folder, unlisted=INVENTORY)
        self._saved = run.folder.saved / "spec.json"
        self._held: list[ManagedObject] = []

    def survey(self, task: PlanTask | ApplyTask) -> None:
        if isinstance(task, ApplyTask):
            for secret in _Saved.model_validate_json(self._saved.read_bytes()).secrets:
                self._run.add_secret(secret)
            return
        for name in task.sensitive:
            self._run.add_secret(task.variables.get(name))
        if task.mode != "destroy":
            self._read_spec(task)
        elif task.orphans:
            # Only a module that names an orphan can import it. Nothing else in a destroy needs the Spec.
            with suppress(TaskFailed, Refusal):
                self._read_spec(task)
        self._run.inventory = read_inventory(self._run.job, _without_variables(task))

    def plan(self, task: PlanTask) -> Proposal:
        run = self._run
        self._write_module(task)
        self._saved.write_text(_Saved(ids=run.inventory.ids, secrets=run.secrets).model_dump_json(), "utf-8")
        own = _without_variables(task).model_copy(update={"repairs": self._repairs(task.repairs)})
        proposal = self._tofu.plan(own, defer_dropped=run.has_later_work and task.mode == "normal")
        for resource in self._tofu.unredacted.get("resource_changes", []):
            change = resource["change"]
            id = run.inventory.ids.get(resource["address"])
            if id and change.get("after") is not None:
                run.attributes[id] = Attributes(
                    change["after"], change.get("after_unknown"), change.get("after_sensitive")
                )
        proposal.objects = _renamed(proposal.objects, run.inventory.ids)
        return proposal

    def apply(self, task: ApplyTask, report: Report, objects: list[ManagedObject]) -> None:
        ids = _Saved.model_validate_json(self._saved.read_bytes()).ids
        made: list[ManagedObject] = []
        try:
            self._tofu.apply(task.model_copy(update={"ephemeral": []}), report, made)
        finally:
            self._held = _renamed(made, ids)
            objects += self._held
            if task.destroy and not (made or self._tofu.state):
                # The other runtimes have reported, but what is left in state is not known.
                report.applied = None
        if self._tofu.state is None:
            return
        for address, values in self._tofu.state.attributes():
            if address in ids:
                self._run.attributes[ids[address]] = Attributes(values)

    def finish(self, task: ApplyTask, report: Report, objects: list[ManagedObject]) -> None:
        left = list(self._held)
        try:
            self._tofu.finish(task, report, left)
        finally:
            ids = _Saved.model_validate_json(self._saved.read_bytes()).ids
            own = {one.id for one in self._held}
            objects[:] = [*_renamed(left, ids), *(one for one in objects if one.id not in own)]

    def _read_spec(self, task: PlanTask) -> None:
        if task.template_kind == "generator":
            generate(self._run, task)
        else:
            self._run.spec = read_spec(self._run.folder.template)

    def _write_module(self, task: PlanTask) -> None:
        run = self._run
        inventory = run.inventory
        resources = run.spec.of("Terraform")
        wanted = [one.provider for one in resources if one.provider and not one.provider.is_built_in]
        sources = {one.source for one in wanted}
        gone = [one for one in inventory.providers if one.source not in sources]
        versions = choose_versions(run.job, gone + wanted)
        inventory.providers = list({alias_of(one): one for one in inventory.providers + wanted}.values())
        inventory.ids |= {one.address: one.id for one in resources}
        for provider in inventory.providers:
            run.job.mask([value for name, value in provider.settings.items() if SECRET_NAME.search(name)])
        module = Compiler(run).module(versions, task.tags, imports=task.mode == "normal")
        run.folder.module.mkdir()
        write_private(run.folder.module / "main.tf.json", json.dumps(module, indent=1, ensure_ascii=False))
        lock = run.folder.template.with_name(run.folder.template.name + LOCK_SUFFIX)
        if task.template_kind == "spec" and task.mode != "destroy" and lock.is_file():
            shutil.copy(lock, run.folder.module / LOCK_FILE)

    def _repairs(self, repairs: Repairs) -> Repairs:
        """Those that are for Terraform, each by its address whether it was given as that or as an id."""
        addresses = {id: address for address, id in self._run.inventory.ids.items()}
        if any(re.match(rf"{INVENTORY}\b", one) for one in repairs.addresses):
            raise TaskFailed(f"{INVENTORY} is Groundplan's record of the Spec's objects. Name the objects.")

        def own(named: list[str]) -> list[str]:
            return [addresses.get(one, one) for one in named if one not in self._run.claimed]

        return Repairs(
            replace=own(repairs.replace),
            targets=own(repairs.targets),
            forget=own(repairs.forget),
            imports={address: id for one, id in repairs.imports.items() for address in own([one])},
            moves={addresses.get(old, old): addresses.get(new, new) for old, new in repairs.moves.items()},
            refresh=repairs.refresh,
        )


def _without_variables(task: PlanTask) -> PlanTask:
    return task.model_copy(update={"variables": {}, "sensitive": [], "ephemeral": []})


def _renamed(objects: list[ManagedObject], ids: dict[str, str]) -> list[ManagedObject]:
    """Objects are known by the Spec's ids, which can hold what a name in a module cannot."""
    objects = [one for one in objects if one.address != INVENTORY]
    new = {one.id: ids.get(one.address, one.id) for one in objects}
    for one in objects:
        one.id = new[one.id]
        one.depends_on = [new[id] for id in one.depends_on if id in new]
        if one.address in ids:
            one.name = one.id.split(":", 3)[3]
    return objects
