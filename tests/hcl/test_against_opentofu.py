"""Real OpenTofu is given the same types and values, and must reach the same verdicts."""

import json
import random
import re
import subprocess

from groundplan.adapters.tools.toolchain import executable
from groundplan.domain.hcl import (
    ANY,
    BOOL,
    NUMBER,
    STRING,
    Attribute,
    Collection,
    Object,
    Tuple,
    check_value,
    convert,
    parse_type,
)
from groundplan.domain.templates.module_schema import Variable

SCALARS = {
    "string": ["a", "", "e\u0301", "${x}", "$${y}", 7, 0.1, 1e21, True],
    "number": [0, -3, 2.5, 10**30, "5", "007", "1e3", ".5", "+1", "1."],
    "bool": [True, False, "true", "0", "1"],
    "any": [1, 2, "a", True, None],
}
ODD = [None, "True", " 5", "0x10", "1_000", "", 1, True, [], {}, [1], {"a": 1}]
CHOSEN = [
    ("list(any)", [1, True]),
    ("list(any)", [1, True, "a"]),
    ("list(any)", [{"a": 1}, None]),
    ("list(any)", [{"a": 1}, {"b": "x"}]),
    ("list(any)", [[1], ["a", 2], []]),
    ("map(any)", {"x": {"a": 1}, "y": None}),
    ("map(any)", {"x": {"a": 1, "b": []}, "y": {"a": 1}}),
    ("map(any)", {"x": [], "y": {}}),
    ("set(string)", ["b", 1, "1", None, "a"]),
    ("set(number)", [10, "9", 9, -1.5]),
    ("list(object({a = any}))", [{"a": 1}, {"a": "x"}]),
    ("list(object({a = optional(any)}))", [{"a": {"b": 1}}, {}]),
    ("map(object({a = optional(any, [])}))", {"x": {"a": ["p"]}, "y": {}}),
    ("list", [1, "a"]),
    ("map", {"a": [1], "b": 1}),
]


def some_type(rng, depth):
    kind = rng.choice(["plain", "list", "set", "map", "tuple", "object", "object"]) if depth else "plain"
    if kind == "plain":
        return rng.choice([STRING, NUMBER, BOOL, ANY, ANY])
    if kind == "tuple":
        return Tuple(tuple(some_type(rng, depth - 1) for _ in range(rng.randrange(3))))
    if kind == "object":
        return Object(tuple(some_attribute(rng, name, depth - 1) for name in "abc"[: rng.randrange(4)]))
    return Collection(kind, some_type(rng, depth - 1))


def some_attribute(rng, name, depth):
    of, optional = some_type(rng, depth), rng.random() < 0.5
    default = some_value(rng, of, 0) if optional and rng.random() < 0.5 and "any" not in str(of) else None
    return Attribute(name, of, optional, default)


def some_value(rng, of, oddness):
    if rng.random() < oddness:
        return rng.choice(ODD)
    if isinstance(of, Object):
        kept = [each for each in of.attributes if rng.random() >= (0.4 if each.optional else oddness)]
        return {each.name: some_value(rng, each.type, oddness) for each in kept}
    if isinstance(of, Tuple):
        return [some_value(rng, each, oddness) for each in of.elements]
    if isinstance(of, Collection):
        element = some_type(rng, 2) if of.element == ANY and rng.random() < 0.6 else of.element
        items = [some_value(rng, element, oddness) for _ in range(rng.randrange(4))]
        return dict(zip("xyz", items, strict=False)) if of.kind == "map" else items
    if of == ANY and rng.random() < 0.3:
        return some_value(rng, some_type(rng, 1), oddness)
    return rng.choice(SCALARS[of.kind])


def some_cases(seed, count):
    rng = random.Random(seed)
    types = [some_type(rng, rng.randrange(4)) for _ in range(count)]
    return [(str(of), some_value(rng, of, 0.08)) for of in types]


def opentofu_receives(folder, cases):
    """By the case's number. A refused case is absent."""

    def apply(numbers):
        blocks = [f'variable "v{n}" {{\n type = {cases[n][0]}\n}}\n' for n in numbers]
        blocks += [f'output "v{n}" {{\n value = jsonencode(var.v{n})\n}}\n' for n in numbers]
        (folder / "main.tf").write_text("".join(blocks), "utf-8")
        (folder / "terraform.tfvars.json").write_text(json.dumps({f"v{n}": cases[n][1] for n in numbers}))
        command = [executable("tofu"), "apply", "-auto-approve", "-json"]
        env = {"HOME": str(folder), "CHECKPOINT_DISABLE": "1"}
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        return [json.loads(line) for line in done.stdout.split("\n") if line.startswith("{")]

    errors = [line["diagnostic"] for line in apply(range(len(cases))) if line["@level"] == "error"]
    assert {error["summary"] for error in errors} == {"Invalid value for input variable"}, errors
    refused = {int(re.search(r"var\.v(\d+)", error["detail"])[1]) for error in errors}
    outputs = apply(sorted(set(range(len(cases))) - refused))[-1]["outputs"]
    return {int(name[1:]): json.loads(output["value"]) for name, output in outputs.items()}


def comparable(of, value):
    """The order of a set of structures is that of a hash, and means nothing."""
    if value is None:
        return None
    if isinstance(of, Object):
        return {each.name: comparable(each.type, value[each.name]) for each in of.attributes}
    if isinstance(of, Tuple):
        return list(map(comparable, of.elements, value))
    if of.kind == "map":
        return {key: comparable(of.element, item) for key, item in value.items()}
    if isinstance(of, Collection):
        items = [comparable(of.element, item) for item in value]
        unordered = of.kind == "set" and of.element not in (STRING, NUMBER, BOOL)
        return sorted(items, key=lambda item: json.dumps(item, sort_keys=True)) if unordered else items
    return value


def disagreements(folder, cases):
    received = opentofu_receives(folder, cases)
    assert len(cases) / 2 < len(received) < len(cases)

    def told(text, value):
        return json.dumps(comparable(parse_type(text), value), sort_keys=True)

    for number, (text, value) in enumerate(cases):
        refused = check_value(Variable(type=text), value, drop_unknown=True)
        ours = "refused" if refused else told(text, convert(text, value))
        theirs = told(text, received[number]) if number in received else "refused"
        if ours != theirs:
            yield text, value, ours, theirs


def test_values_are_accepted_and_converted_as_opentofu_does(tmp_path):
    assert list(disagreements(tmp_path, CHOSEN + some_cases(seed=1, count=500))) == []
