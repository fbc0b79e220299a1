"""What graph/picture.html draws."""

from collections import Counter, defaultdict
from collections.abc import Iterable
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


@dataclass(frozen=True)
class Picture:
    boxes: list[Box]
    lines: list[tuple[int, int, str, str]]
    # By box: the boxes that it depends on, and those that depend on it, whether or not a line is drawn.
    needs: dict[int, list[Box]]
    needed_by: dict[int, list[Box]]
    layout: Layout
    legend: list[tuple[Mark, int]]


def opening(request: Request, name: str, key: str) -> str:
    asked = {each: request.query.all(each)[-_MOST_OPENED:] for each in request.query}
    return address(request.path, asked | {name: [*asked.get(name, []), key]})


def picture(request: Request, parts: Iterable[Part], of_plan: bool = False) -> Picture:
    listed = list(parts)
    nodes = [node for node, _, _ in listed]
    folded = fold(
        nodes, (edge for _, edges, _ in listed for edge in edges), request.query.all("open")[-_MOST_OPENED:]
    )
    kinds = {(source, target): kind for source, target, kind in folded.edges}
    between_resources = {pair for pair, kind in kinds.items() if kind in ("parent", "reference")}
    layout = lay_out(len(folded.boxes), list(kinds), between_resources)
    boxes = []
    for box, (x, y) in zip(folded.boxes, layout.corners, strict=True):
        counts = _counted(box.nodes if isinstance(box, Fold) else [box], of_plan)
        if isinstance(box, Fold):
            kind = f"{len(box.nodes):,} objects {box.kind}"
            boxes.append(
                Box(x, y, kind, box.label, counts[0][0], counts, opens=opening(request, "open", box.key))
            )
        else:
            boxes.append(Box(x, y, box.type, box.name, counts[0][0], counts, box))
    lines = [(*pair, kinds[pair], path) for pair, path in layout.paths.items()]
    needs: dict[int, list[Box]] = defaultdict(list)
    needed_by: dict[int, list[Box]] = defaultdict(list)
    for (source, target), kind in kinds.items():
        if kind != "holds":
            needs[source].append(boxes[target])
            needed_by[target].append(boxes[source])
    return Picture(boxes, lines, needs, needed_by, layout, _counted(nodes, of_plan))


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
