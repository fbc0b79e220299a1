"""What a Spec's runs must remember. It is one `terraform_data` in the resource's state.

So it has the state's storage, lock and history. It is written before anything that it lists is made and is
destroyed last, and therefore names everything that may exist, however an apply ends.
"""

from dataclasses import replace

from groundplan.domain.base.model import Json, Model
from groundplan.domain.specs import Provider
from groundplan.wire.jobs import PlanTask
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.specs.providers import alias_of
from groundplan_runner.tofu import setup
from groundplan_runner.tofu.addresses import INVENTORY
from groundplan_runner.tofu.state_json import StateJson, parse_state

FORMAT = 1


class Inventory(Model):
    format: int = FORMAT
    # tofu needs a provider's settings to destroy an object, also after the Spec has dropped both.
    providers: list[Provider] = []
    # The Spec's id of each Terraform address.
    ids: dict[str, str] = {}
    # What each of the other runtimes keeps, by its name.
    runtimes: dict[str, Json] = {}


def read_inventory(job: JobContext, task: PlanTask) -> Inventory:
    """The inventory in the resource's state, less the ids and providers that no object uses any more."""
    blocks = _pull(job, task).get("resources", [])
    held = {f"{block['type']}.{block['name']}": block for block in blocks if not block.get("module")}
    if INVENTORY not in held or not held[INVENTORY]["instances"]:
        return Inventory()
    instances = held[INVENTORY]["instances"]
    inventory = Inventory.model_validate_json(instances[0]["attributes"]["input"]["value"])
    if inventory.format > FORMAT:
        raise TaskFailed("A newer Groundplan wrote this resource's state. Upgrade before you run it again.")
    aliases = {block.get("provider", "").rpartition("].")[2] for block in blocks}
    inventory.providers = [one for one in inventory.providers if alias_of(one) in aliases]
    inventory.ids = {address: id for address, id in inventory.ids.items() if address in held}
    return inventory


def _pull(job: JobContext, task: PlanTask) -> StateJson:
    """`init` would fetch the newest release of each provider in state, so it is given nowhere to look.

    It then fails, but only after it has set up the backend.
    """
    folder = job.folder / "inventory"
    (folder / "no-providers").mkdir(parents=True)
    (folder / "main.tf.json").write_text("{}")
    tofu = replace(setup.prepare(job, task, folder, {}), quiet=True)
    setup.Overrides(task, folder)
    options = ["-json"] if tofu.is_opentofu else []
    started = tofu.stream("init", "-input=false", "-lock=false", "-plugin-dir=no-providers", *options)
    output = folder / "state.json"
    if not (folder / ".terraform" / "terraform.tfstate").exists():
        raise TaskFailed(f"The state could not be opened.\n{started.message}")
    if (pulled := tofu.quietly("state pull", into=output)).code:
        raise TaskFailed(f"The state could not be read.\n{pulled.tail}")
    return parse_state(output.read_bytes())
