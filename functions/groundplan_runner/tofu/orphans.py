"""Plans the destruction of orphans: objects that an apply made and that never reached state.

A plan that destroys ignores imports, and a plan may not write state. So the orphans are imported into a
scratch state in the bundle, and have a saved plan of their own, which is applied before the main one.
"""

import os
from dataclasses import replace
from pathlib import Path

from groundplan.domain.runs.repairs import Repairs, is_address
from groundplan.wire.jobs import PlanTask
from groundplan_runner.context import TaskFailed
from groundplan_runner.tofu.commands import Tofu
from groundplan_runner.tofu.plan import REPAIRS_FILE, Planning, show
from groundplan_runner.tofu.plan_json import ResourceChange
from groundplan_runner.tofu.setup import Overrides
from groundplan_runner.working_folder import SCRATCH


def plan_orphans_destruction(
    tofu: Tofu, task: PlanTask, overrides: Overrides, orphans: dict[str, str], saved: Path
) -> list[ResourceChange]:
    """Returns the saved plan's unredacted changes, and leaves the module on its real backend again.

    If no orphan can be imported, no plan is saved.
    """
    backend = tofu.module / ".terraform" / "terraform.tfstate"
    kept_backend = backend.read_bytes()
    kept_overrides = overrides.path.read_bytes()
    # Relative, because the apply may run in another folder.
    scratch = os.path.relpath(saved.with_suffix(SCRATCH), tofu.module.resolve())
    try:
        overrides.use_backend("local", {"path": f"{scratch}/state", "workspace_dir": scratch})
        tofu.init()
        orphans = _verified(tofu, task, overrides, orphans)
        imported = [address for address, id in orphans.items() if _import(tofu, address, id)]
        if imported:
            options = ["-json", "-input=false", "-destroy", tofu.var_file, f"-out={saved}"]
            if not tofu.stream("plan", *options, saves=saved).code:
                changes = show(tofu, saved).get("resource_changes", [])
                return [change for change in changes if change["mode"] == "managed"]
        saved.unlink(missing_ok=True)
        return []
    finally:
        backend.write_bytes(kept_backend)
        overrides.path.write_bytes(kept_overrides)


def _verified(tofu: Tofu, task: PlanTask, overrides: Overrides, orphans: dict[str, str]) -> dict[str, str]:
    """Those that an admin identified, and those that an ordinary plan would import.

    The id of any other may lead to an object that is not this resource's to destroy.
    """
    identified = {(each.address, each.id) for each in task.orphans if each.identified}
    reported = {a: id for a, id in orphans.items() if (a, id) not in identified and is_address(a)}
    verified = {address: id for address, id in orphans.items() if (address, id) in identified}
    if not reported:
        return verified
    trial = task.model_copy(update={"mode": "normal", "repairs": Repairs(targets=list(reported))})
    (tofu.module / REPAIRS_FILE).unlink(missing_ok=True)
    planning = Planning(replace(tofu, quiet=True), trial, overrides, tofu.job.folder / "orphans.plan")
    try:
        changes = planning.plan_importing(reported).get("resource_changes", [])
    except TaskFailed:
        tofu.job.log("The orphans could not be checked, so this plan leaves them out.")
        return verified
    finally:
        (tofu.module / REPAIRS_FILE).unlink(missing_ok=True)
    imported = {one["address"] for one in changes if "importing" in one["change"]}
    return verified | {address: id for address, id in reported.items() if address in imported}


def _import(tofu: Tofu, address: str, id: str) -> bool:
    options = ["-input=false", *([] if tofu.is_opentofu else [tofu.var_file])]
    done = is_address(address) and "\0" not in id and not tofu.quietly("import", *options, address, id).code
    tofu.job.log(f"{address}: {'Found' if done else 'Cannot be imported'} outside the state [id={id}]")
    return done
