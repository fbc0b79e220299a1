"""What the blocks of a module refer to. OpenTofu's JSON plan leaves out locals and dynamic blocks.

OpenTofu has accepted the files, so they are only scanned. python-hcl2 would add seconds to every plan.
"""

import json
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from groundplan.adapters.files.modules.files import configuration_files
from groundplan.domain.base.model import Json

# A block's type and labels, such as ("resource", "aws_vpc", "main").
Header = tuple[str, ...]
# By block, and then by argument or nested block: the traversals in it, such as `aws_subnet.this[0].id`.
References = dict[Header, dict[str, list[str]]]

_NAME = r"[^\W\d][\w-]*"
_KEY = r'\[(?:[0-9]+|"[^"\\$%\n]*")\]'
_CODE = re.compile(
    rf"""\#[^\n]* | //[^\n]* | /\*.*?\*/
    | <<-?(?P<heredoc>{_NAME})\r?(?=\n)
    | (?P<traversal>(?<![\w.]){_NAME}(?:\.{_NAME}|{_KEY})*)
    | (?P<quote>") | (?P<open>[({{\[]) | (?P<close>[)}}\]]) | (?P<newline>\n)""",
    re.DOTALL | re.VERBOSE,
)
_INTERPOLATION = r"\$\$\{|%%\{|(?P<open>[$%]\{)"
_QUOTED = re.compile(rf'\\.|{_INTERPOLATION}|(?P<end>")', re.DOTALL)
_JSON_TEXT = re.compile(_INTERPOLATION)
_VARIABLE = re.compile(rf'var(?:\.(?P<name>{_NAME})|\["(?P<key>{_NAME})"\])')
_LABELS = {"resource": 2, "data": 2, "ephemeral": 2, "module": 1, "output": 1, "provider": 1, "locals": 0}
# In JSON, these hold traversals without `${}`.
_BARE = {"depends_on", "provider", "providers", "replace_triggered_by"}


def read_references(folder: Path) -> References:
    """An argument in an override file stands in for the one that it overrides."""
    found: References = defaultdict(dict)
    for path in configuration_files(folder):
        text = path.read_text("utf-8-sig", "replace")
        for header, arguments in _json_blocks(text) if path.suffix == ".json" else _hcl_blocks(text):
            if header[0] == "provider":
                header = (*header, *arguments.pop("alias", []))
            found[header] |= arguments
    return dict(found)


def replace_variables(text: str, expressions: Mapping[str, str], in_json: bool = False) -> str:
    """Puts an expression for each use of these variables, in HCL or in one string of HCL's JSON."""
    parts, at = [], 0
    for kind, word, _, end in _tokens(text, _JSON_TEXT if in_json else _CODE):
        used = _VARIABLE.match(word) if kind == "traversal" else None
        if used and (name := used["name"] or used["key"]) in expressions:
            start = end - len(word)
            parts += [text[at:start], expressions[name]]
            at = start + used.end()
    return "".join(parts) + text[at:]


def without_variables(text: str, names: Container[str]) -> str:
    """HCL without the blocks that declare these variables. Every other line keeps its number."""
    parts, at = [], 0
    header: list[str] = []
    start = 0
    for kind, word, depth, end in _tokens(text, _CODE):
        if depth == 0 and kind in ("traversal", "text"):
            if not header:
                start = end - len(word)
            header.append(word)
        elif depth == 1 and kind == "close":
            if len(header) == 2 and header[0] == "variable" and header[1] in names:
                parts += [text[at:start], "\n" * text.count("\n", start, end)]
                at = end
            header = []
    return "".join(parts) + text[at:]


def _tokens(text: str, outermost: re.Pattern[str]) -> Iterator[tuple[str, str, int, int]]:
    """Each token's kind and text, how many brackets and quotes are open around it, and where it ends."""
    modes = [outermost]
    at = 0
    while token := modes[-1].search(text, at):
        kind, start, at = token.lastgroup or "", at, token.end()
        depth = len(modes) - 1
        if kind == "open":
            modes.append(_CODE)
        elif kind == "quote":
            modes.append(_QUOTED)
        elif kind == "heredoc":
            modes.append(
                re.compile(rf"{_INTERPOLATION}|(?P<end>^[ \t]*{token[kind]}[ \t\r]*$)", re.MULTILINE)
            )
        elif kind in ("close", "end") and depth:
            modes.pop()
        if kind == "end":
            yield "text", text[start : token.start()], depth - 1, at
        else:
            yield kind, token[0], depth, at


def _hcl_blocks(text: str) -> Iterator[tuple[Header, dict[str, list[str]]]]:
    header: list[str] = []
    arguments: dict[str, list[str]] = {}
    # The argument or nested block that this line of the block's body belongs to.
    current: str | None = None
    for kind, word, depth, _ in _tokens(text, _CODE):
        if depth == 0:
            if kind in ("traversal", "text"):
                header.append(word)
        elif depth == 1 and kind == "close":
            if header:
                yield tuple(header), arguments
            header, arguments, current = [], {}, None
        elif depth == 1 and kind == "newline":
            current = None
        elif kind == "traversal" and current is None:
            current = word
            arguments.setdefault(current, [])
        elif current and (
            kind == "traversal" or (kind == "text" and (header[0], current) == ("provider", "alias"))
        ):
            arguments[current].append(word)


def _json_blocks(text: str) -> Iterator[tuple[Header, dict[str, list[str]]]]:
    for kind, node in _members(json.loads(text)):
        if kind in _LABELS:
            for header, body in _labelled((kind,), node, _LABELS[kind]):
                arguments = {name: list(_json_traversals(name, value)) for name, value in body.items()}
                if kind == "provider" and "alias" in body:
                    arguments["alias"] = [body["alias"]]
                yield header, arguments


def _labelled(header: Header, node: Json, labels: int) -> Iterator[tuple[Header, dict[str, Json]]]:
    if labels:
        for label, inner in _members(node):
            yield from _labelled((*header, label), inner, labels - 1)
    else:
        yield from ((header, body) for body in _objects(node))


def _objects(node: Json) -> list[dict[str, Json]]:
    """Where HCL's JSON expects an object, a list of objects does as well."""
    return [one for one in (node if isinstance(node, list) else [node]) if isinstance(one, dict)]


def _members(node: Json) -> list[tuple[str, Json]]:
    return [member for one in _objects(node) for member in one.items()]


def _json_traversals(name: str, value: Json) -> Iterator[str]:
    if isinstance(value, str):
        tokens = _tokens(value, _CODE if name in _BARE else _JSON_TEXT)
        yield from (word for kind, word, *_ in tokens if kind == "traversal")
    elif isinstance(value, list):
        for item in value:
            yield from _json_traversals(name, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _json_traversals("", key)
            yield from _json_traversals(name if name in _BARE else key, item)
