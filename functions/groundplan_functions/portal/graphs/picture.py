"""What graph/picture.html draws."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from groundplan.services.graph.queries import Part
from groundplan.wire.graph import Node
from groundplan_functions.portal.graphs.folding import Fold, fold
from groundplan_functions.portal.graphs.layout import Layout, lay_out
from groundplan_functions.portal.web import Request, address

# The gravest first: a fold takes the tone of the gravest thing in it.
_TONES = {
    **dict.fromkeys(("destroy", "replace", "failed", "error"), "bad"),
    **dict.fromkeys(("orphaned", "unknown"), "repair"),
    **dict.fromkeys(("change", "tainted", "approval_pending"), "warn"),
    **dict.fromkeys(("queued", "in_progress"), "info"),
    **dict.fromkeys(("add", "applied", "provisioned"), "good"),
}
_WORDS = {"provision": "not provisioned", "approval_pending": "needs approval", "error": "failed"}
_SIGNS = {"destroy": "−", "replace": "±", "change": "~", "add": "+"}
_MOST_OPENED = 40


@dataclass(frozen=True)
class Mark:
    text: str
    tone: str
    # So that colour is not the only sign.
    sign: str


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    kind: str
    name: str
    mark: Mark
    counts: list[tuple[Mark, int]]
    node: Node | None = None
    # Where a fold leads: the same page, with it opened.
    opens: str = ""
    # What a fold holds.
    members: Sequence[Node] = ()


@dataclass(frozen=True)
class Picture:
    boxes: list[Box]
    lines: list[tuple[int, int, str, str]]
    # By box: the nodes that it depends on, and those that depend on it, even if they are folded away.
    needs: dict[int, dict[str, Node]]
    needed_by: dict[int, dict[str, Node]]
    layout: Layout
    legend: list[tuple[Mark, int]]
    # The boxes that have just been unfolded.
    fresh: set[int]


def opening(request: Request, name: str, key: str) -> str:
    asked = {each: request.query.all(each)[-_MOST_OPENED:] for each in request.query}
    return address(request.path, asked | {name: [*asked.get(name, []), key]})


def picture(request: Request, parts: Iterable[Part], of_plan: bool = False) -> Picture:
    listed = list(parts)
    nodes = [node for node, _, _ in listed]
    edges = [edge for _, its_edges, _ in listed for edge in its_edges]
    folded = fold(nodes, edges, request.query.all("open")[-_MOST_OPENED:])
    kinds = {(source, target): kind for source, target, kind in folded.edges}
    between_resources = {pair for pair, kind in kinds.items() if kind in ("parent", "reference")}
    layout = lay_out(len(folded.boxes), list(kinds), between_resources)
    boxes = []
    for box, (x, y) in zip(folded.boxes, layout.corners, strict=True):
        counts = _counted(box.nodes if isinstance(box, Fold) else [box], of_plan)
        if isinstance(box, Fold):
            kind, name = _captions(box)
            opens = opening(request, "open", box.key)
            boxes.append(Box(x, y, kind, name, counts[0][0], counts, opens=opens, members=box.nodes))
        else:
            boxes.append(Box(x, y, box.type, box.name, counts[0][0], counts, box))
    lines = [(*pair, kinds[pair], path) for pair, path in layout.paths.items()]
    by_id = {node.id: node for node in nodes}
    needs: dict[int, dict[str, Node]] = defaultdict(dict)
    needed_by: dict[int, dict[str, Node]] = defaultdict(dict)
    for edge in edges:
        if edge.target in by_id and folded.place[edge.source] != folded.place[edge.target]:
            needs[folded.place[edge.source]][edge.target] = by_id[edge.target]
            needed_by[folded.place[edge.target]][edge.source] = by_id[edge.source]
    return Picture(boxes, lines, needs, needed_by, layout, _counted(nodes, of_plan), folded.fresh)


def _captions(box: Fold) -> tuple[str, str]:
    """Its small line and its large one."""
    count = f"{len(box.nodes):,}"
    if not box.of_resources:
        return f"{count} objects {box.kind}", box.label
    name = f"{count} × {box.nodes[0].type}" if box.is_of_one_type else f"{count} resources"
    return f"{box.kind} {box.label}", name


def _counted(nodes: list[Node], of_plan: bool) -> list[tuple[Mark, int]]:
    words = Counter((node.planned or "unchanged") if of_plan else node.status for node in nodes)
    order = [*_TONES, *words]
    return [(_mark(word, of_plan), words[word]) for word in sorted(words, key=order.index)]


def _mark(word: str, of_plan: bool) -> Mark:
    tone = _TONES.get(word, "")
    if of_plan:
        return Mark(f"to {word}" if tone else word, tone, _SIGNS.get(word, ""))
    text = "partly destroyed" if word == "destroy" else _WORDS.get(word, word.replace("_", " "))
    return Mark(text, tone, "" if tone in ("", "good", "info") else "!")
