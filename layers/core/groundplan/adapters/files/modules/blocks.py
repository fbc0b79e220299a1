"""A module's blocks as they are written, in either syntax. OpenTofu reports no expressions before a plan."""

import json
import re
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from groundplan.adapters.files.modules.files import configuration_files
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import HclError
from groundplan.domain.hcl.literals import Reader, write_literal

# How many labels each kind of block has. JSON nests one object for each.
_LABELS = {
    **dict.fromkeys(("resource", "data", "ephemeral"), 2),
    **dict.fromkeys(("provider", "variable", "output", "module", "provisioner", "backend"), 1),
}
_TEMPLATE_MARK = re.compile(r"\$\$\{|%%\{|[$%]\{")


@dataclass
class Block:
    kind: str
    labels: list[str]
    file: Path
    # Each expression is HCL text, also from a JSON file. It may end in a comment.
    arguments: dict[str, str] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    def constant(self, name: str) -> Json:
        """An argument's value. None if it is absent, or more than a literal."""
        try:
            return Reader(self.arguments.get(name, "null")).value()
        except HclError:
            return None

    def with_nested(self) -> Iterator["Block"]:
        yield self
        for block in self.blocks:
            yield from block.with_nested()


def read_blocks(folder: Path, only: list[Path] | None = None, *, strict: bool = False) -> Iterator[Block]:
    """The top-level blocks, with override files last.

    A file that cannot be read is passed over, and left for OpenTofu to report. With `strict`, it raises.
    """
    for path in configuration_files(folder) if only is None else only:
        with nullcontext() if strict else suppress(OSError, ValueError, RecursionError):
            text = path.read_text("utf-8-sig", "replace")
            if path.suffix == ".json":
                yield from _json_body(Block("", [], path), json.loads(text, object_pairs_hook=tuple)).blocks
            else:
                yield from _native_body(Block("", [], path), Reader(text)).blocks


def json_pairs(node: Json) -> list[tuple[str, Json]]:
    """Of JSON that was read into tuples of pairs, since a key may come several times.

    Where HCL's JSON expects an object, a list of objects does as well.
    """
    if isinstance(node, list):
        return [pair for item in node for pair in json_pairs(item)]
    return list(node) if isinstance(node, tuple) else []


def _native_body(block: Block, reader: Reader) -> Block:
    while name := reader.name():
        if reader.take("="):
            block.arguments[name] = reader.expression()
            continue
        labels = []
        while not reader.take("{"):
            labels.append(reader.name() or reader.quoted())
        block.blocks.append(_native_body(Block(name, labels, block.file), reader))
        reader.expect("}")
    return block


def _json_body(block: Block, body: Json) -> Block:
    """Only a schema tells a nested block from an object in JSON, so an object is listed as both."""
    for name, value in json_pairs(body):
        if block.kind:
            block.arguments[name] = _as_hcl(value)
        for labels, inner in _labelled(value, _LABELS.get(name, 0)):
            block.blocks.append(_json_body(Block(name, labels, block.file), inner))
    return block


def _labelled(node: Json, count: int) -> Iterator[tuple[list[str], Json]]:
    if count == 0:
        bodies = node if isinstance(node, list) else [node]
        yield from (([], body) for body in bodies if isinstance(body, tuple))
        return
    for label, inner in json_pairs(node):
        for labels, body in _labelled(inner, count - 1):
            yield [label, *labels], body


def _as_hcl(value: Json) -> str:
    if isinstance(value, tuple):
        return "{" + ", ".join(f"{_as_hcl(key)} = {_as_hcl(item)}" for key, item in value) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_hcl, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    try:
        return _quoted_template(value)
    except HclError:
        # Not every string is a template: a description can hold anything.
        return write_literal(value)


def _quoted_template(text: str) -> str:
    """Escapes the text between interpolations, and leaves the expressions inside them as they are."""
    reader = Reader(text)
    parts = []
    while mark := _TEMPLATE_MARK.search(text, reader.at):
        parts.append(write_literal(text[reader.at : mark.start()])[1:-1])
        reader.at = mark.end()
        if mark[0] in ("${", "%{"):
            reader.skip_to("}")
        parts.append(text[mark.start() : reader.at])
    parts.append(write_literal(text[reader.at :])[1:-1])
    return '"' + "".join(parts) + '"'
