"""Inheritance and roles on random hierarchies, against rules that walk every path."""

from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.domain.base.values import Value
from groundplan.domain.identity.principals import Caller, Organization, Principal
from groundplan.domain.identity.roles import ROLES
from groundplan.domain.resources.inheritance import resolve
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import DependencyConfig, DependencyTag, Settings
from groundplan.domain.templates.module_schema import ModuleSchema, Variable
from groundplan.domain.templates.template import SourceSpec, Version
from groundplan.domain.templates.variables import Rules

NAMES = ("a", "b", "c")
passed = st.dictionaries(st.sampled_from(NAMES), st.tuples(st.sampled_from("xy"), st.booleans()))
roles = st.none() | st.sampled_from(ROLES)


@st.composite
def hierarchies(draw):
    return [
        {
            "parents": draw(st.sets(st.integers(0, index - 1), max_size=3)) if index else set(),
            "tags": draw(passed),
            "configs": draw(passed),
            "role": draw(roles),
        }
        for index in range(draw(st.integers(1, 8)))
    ]


def paths(nodes, index):
    """Every way from a node up to a root."""
    return [[index, *path] for parent in nodes[index]["parents"] for path in paths(nodes, parent)] or [
        [index]
    ]


def distances(nodes, index):
    steps = [(node, far) for path in paths(nodes, index) for far, node in enumerate(path) if far]
    return {node: min(far for other, far in steps if other == node) for node, _ in steps}


def nearest(nodes, kind, name):
    far = distances(nodes, len(nodes) - 1)
    offers = [(far[n], nodes[n][kind][name][0]) for n in far if nodes[n][kind].get(name, (0, False))[1]]
    values = {value for distance, value in offers if distance == min(offers)[0]}
    return "disagree" if len(values) > 1 else next(iter(values), None)


def lineage_of(nodes, version=None):
    def resource(index, node):
        tags = [DependencyTag(name=n, value=v, inherited_by_children=i) for n, (v, i) in node["tags"].items()]
        configs = [
            DependencyConfig(name=n, value=v, inherited_by_children=i)
            for n, (v, i) in node["configs"].items()
        ]
        return Resource(
            **dict.fromkeys(("id", "name", "stack"), str(index)),
            template="t",
            creator="someone",
            parents=[str(parent) for parent in node["parents"]],
            ancestors={str(n): far for n, far in distances(nodes, index).items()},
            settings=Settings(dependency_tags=tags, dependency_configs=configs),
            grants={"principal:me": node["role"]} if node["role"] else {},
        )

    resources = {str(index): resource(index, node) for index, node in enumerate(nodes)}
    return Lineage(resources[str(len(nodes) - 1)], resources, {"t/1": version})


@settings(derandomize=True, deadline=None, max_examples=200)
@given(hierarchies(), st.sets(st.sampled_from(NAMES)))
def test_tags_and_configs_come_from_the_nearest_ancestors(nodes, own):
    variables = {
        "a": Variable(required=True),
        "b": Variable(default="module"),
        "c": Variable(default="module"),
    }
    version = Version(
        id="t/1",
        template="t",
        label="1",
        source=SourceSpec(),
        job="",
        creator="someone",
        module=ModuleSchema(variables=variables),
        rules={"c": Rules(default=Value(plain="version"))},
    )
    lineage = lineage_of(nodes, version)
    mine = lineage.resource.settings
    mine.version, mine.variables = "1", {name: Value(plain="own") for name in own}
    found = resolve(lineage, mine)
    disagreeing = [error.field for error in found.disagreements.errors]

    def got(values, field, name):
        return (
            "disagree"
            if f"{field}.{name}" in disagreeing
            else values[name].value.plain
            if name in values
            else None
        )

    for name, default in zip(NAMES, (None, "module", "version"), strict=True):
        expected = "own" if name in own else nearest(nodes, "configs", name) or default
        assert got(found.inputs, "variables", name) == expected
        assert (name in found.missing) == (expected is None)
        expected = nodes[-1]["tags"].get(name, [None])[0] or nearest(nodes, "tags", name)
        assert got(found.tags, "dependency_tags", name) == expected


@settings(derandomize=True, deadline=None, max_examples=200)
@given(hierarchies(), roles)
def test_the_strongest_role_is_inherited_but_ownership_only_along_every_path(nodes, on_organization):
    held = [
        [on_organization, *(nodes[node]["role"] for node in path)] for path in paths(nodes, len(nodes) - 1)
    ]
    expected = max((role for path in held for role in path if role), key=ROLES.index, default=None)
    if expected == "owner" and not all("owner" in path for path in held):
        expected = "admin"
    organization = Organization(grants={"principal:me": on_organization} if on_organization else {})
    assert lineage_of(nodes).role(Caller(Principal(id="me"), organization)) == expected
