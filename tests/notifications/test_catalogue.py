import ast
import json
import re
from pathlib import Path

import jsonschema

from groundplan.domain.events.event import event
from groundplan.domain.events.types import TYPES
from groundplan.domain.runs.repairs import Repairs
from groundplan.wire import event_schemas
from groundplan.wire.events import CloudEvent

ROOT = Path(__file__).parents[2]
REGENERATE = "Run `python -m groundplan.wire.event_schemas events`."


def called(call):
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def values(node):
    """The texts that an expression can have. In a formatted one, `*` stands for each part that varies."""
    if isinstance(node, ast.IfExp):
        return values(node.body) + values(node.orelse)
    if isinstance(node, ast.Tuple):
        return [value for each in node.elts for value in values(each)]
    if isinstance(node, ast.JoinedStr):
        return ["".join(part.value if isinstance(part, ast.Constant) else "*" for part in node.values)]
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def emitted(source):
    """What is passed to a function that makes events, or kept in a variable named `type`."""
    tree = ast.parse(source)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    found = set()
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        texts = []
        for node in ast.walk(function):
            if isinstance(node, ast.Call) and re.search(r"(^|_)(event|emit)$", called(node)):
                texts += [value for argument in node.args for value in values(argument)]
            elif (isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "EventType") or (
                isinstance(node, ast.Assign) and re.match(r"\(?type\b", ast.unparse(node.targets[0]))
            ):
                texts += values(node.value)
        for text in filter(re.compile(r"[a-z_]+\.[a-z_*]+").fullmatch, texts):
            # A function that fills in the verb is told it by its callers.
            verbs = [
                value
                for call in calls
                if called(call) == function.name
                for value in values(ast.Tuple(call.args))
            ]
            verbs = [verb for verb in verbs if re.fullmatch("[a-z_]+", verb)] if text.endswith(".*") else []
            found |= {text.replace("*", verb) for verb in verbs} or {text}
    return found


def test_the_search_finds_every_way_of_naming_a_type():
    assert emitted("""
def a(): change.emit("a.one" if x else "a.two"); event(f"b.{verb}d", actor, "subject")
def b(): type, changes = "c.one", {}; _event("made", actor)
def _event(what): return event(f"d.{what}", actor, f"things/{name}")
""") == {"a.one", "a.two", "b.*d", "c.one", "d.made"}


def test_every_type_that_the_source_emits_is_in_the_catalogue():
    sources = [path for top in ("layers", "functions") for path in (ROOT / top).rglob("*.py")]
    found = {type for path in sources for type in emitted(path.read_text(encoding="utf-8"))}
    patterns = {type: re.compile(re.escape(type).replace(r"\*", r"\w+")) for type in found}
    unlisted = sorted(type for type, pattern in patterns.items() if not any(map(pattern.fullmatch, TYPES)))
    assert not unlisted, f"Add {unlisted} to domain/event_types.py. {REGENERATE}"
    assert [type for type in TYPES if not any(each.fullmatch(type) for each in patterns.values())] == []


def test_the_published_schemas_are_current_and_take_only_their_own_samples():
    stored = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "events").iterdir()}
    current = event_schemas.files()
    assert [name for name in stored | current if stored.get(name) != current.get(name)] == [], REGENERATE
    for type in TYPES:
        schema, sample = (
            json.loads(stored[f"groundplan.{type}.{part}.json"]) for part in ("schema", "sample")
        )
        validator = jsonschema.Draft202012Validator(schema)
        validator.validate(sample)
        assert not validator.is_valid({**sample, "type": "groundplan.other"})
        assert not validator.is_valid({**sample, "data": {}})


def test_an_event_too_large_for_the_bus_is_cut_short_and_says_so():
    repairs = Repairs(replace=["a" * 2000] * 100, forget=["b" * 2000] * 100)
    text = CloudEvent.of(event("run.applied", "admin", "runs/1", repairs=repairs, reason="why")).text()
    assert (
        len(text) < 1000 and json.loads(text)["data"].items() >= {"truncated": True, "reason": "why"}.items()
    )
