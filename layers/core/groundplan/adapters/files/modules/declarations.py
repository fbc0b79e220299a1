"""Variable blocks as they are written, for what OpenTofu does not report of them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from groundplan.adapters.files.modules.blocks import json_pairs
from groundplan.adapters.files.text import decode_text
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import HclError
from groundplan.domain.hcl.literals import Reader


@dataclass
class Declaration:
    """Each expression is HCL text."""

    arguments: dict[str, str] = field(default_factory=dict)
    conditions: list[str] = field(default_factory=list)


def read_declarations(files: list[Path]) -> dict[str, Declaration]:
    """In source order. OpenTofu has accepted the files, so what cannot be read here is passed over."""
    found: dict[str, Declaration] = {}
    for path in files:
        try:
            text = decode_text(path.read_bytes(), path.name).replace("\r\n", "\n")
        except Invalid:
            continue
        if "variable" not in text:
            continue
        for name, block in _json_blocks(text) if path.suffix == ".json" else _hcl_blocks(text):
            declaration = found.setdefault(name, Declaration())
            declaration.arguments |= block.arguments
            declaration.conditions += block.conditions
    return found


def _hcl_blocks(text: str) -> Iterator[tuple[str, Declaration]]:
    """python-hcl2 rejects a few valid files, so it gets one variable at a time, and nothing else."""
    reader = Reader(text)
    with suppress(HclError):
        while kind := reader.name():
            labels = []
            while not reader.take("{"):
                labels.append(reader.name() or reader.quoted())
            start = reader.at
            reader.skip_to("}")
            if kind == "variable" and labels:
                yield labels[0], _declaration(text[start : reader.at - 1])


def _declaration(text: str) -> Declaration:
    # Imported here because it is slow to load, and a run uses this package without it.
    from hcl2.api import parses_to_tree

    try:
        body = parses_to_tree(text + "\n").children[0]
    except Exception:
        return Declaration()
    return Declaration(_arguments(text, body), _conditions(text, body))


def _conditions(text: str, body: Json) -> list[str]:
    rules = [block for block in _children(body, "block") if _source(text, block.children[0]) == "validation"]
    return [_arguments(text, _children(rule, "body")[0]).get("condition", "") for rule in rules]


def _arguments(text: str, body: Json) -> dict[str, str]:
    pairs = ((argument.children[0], argument) for argument in _children(body, "attribute"))
    return {_source(text, name): _source(text, whole).partition("=")[2] for name, whole in pairs}


def _children(tree: Json, rule: str) -> list[Json]:
    return [child for child in tree.children if getattr(child, "data", None) == rule]


def _source(text: str, tree: Json) -> str:
    return text[tree.meta.start_pos : tree.meta.end_pos]


def _json_blocks(text: str) -> Iterator[tuple[str, Declaration]]:
    try:
        # Pairs, because a key such as "variable" may come several times.
        document = json.loads(text, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return
    for group in _values(document, "variable"):
        for name, body in json_pairs(group):
            arguments = {key: str(value) for key, value in json_pairs(body) if key == "type"}
            arguments |= {key: json.dumps(value) for key, value in json_pairs(body) if key == "nullable"}
            conditions = [
                str(each) for rule in _values(body, "validation") for each in _values(rule, "condition")
            ]
            yield name, Declaration(arguments, [each[2:-1] for each in conditions if each.startswith("${")])


def _values(node: Json, key: str) -> list[Json]:
    return [value for name, value in json_pairs(node) if name == key]
