"""Managed objects with their dependencies, from a state or a plan."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from groundplan.domain.base.model import Json
from groundplan.domain.graph.objects import ManagedObject, cloud_id_of, plane_of, terraform_id
from groundplan_runner.masking import Secrets
from groundplan_runner.tofu.addresses import key_of, without_keys
from groundplan_runner.tofu.changes import action_of, address_of
from groundplan_runner.tofu.plan_json import DeclaredModule, Instance, PlanJson, prior_resources
from groundplan_runner.tofu.redaction import Hidden, texts

# Thousands of objects that each depend on thousands would make a graph that nobody can store or read.
EDGES_TO_A_BLOCK = 50
EDGES = 200


@dataclass
class Node:
    object: ManagedObject
    key: str
    attributes: dict[str, Json]
    # Addresses without keys: tofu records dependencies between blocks, not between their instances.
    blocks: list[str] = field(default_factory=list)


def node_of(resource: Instance, attributes: dict[str, Json], secrets: Secrets) -> Node:
    """The object's cloud id and namespace are left empty if they hold a secret."""
    provider = resource["provider_name"]
    module = resource.get("module_address", "")
    key = key_of(resource.get("index"))
    address = address_of(resource)
    plane = plane_of(provider)
    cloud_id = cloud_id_of(plane, attributes)
    deposed = address.removeprefix(resource["address"])
    found = ManagedObject(
        id=terraform_id(provider, resource["type"], resource["name"], module, key + deposed),
        address=address,
        module=module,
        namespace=_namespace(resource["type"], attributes, secrets),
        plane=plane,
        type=resource["type"],
        name=resource["name"] + key,
        cloud_id="" if isinstance(cloud_id, Hidden) or secrets.found_in(cloud_id) else cloud_id,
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
        found = [
            one for name in node.blocks if name in blocks for one in blocks[name].used_by(node, mentioned)
        ]
        node.object.depends_on = sorted({one.object.id for one in found if one is not node})[:EDGES]
    return [node.object for node in nodes]


def planned_objects(document: PlanJson, secrets: Secrets) -> list[ManagedObject]:
    prior = {resource["address"]: resource for resource in prior_resources(document)}
    references = _References(document["configuration"].get("root_module", {}))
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
        node.blocks = [*recorded, *references.of(without_keys(resource["address"]))]
        nodes.append(node)
    return linked(nodes)


class _Block:
    def __init__(self) -> None:
        self._all: list[Node] = []
        self._by_id: dict[str, list[Node]] = defaultdict(list)
        self._by_module: dict[str, list[Node]] = defaultdict(list)
        self._by_key: dict[tuple[str, str], Node] = {}

    def add(self, node: Node) -> None:
        self._all.append(node)
        self._by_module[node.object.module].append(node)
        self._by_key[node.object.module, node.key] = node
        for name in ("id", "arn"):
            if isinstance(value := node.attributes.get(name), str):
                self._by_id[value].append(node)

    def used_by(self, node: Node, mentioned: set[str]) -> list[Node]:
        """The instances whose id the object holds; failing that the one with its key; failing that all."""
        holders = (self._by_id.get(text, []) for text in mentioned)
        if named := [found[0] for found in holders if len(found) == 1]:
            return named
        if twin := self._by_key.get((node.object.module, node.key)):
            return [twin]
        return self._by_module.get(node.object.module, self._all)[:EDGES_TO_A_BLOCK]


class _References:
    """What blocks refer to, through modules' variables and outputs. The JSON plan leaves out locals."""

    def __init__(self, root: DeclaredModule) -> None:
        self._edges: dict[str, set[str]] = {}
        self._blocks: set[str] = set()
        self._found: dict[str, list[str]] = {}
        self._read(root, "")

    def of(self, block: str) -> list[str]:
        if block not in self._found:
            seen: set[str] = set()
            waiting = [block]
            while waiting:
                fresh = self._edges.get(waiting.pop(), set()) - seen
                seen |= fresh
                waiting += fresh - self._blocks
            self._found[block] = sorted(seen & self._blocks)
        return self._found[block]

    def _read(self, module: DeclaredModule, prefix: str) -> None:
        for resource in module.get("resources", []):
            self._edges[prefix + resource["address"]] = set(_targets(resource, prefix))
            if resource["mode"] == "managed":
                self._blocks.add(prefix + resource["address"])
        for name, output in module.get("outputs", {}).items():
            self._edges[prefix + name] = set(_targets(output, prefix))
        for name, call in module.get("module_calls", {}).items():
            inner = f"{prefix}module.{name}."
            for variable, expression in call.get("expressions", {}).items():
                self._edges[f"{inner}var.{variable}"] = set(_targets(expression, prefix))
            self._read(call.get("module", {}), inner)


def _targets(node: Json, prefix: str) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _targets(item, prefix)
    elif isinstance(node, dict):
        for name, item in node.items():
            if name in ("references", "depends_on") and isinstance(item, list):
                yield from (prefix + without_keys(one) for one in item if isinstance(one, str))
            else:
                yield from _targets(item, prefix)
