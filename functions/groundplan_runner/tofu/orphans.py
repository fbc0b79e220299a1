"""Plans the destruction of orphans: objects that an apply made and that never reached state.

A plan that destroys ignores imports, and a plan may not write state. So the orphans are imported into a
scratch state in the bundle, and have a saved plan of their own, which is applied before the main one.
"""

import os
from pathlib import Path

from groundplan.domain.runs.repairs import is_address
from groundplan_runner.tofu.commands import Tofu
from groundplan_runner.tofu.plan import show
from groundplan_runner.tofu.plan_json import ResourceChange
from groundplan_runner.tofu.setup import Overrides


def plan_orphans_destruction(
    tofu: Tofu, overrides: Overrides, orphans: dict[str, str], saved: Path
) -> list[ResourceChange]:
    """Returns the saved plan's unredacted changes, and leaves the module on its real backend again.

    If no orphan can be imported, no plan is saved.
    """
    backend = tofu.module / ".terraform" / "terraform.tfstate"
    kept_backend = backend.read_bytes()
    kept_overrides = overrides.path.read_bytes()
    # Relative, because the apply may run in another folder.
    scratch = os.path.relpath(saved.with_suffix(".scratch"), tofu.module.resolve())
    try:
        overrides.use_backend("local", {"path": f"{scratch}/state", "workspace_dir": scratch})
        tofu.init()
        imported = [address for address, id in orphans.items() if _import(tofu, address, id)]
        if imported:
            options = ["-json", "-input=false", "-destroy", tofu.var_file, f"-out={saved}"]
            if not tofu.stream("plan", *options).code:
                changes = show(tofu, saved).get("resource_changes", [])
                return [change for change in changes if change["mode"] == "managed"]
        saved.unlink(missing_ok=True)
        return []
    finally:
        backend.write_bytes(kept_backend)
        overrides.path.write_bytes(kept_overrides)


def _import(tofu: Tofu, address: str, id: str) -> bool:
    options = ["-input=false", *([] if tofu.is_opentofu else [tofu.var_file])]
    done = is_address(address) and "\0" not in id and not tofu.quietly("import", *options, address, id).code
    tofu.job.log(f"{address}: {'Found' if done else 'Cannot be imported'} outside the state [id={id}]")
    return done
