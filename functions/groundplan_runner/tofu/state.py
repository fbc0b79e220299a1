"""Outputs and objects from a raw state file, which tofu prints without loading any provider."""

import json
import re
from collections.abc import Collection, Iterator

from groundplan.domain.base import limits
from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import ManagedObject
from groundplan.wire.jobs import OutputValue
from groundplan_runner.context import TaskFailed
from groundplan_runner.masking import Secrets
from groundplan_runner.tofu.addresses import key_of
from groundplan_runner.tofu.dependencies import Dependencies
from groundplan_runner.tofu.graph import applied_blocks, linked, node_of
from groundplan_runner.tofu.plan_json import Instance
from groundplan_runner.tofu.redaction import child, learn, learn_output
from groundplan_runner.tofu.state_json import PathStep, StoredInstance, parse_state


class State:
    """Reading a state adds every value that it marks as sensitive to `secrets`."""

    def __init__(self, content: bytes, secrets: Secrets) -> None:
        self._state = parse_state(content)
        self._secrets = secrets
        for output in self._state.get("outputs", {}).values():
            if output.get("sensitive"):
                learn_output(secrets, output.get("value"))
        for resource in self._state.get("resources", []):
            for instance in resource["instances"]:
                for path in instance.get("sensitive_attributes") or []:
                    learn(secrets, resource["type"], *_at(instance.get("attributes"), path))

    def outputs(self) -> dict[str, OutputValue]:
        """An output that holds a known secret is sensitive, whether or not the module says so."""
        values = {name: output.get("value") for name, output in self._state.get("outputs", {}).items()}
        check_outputs(values)
        return {
            name: OutputValue(
                value=value,
                sensitive=bool(self._state["outputs"][name].get("sensitive"))
                or self._secrets.found_in(value),
            )
            for name, value in values.items()
        }

    def objects(self, failed: Collection[str], dependencies: Dependencies) -> list[ManagedObject]:
        nodes = []
        for resource, instance in self._instances():
            node = node_of(resource, instance.get("attributes") or {}, self._secrets)
            node.blocks = applied_blocks(resource["address"], instance.get("dependencies", []), dependencies)
            if instance.get("status") == "tainted":
                node.object.status = "tainted"
            elif resource["address"] in failed:
                node.object.status = "failed"
            nodes.append(node)
        return linked(nodes)

    def attributes(self) -> Iterator[tuple[str, dict[str, Json]]]:
        """The address and attributes of each current object."""
        for resource, instance in self._instances():
            if not resource.get("deposed"):
                values = instance.get("attributes") or {}
                yield resource["address"], {name: _unwrapped(value) for name, value in values.items()}

    def ids(self) -> dict[str, set[Json]]:
        """By address, every text attribute: tofu may report an object by any of them, not only by `id`."""
        found: dict[str, set[Json]] = {}
        for resource, instance in self._instances():
            attributes = instance.get("attributes") or {}
            found.setdefault(resource["address"], set()).update(
                value for value in attributes.values() if isinstance(value, str)
            )
        return found

    def _instances(self) -> Iterator[tuple[Instance, StoredInstance]]:
        for block in self._state.get("resources", []):
            if block["mode"] != "managed":
                continue
            module = block.get("module", "")
            for instance in block["instances"]:
                provider = re.search(r'provider\["([^"]+)"\]', block.get("provider") or instance["provider"])
                name = f"{block['type']}.{block['name']}{key_of(instance.get('index_key'))}"
                resource: Instance = {
                    "mode": "managed",
                    "address": f"{module}.{name}" if module else name,
                    "module_address": module,
                    "type": block["type"],
                    "name": block["name"],
                    "index": instance.get("index_key"),
                    "deposed": instance.get("deposed"),
                    "provider_name": provider[1] if provider else block["type"].partition("_")[0],
                }
                yield resource, instance


def check_outputs(values: dict[str, Json]) -> None:
    for name, value in values.items():
        if _depth(value) > limits.NESTING:
            raise TaskFailed(
                f'The output "{name}" is nested deeper than the limit of {limits.NESTING} levels.'
            )
    sizes = {name: len(json.dumps(value, ensure_ascii=False).encode()) for name, value in values.items()}
    if sum(sizes.values()) > limits.OUTPUTS_BYTES:
        raise TaskFailed(
            f"The outputs are larger than the limit of {limits.OUTPUTS_BYTES // limits.MB} MB. "
            f'The largest is "{max(sizes, key=sizes.__getitem__)}".'
        )


def _depth(value: Json) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _at(value: Json, path: list[PathStep]) -> tuple[str, Json]:
    """Follows a path from `sensitive_attributes`. Returns its last attribute name, and the value there."""
    name = ""
    for step in path:
        key = step["value"]["value"] if isinstance(step["value"], dict) else step["value"]
        value = _unwrapped(child(value, key)) if isinstance(key, str | int) else None
        name = key if isinstance(key, str) else name
    return name, value


def _unwrapped(value: Json) -> Json:
    """An attribute of any type is stored together with its type."""
    return value["value"] if isinstance(value, dict) and value.keys() == {"value", "type"} else value
