import html
import re
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.domain.graph.applied_objects import Apply, Evidence, HeldObject, after
from groundplan.domain.graph.objects import ManagedObject, Orphan
from groundplan.wire.graph import Edge, Graph, Node
from groundplan.wire.graph_text import as_text
from groundplan_functions.portal.graphs.folding import COMFORTABLE, MOST, MOST_ALIKE, Fold, fold
from groundplan_functions.portal.graphs.layout import HEIGHT, WIDTH, lay_out

QUICK = settings(derandomize=True, max_examples=60, deadline=None)
SYNTAX = [
    '"',
    "\\",
    "<b>",
    "&lt;",
    "#35;",
    "`",
    "%%",
    "$$",
    "]",
    "_a_",
    "fa:fa-user",
    "direction LR",
    "é",
    "-->",
]


def node(id, name="a", type="t", **fields):
    return Node(id=id, urn=id, plane="aws", type=type, name=name, cloud_id="", status="applied", **fields)


@QUICK
@given(st.lists(st.sampled_from(SYNTAX)).map("".join))
def test_a_name_stays_text_in_mermaid_and_dot(name):
    graph = Graph(nodes=[node(name, f"{name}\nend")], edges=[], next=None)

    _, line = as_text(graph, "mermaid").splitlines()
    label = re.fullmatch(r'  n0\["t<br>((?:[\w .,/\[\]-]|#\d+;)*)"\]', line)[1]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == f"{name} end"
    assert "direction LR" not in label

    *_, line, _ = as_text(graph, "dot").splitlines()
    label = re.fullmatch(r'  n0 \[label="t\\n((?:[^"\\]|\\["\\])*)"\]', line)[1]
    assert html.unescape(re.sub(r"\\(.)", r"\1", label)) == f"{name} end"


def thing(name, cls=ManagedObject, **fields):
    return cls(id=name, address=name, plane="aws", type="t", name=name, **fields)


def second_apply(**fields):
    return Apply(id="2", resource="r", run="second", plan_task="p", previous="1", **fields)


def old(name, cloud_id=""):
    return thing(name, HeldObject, status="applied", run="first", cloud_id=cloud_id)


def test_a_failed_apply_made_only_what_it_did_replace():
    names = ("untouched", "same_arn", "new_arn")
    state = [
        thing("untouched", cloud_id="a"),
        thing("same_arn", cloud_id="b"),
        thing("new_arn", cloud_id="x"),
    ]
    evidence = Evidence(state, [thing(name, planned="replace") for name in names], created={"same_arn"})
    held = after(second_apply(), list(map(old, names, "abc")), evidence)
    assert {one.id: one.run for one in held} == {
        "untouched": "first",
        "same_arn": "second",
        "new_arn": "second",
    }


def test_without_a_report_what_the_plan_touched_is_unknown_and_what_was_made_is_shown():
    intents = {"kept": None, "doomed": "destroy", "twice": "replace", "saved": "add", "never": "add"}
    planned = [thing(name, planned=intent) for name, intent in intents.items()]
    apply = second_apply(orphans=[Orphan(address="twice", id="i-2")])
    held = after(
        apply, [old("kept"), old("doomed"), old("twice")], Evidence(None, planned, {"twice", "saved"})
    )
    assert {one.id: (one.status, one.run) for one in held} == {
        "kept": ("applied", "first"),
        "doomed": ("unknown", "first"),
        "twice": ("unknown", "first"),
        "twice (orphan i-2)": ("orphaned", "second"),
        "saved": ("applied", "second"),
    }


def test_ten_thousand_objects_fold_by_module_and_each_can_be_reached():
    nodes = [node(str(n), module=f'module.m["a.{n % 2}"]') for n in range(10_000)]
    edges = [Edge.of(str(n), "0") for n in range(1, 10_000)]
    folded = fold(nodes, edges, [])
    assert [(box.label, len(box.nodes)) for box in folded.boxes] == [('m["a.0"]', 5000), ('m["a.1"]', 5000)]
    assert folded.edges == [(1, 0, "needs")]

    opened = []
    while nodes[-1] not in (boxes := fold(nodes, edges, opened).boxes):
        assert len(boxes) <= MOST and len(opened) < 4
        opened.append(next(box.key for box in boxes if isinstance(box, Fold) and box.nodes[-1] is nodes[-1]))


def test_a_small_graph_is_unfolded_but_for_many_objects_of_one_type():
    varied = [node(str(n), type=f"t{n // MOST_ALIKE}") for n in range(COMFORTABLE)]
    assert fold(varied, [], []).boxes == varied
    alike = [node(f"s{n}", type="subnet") for n in range(MOST_ALIKE + 1)]
    assert [getattr(box, "label", None) for box in fold([varied[0], *alike], [], []).boxes] == [
        None,
        "subnet",
    ]
    assert fold(alike, [], []).boxes == alike


def team(environments, templates, each):
    nodes, edges = [], []

    def add(id, type, parent):
        nodes.append(node(id, id, type, resource=id).model_copy(update={"plane": "groundplan"}))
        edges.extend([Edge.of(id, parent, "parent")] if parent else [])

    add("team", "team", None)
    for environment in environments:
        add(environment, "environment", "team")
        for template in templates:
            for number in range(each):
                add(f"{environment}-{template}-{number}", template, environment)
    return nodes, edges


def shown(folded):
    return [(box.label, len(box.nodes)) if isinstance(box, Fold) else box.name for box in folded.boxes]


def test_a_teams_resources_fold_by_template_and_its_environments_never_do():
    nodes, edges = team(["dev", "prod"], ["db", "app"], 7)
    edges.append(Edge.of("prod-app-3", "prod-db-0", "reference"))
    folded = fold(nodes, edges, [])
    assert shown(folded) == ["team", "dev", "prod", ("dev", 7), ("dev", 7), ("prod", 7), ("prod", 7)]
    assert [box.nodes[0].type for box in folded.boxes[3:] if box.is_of_one_type] == ["db", "app"] * 2
    assert (6, 5, "reference") in folded.edges and not folded.fresh

    unfolded = fold(nodes, edges, [folded.boxes[6].key])
    assert [unfolded.boxes[at].name for at in sorted(unfolded.fresh)] == [f"prod-app-{n}" for n in range(7)]

    assert shown(fold(*team("abc", "stuvwxyz", 2), [])) == ["team", *"abc", *((name, 16) for name in "abc")]
    assert len(fold(*team("ab", "xy", 2), []).boxes) == 11


def test_a_resource_whose_objects_are_shown_stays_out_of_its_siblings_fold():
    nodes, edges = team(["dev"], ["db"], 30)
    folded = fold([*nodes, node("disk", "disk", resource="dev-db-4")], edges, [])
    assert shown(folded) == ["team", "dev", "dev-db-4", ("dev", 29), "disk"]


@QUICK
@given(st.sets(st.tuples(st.integers(0, 14), st.integers(0, 14)).filter(lambda pair: pair[0] != pair[1])))
def test_no_boxes_overlap_whatever_depends_on_what(pairs):
    layout = lay_out(15, sorted(pairs), keep=pairs)
    assert set(layout.paths) == pairs
    for (x, y), (other_x, other_y) in combinations(layout.corners, 2):
        assert abs(x - other_x) >= WIDTH or abs(y - other_y) >= HEIGHT


def test_a_line_that_a_chain_implies_is_not_drawn():
    layout = lay_out(3, [(2, 1), (1, 0), (2, 0)], keep=set())
    assert set(layout.paths) == {(2, 1), (1, 0)}
    assert layout.corners[0][0] < layout.corners[1][0] < layout.corners[2][0]
