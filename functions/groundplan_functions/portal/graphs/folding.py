"""Folds a graph to a size that can be read.

Objects fold by resource, then by module, then by type.
Resources without children fold by parent, then by template.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from groundplan.wire.graph import Edge, Node

# Folds open by themselves, the smallest first, while the picture stays within this.
COMFORTABLE = 60
# The same for folds of resources, which open a whole level at a time, so that environments look alike.
COMFORTABLE_RESOURCES = 14
# More siblings of one type or template than this would be a tall column, so their fold opens only when asked.
MOST_ALIKE = 8
# A fold with more parts than this is cut into ranges.
WIDEST = 100
# Past this, the folds that were opened first close again.
MOST = 400

_RANGE = "in the parts"
_MODULE = re.compile(r'module\.[^.\[]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?')


@dataclass(eq=False)
class Fold:
    key: str
    kind: str
    label: str
    nodes: list[Node]
    parts: list["Fold | Node"] = field(default_factory=list)

    @property
    def width(self) -> int:
        """How many parts it has, were they not cut into ranges."""
        return sum(part.width if isinstance(part, Fold) and part.kind == _RANGE else 1 for part in self.parts)

    @property
    def of_resources(self) -> bool:
        return self.nodes[0].is_resource

    @property
    def is_of_one_type(self) -> bool:
        return all(node.type == self.nodes[0].type for node in self.nodes)

    @property
    def is_many_alike(self) -> bool:
        return self.width == len(self.nodes) > MOST_ALIKE and self.is_of_one_type


@dataclass
class Folded:
    boxes: list[Fold | Node]
    # By the boxes' positions: the one that depends, the one it depends on, and the kind.
    edges: list[tuple[int, int, str]]
    # The positions of the boxes that came out of the fold that was asked for last.
    fresh: set[int]
    # By a node's id, the position of the box that shows or holds it.
    place: dict[str, int]


def fold(nodes: Sequence[Node], edges: Sequence[Edge], opened: Sequence[str]) -> Folded:
    """`opened` holds the keys of folds, in the order in which they were asked for."""
    resources = {node.id: node for node in nodes if node.is_resource}
    steps = [(node, _steps(node, resources)) for node in nodes if not node.is_resource]
    with_objects = {node.resource for node, _ in steps}
    top = _eased([*_resource_boxes(resources, edges, with_objects), *_parts("", steps)])
    while len(boxes := _opened(top, set(opened))) > max(MOST, len(top)) and len(opened) > 1:
        opened = opened[1:]
    boxes = _eased(boxes)
    place = {
        node.id: index
        for index, box in enumerate(boxes)
        for node in (box.nodes if isinstance(box, Fold) else [box])
    }
    # A reference says more than the parent that it often doubles, and comes after it.
    joined: dict[tuple[int, int], str] = {
        (place[edge.source], place[edge.target]): edge.kind or "needs"
        for edge in edges
        if edge.target in place and place[edge.source] != place[edge.target]
    }
    dependents = {source for source, _ in joined}
    for index, box in enumerate(boxes):
        first = box.nodes[0] if isinstance(box, Fold) else box
        if first.resource and not first.is_resource and index not in dependents:
            joined[index, place[first.resource]] = "holds"
    fresh = {place[node.id] for key in opened[-1:] for node in _nodes_of(top, key)}
    return Folded(boxes, [(source, target, kind) for (source, target), kind in joined.items()], fresh, place)


def _nodes_of(boxes: list[Fold | Node], key: str) -> Iterator[Node]:
    for box in boxes:
        if isinstance(box, Fold):
            yield from box.nodes if box.key == key else _nodes_of(box.parts, key)


_Steps = list[tuple[str, str, str]]


def _steps(node: Node, resources: dict[str, Node]) -> _Steps:
    """The folds that hold a node, outermost first: each as its name, kind and label."""
    owner = [(node.resource, "of", resources[node.resource].name)] if node.resource else []
    modules = [
        (name, "in the module", name.removeprefix("module.")) for name in _MODULE.findall(node.module or "")
    ]
    return [*owner, *modules, (node.type, "of the type", node.type)]


def _resource_boxes(
    resources: dict[str, Node], edges: Sequence[Edge], with_objects: set[str | None]
) -> list[Fold | Node]:
    to_parents = [edge for edge in edges if edge.kind == "parent" and edge.target in resources]
    first_parents = {edge.source: resources[edge.target] for edge in reversed(to_parents)}
    never_folded = with_objects | {edge.target for edge in to_parents}
    boxes: list[Fold | Node] = []
    leaves: list[tuple[Node, _Steps]] = []
    for node in resources.values():
        if (parent := first_parents.get(node.id)) and node.id not in never_folded:
            leaves.append((node, [(name, "below", parent.name) for name in (parent.id, node.type)]))
        else:
            boxes.append(node)
    boxes += _parts("resources", leaves)
    while level := {box.key for box in boxes if isinstance(box, Fold) and not box.is_many_alike}:
        if len(wider := _opened(boxes, level)) > COMFORTABLE_RESOURCES:
            break
        boxes = wider
    return boxes


def _parts(above: str, members: list[tuple[Node, _Steps]]) -> list[Fold | Node]:
    parts: list[Fold | Node] = []
    groups: dict[tuple[str, str, str], list[tuple[Node, _Steps]]] = defaultdict(list)
    for node, steps in members:
        if steps:
            groups[steps[0]].append((node, steps[1:]))
        else:
            parts.append(node)
    for (name, kind, label), inside in groups.items():
        key = _key(above, name)
        within = _parts(key, inside)
        if len(within) == 1 and isinstance(within[0], Fold):
            within = within[0].parts
        parts.append(
            within[0] if len(inside) == 1 else Fold(key, kind, label, [node for node, _ in inside], within)
        )
    if len(parts) <= WIDEST:
        return parts
    ranges: list[Fold | Node] = []
    for start in range(0, len(parts), WIDEST):
        some = parts[start : start + WIDEST]
        held = [node for part in some for node in (part.nodes if isinstance(part, Fold) else [part])]
        label = f"{start + 1} to {start + len(some)}"
        ranges.append(Fold(_key(above, f" {start}"), _RANGE, label, held, some))
    return ranges


def _key(above: str, name: str) -> str:
    return hashlib.sha256(f"{above}/{name}".encode()).hexdigest()[:10]


def _eased(boxes: list[Fold | Node]) -> list[Fold | Node]:
    while folds := [
        box
        for box in boxes
        if isinstance(box, Fold) and not box.of_resources and (len(boxes) == 1 or not box.is_many_alike)
    ]:
        smallest = min(folds, key=lambda box: box.width)
        if len(boxes) + smallest.width - 1 > COMFORTABLE and len(boxes) > 1:
            break
        boxes = [part for box in boxes for part in (smallest.parts if box is smallest else [box])]
    return boxes


def _opened(boxes: list[Fold | Node], keys: set[str]) -> list[Fold | Node]:
    """A fold also opens when one inside it is asked for."""
    shown: list[Fold | Node] = []
    for box in boxes:
        if isinstance(box, Fold):
            inside = _opened(box.parts, keys)
            if box.key in keys or len(inside) > len(box.parts):
                shown += inside
                continue
        shown.append(box)
    return shown
