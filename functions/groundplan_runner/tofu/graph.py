"""Managed objects with their dependencies, from a state or a plan."""

from collections import defaultdict
from dataclasses import dataclass, field

from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import ManagedObject, cloud_id_of, plane_of, provider_id_of, terraform_id
from groundplan_runner.masking import Secrets
from groundplan_runner.tofu.addresses import key_of, steps, without_keys
from groundplan_runner.tofu.changes import action_of, address_of
from groundplan_runner.tofu.dependencies import Dependencies
from groundplan_runner.tofu.plan_json import Instance, PlanJson, prior_resources
from groundplan_runner.tofu.redaction import Hidden, texts

# Thousands of objects that each depend on thousands would make a graph that nobody can store or read.
EDGES_TO_A_BLOCK = 50
EDGES = 200


@dataclass
class Node:
    object: ManagedObject
    key: str
    attributes: dict[str, Json]
    # The blocks that it depends on. An address has a key only where the module writes one out.
    blocks: list[str] = field(default_factory=list)


def node_of(resource: Instance, attributes: dict[str, Json], secrets: Secrets) -> Node:
    """The object's ids and namespace are left empty if they hold a secret."""
    provider = resource["provider_name"]
    module = resource.get("module_address", "")
    key = key_of(resource.get("index"))
    address = address_of(resource)
    plane = plane_of(provider)
    cloud_id, provider_id = (
        "" if isinstance(each, Hidden) or secrets.found_in(each) else each
        for each in (cloud_id_of(plane, attributes), provider_id_of(address, attributes))
    )
    deposed = address.removeprefix(resource["address"])
    found = ManagedObject(
        id=terraform_id(provider, resource["type"], resource["name"], module, key + deposed),
        address=address,
        module=module,
        namespace=_namespace(resource["type"], attributes, secrets),
        plane=plane,
        type=resource["type"],
        name=resource["name"] + key,
        cloud_id=cloud_id,
        provider_id=provider_id,
    )
    return Node(found, key, attributes)


def _namespace(type: str, attributes: dict[str, Json], secrets: Secrets) -> str:
    match type.removesuffix("_v1").partition("_"), attributes:
        case ("kubernetes", _, "namespace"), {"metadata": [{"name": str(name)}]}:
            pass
        case (
            (("kubernetes", _, _), {"metadata": [{"namespace": str(name)}]})
            | (("kubernetes", _, "manifest"), {"manifest": {"metadata": {"namespace": str(name)}}})
            | (("kubernetes", _, _), {"manifest": {"value": {"metadata": {"namespace": str(name)}}}})
            | (("helm" | "kubectl", _, _), {"namespace": str(name)})
        ):
            pass
        case _:
            return ""
    return "" if isinstance(name, Hidden) or secrets.found_in(name) else name


def linked(nodes: list[Node]) -> list[ManagedObject]:
    blocks: dict[str, _Block] = defaultdict(_Block)
    for node in nodes:
        blocks[without_keys(node.object.address)].add(node)
    for node in nodes:
        mentioned = set(texts(node.attributes)) if node.blocks else set()
        found = []
        for address in node.blocks:
            if block := blocks.get(without_keys(address)):
                found += block.at(address, node) if "[" in address else block.used_by(node, mentioned)
        node.object.depends_on = sorted({one.object.id for one in found if one is not node})[:EDGES]
    return [node.object for node in nodes]


def planned_objects(document: PlanJson, dependencies: Dependencies, secrets: Secrets) -> list[ManagedObject]:
    prior = {resource["address"]: resource for resource in prior_resources(document)}
    nodes = []
    for resource in document["resource_changes"]:
        if resource["mode"] != "managed":
            continue
        change = resource["change"]
        action = action_of(resource)
        attributes = change["before"] or change["after"]
        node = node_of(resource, attributes if isinstance(attributes, dict) else {}, secrets)
        if action in ("add", "change", "replace", "destroy"):
            node.object.planned = action
        before = prior.get(resource["address"])
        if action == "add":
            node.object.status = "planned"
        elif before and before.get("tainted"):
            node.object.status = "tainted"
        else:
            node.object.status = "applied"
        recorded = before.get("depends_on", []) if before else []
        declared = dependencies.of(resource["address"])
        node.blocks = recorded if declared is None else declared
        nodes.append(node)
    return linked(nodes)


class _Block:
    """The instances of one `resource` block. tofu knows dependencies only between blocks."""

    def __init__(self) -> None:
        self._all: list[Node] = []
        self._by_id: dict[str, list[Node]] = defaultdict(list)
        self._by_module: dict[str, list[Node]] = defaultdict(list)
        self._by_keys: dict[tuple[str, ...], list[Node]] = defaultdict(list)
        self._by_keyed_step: dict[tuple[int, str], list[Node]] = defaultdict(list)

    def add(self, node: Node) -> None:
        self._all.append(node)
        self._by_module[node.object.module].append(node)
        self._by_keys[_keys(node)].append(node)
        for step in _keyed_steps(node.object.address):
            self._by_keyed_step[step].append(node)
        for name in ("id", "arn"):
            if isinstance(value := node.attributes.get(name), str):
                self._by_id[value].append(node)

    def at(self, address: str, node: Node) -> list[Node]:
        """The instances that have every key of the address. Those in the object's own module come alone."""
        wanted = _keyed_steps(address)
        fewest = min((self._by_keyed_step.get(step, []) for step in wanted), key=len)
        candidates = min(fewest, self._by_module.get(node.object.module, fewest), key=len)
        found = [one for one in candidates if wanted <= _keyed_steps(one.object.address)]
        beside = [one for one in found if one.object.module == node.object.module]
        return (beside or found)[:EDGES_TO_A_BLOCK]

    def used_by(self, node: Node, mentioned: set[str]) -> list[Node]:
        """The instances whose id the object holds; failing that the one with its keys; failing that all."""
        holders = (self._by_id.get(text, []) for text in mentioned)
        if named := [found[0] for found in holders if len(found) == 1]:
            return named
        if twins := self._by_keys.get(_keys(node)):
            return twins
        return self._by_module.get(node.object.module, self._all)[:EDGES_TO_A_BLOCK]


def _keyed_steps(address: str) -> set[tuple[int, str]]:
    """The steps of an address that have a key, each with its position."""
    return {(at, step) for at, step in enumerate(steps(address.partition(" (deposed ")[0])) if "[" in step}


def _keys(node: Node) -> tuple[str, ...]:
    """Those of its modules, and then its own."""
    return tuple(step.partition("[")[2] for _, step in sorted(_keyed_steps(node.object.address)))


def applied_blocks(address: str, recorded: list[str], dependencies: Dependencies) -> list[str]:
    """The state also records what an object's dependencies depend on. Its block says which are its own."""
    declared = dependencies.of(address)
    if declared is None:
        return recorded
    applied = set(recorded)
    return [one for one in declared if without_keys(one) in applied]
