"""A Spec's Terraform resources as one module in JSON, in which every text of the Spec stays text."""

from groundplan.domain.base.model import Json
from groundplan.domain.specs import Provider, SpecResource
from groundplan.domain.specs.references import is_reference, parse_reference
from groundplan_runner.context import TaskFailed
from groundplan_runner.specs.providers import alias_of, local_name, requirements
from groundplan_runner.specs.run import SpecRun
from groundplan_runner.tofu.addresses import INVENTORY, literal, quoted
from groundplan_runner.tofu.tags import google_labels


class Compiler:
    def __init__(self, run: SpecRun) -> None:
        self._run = run
        self._resources = {one.id: one for one in run.spec.of("Terraform")}

    def module(self, versions: dict[str, Provider], tags: dict[str, str], *, imports: bool) -> Json:
        inventory = self._run.inventory
        blocks = {one.address: self._resource(one) for one in self._resources.values()}
        if INVENTORY in blocks:
            raise TaskFailed(f"Groundplan needs the name {INVENTORY} itself. Rename that resource.")
        blocks[INVENTORY] = {"input": literal(inventory.model_dump_json())}
        module: dict[str, Json] = requirements(versions.values())
        for address, block in blocks.items():
            kind, name = address.split(".")
            module.setdefault("resource", {}).setdefault(kind, {})[name] = block
        for provider in inventory.providers:
            settings = provider.settings
            if tags and local_name(provider) in ("google", "google-beta"):
                settings = {"default_labels": google_labels(tags)} | settings
            block = self._expression(settings) | {"alias": alias_of(provider)}
            module.setdefault("provider", {}).setdefault(local_name(provider), []).append(block)
        for one in self._resources.values():
            if one.import_id and imports:
                module.setdefault("import", []).append({"to": one.address, "id": literal(one.import_id)})
        for name, output in self._run.outputs.items():
            block = {"value": self._expression(output.value), "sensitive": output.sensitive}
            # A plan with targets updates only the outputs that depend on one of them.
            block["depends_on"] = [INVENTORY]
            module.setdefault("output", {})[name] = block
        return module

    def _resource(self, resource: SpecResource) -> Json:
        block = self._expression(resource.attributes)
        block["depends_on"] = [INVENTORY, *(self._resources[id].address for id in resource.needs)]
        if resource.provider and not resource.provider.is_built_in:
            block["provider"] = f"{local_name(resource.provider)}.{alias_of(resource.provider)}"
        return block

    def _expression(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {literal(name): self._expression(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._expression(item) for item in value]
        if is_reference(value):
            return self._reference(value)
        if self._run.is_secret(value):
            return f"${{sensitive({quoted(value) if isinstance(value, str) else value})}}"
        return literal(value) if isinstance(value, str) else value

    def _reference(self, text: str) -> str:
        if (reference := parse_reference(text, self._resources)) is None:
            raise TaskFailed(f"An output can refer only to the Spec's Terraform resources, unlike {text}.")
        first, *rest = reference.steps or [""]
        steps = [f".{first}" if first.isidentifier() else f"[{quoted(first)}]"]
        steps += [f"[{quoted(step)}]" for step in rest]
        return f"${{{self._resources[reference.id].address}{''.join(steps)}}}"
