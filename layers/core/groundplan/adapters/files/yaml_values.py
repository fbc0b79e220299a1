"""YAML without its guesses.

`no`, `007`, `1.10`, `12:30` and `2026-01-02` stay the text that was written. The variable's type then
converts or refuses it, whereas a guess could not be undone.
"""

import re
from itertools import chain
from typing import NamedTuple, NoReturn

import yaml

from groundplan.domain.base import limits
from groundplan.domain.base.model import Json
from groundplan.domain.hcl import HclError
from groundplan.domain.hcl.numbers import number_text, read_number

_CORE = "tag:yaml.org,2002:"
_UNQUOTED = "unquoted"
_WORDS: dict[str, Json] = {"": None, "~": None} | {
    spell(word): value
    for word, value in (("true", True), ("false", False), ("null", None))
    for spell in (str.lower, str.title, str.upper)
}


class _Loader(yaml.BaseLoader):
    def resolve(self, kind: Json, value: Json, implicit: Json) -> Json:
        if kind is yaml.ScalarNode:
            return _UNQUOTED if implicit[0] else f"{_CORE}str"
        return f"{_CORE}seq" if kind is yaml.SequenceNode else f"{_CORE}map"

    def scan_flow_scalar(self, style: Json) -> Json:
        """JSON, which is also YAML, writes an emoji as two escapes."""
        line = self.line + 1
        try:
            token = super().scan_flow_scalar(style)
            token.value = token.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except (ValueError, OverflowError):
            raise HclError("An escape in this text stands for no Unicode character.", line) from None
        return token


def read_yaml(text: str, most_bytes: int = limits.VARIABLES_BYTES, *, all_numbers: bool = False) -> Json:
    """Raises HclError, which carries the line.

    `all_numbers` is for values that have no declared type: `1.0`, `1e+06` and the octal `0644` are numbers.
    """
    try:
        documents = [node for node in yaml.compose_all(text, _Loader) if node.value or node.tag != _UNQUOTED]
    except yaml.MarkedYAMLError as error:
        # What the parser found is left out, as it may be part of a secret.
        problem = "indent with spaces" if "'\\t'" in str(error.problem) else "check indentation and quotes"
        if ":\N{NO-BREAK SPACE}" in text:
            problem = "a colon is followed by a no-break space; use a plain one"
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise HclError(f"This is not YAML: {problem}.", line) from None
    except yaml.reader.ReaderError as error:
        raise HclError("YAML allows no control character.", text.count("\n", 0, error.position) + 1) from None
    except RecursionError:
        raise HclError(f"This is nested more than {limits.NESTING} levels deep.") from None
    if len(documents) > 1:
        _fail(documents[1], "Expected one YAML document, and a second starts here.")
    if not documents:
        return None
    require_bounded(documents[0], most_bytes)
    return _value(documents[0], all_numbers)


class _Extent(NamedTuple):
    """What a node comes to once its aliases are written out."""

    bytes: int
    values: int
    depth: int


def require_bounded(document: yaml.Node, most_bytes: int) -> None:
    """Refuses a document that its aliases make too large or too deep, without expanding any of them."""
    known: dict[yaml.Node, _Extent] = {}
    repeated = 0

    def measure(node: yaml.Node, level: int) -> _Extent:
        nonlocal repeated
        extent = known.get(node)
        # An alias inside its own anchor has no extent yet, and ends here.
        if level + (extent.depth if extent else 0) > limits.NESTING + 1:
            _fail(node, f"This is nested more than {limits.NESTING} levels deep.")
        if extent:
            repeated += extent.values
            if repeated > limits.ALIASED_VALUES:
                _fail(node, f"Aliases repeat more than {limits.ALIASED_VALUES:,} values.")
            return extent
        if isinstance(node, yaml.ScalarNode):
            extent = _Extent(2 + len(node.value), 1, 0)
        else:
            children = chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
            inside = [measure(child, level + 1) for child in children]
            keys = len(node.value) if isinstance(node, yaml.MappingNode) else 0
            extent = _Extent(
                # A key counts with its text alone.
                bytes=2 + sum(each.bytes for each in inside) - 2 * keys,
                values=1 + sum(each.values for each in inside) - keys,
                depth=max((each.depth + 1 for each in inside), default=0),
            )
        if extent.bytes > most_bytes:
            _fail(node, f"The values come to more than {most_bytes // limits.MB} MB.")
        known[node] = extent
        return extent

    measure(document, 0)


def _value(node: yaml.Node, all_numbers: bool) -> Json:
    if isinstance(node, yaml.ScalarNode):
        return _scalar(node, all_numbers)
    if node.tag == f"{_CORE}seq":
        return [_value(item, all_numbers) for item in node.value]
    if node.tag == f"{_CORE}map":
        return _mapping(node, all_numbers)
    return _unknown_tag(node)


def _mapping(node: yaml.Node, all_numbers: bool) -> dict[str, Json]:
    merges: list[dict[str, Json]] = []
    own: dict[str, Json] = {}
    for key, item in node.value:
        if not isinstance(key, yaml.ScalarNode):
            _fail(key, "A key must be text.")
        if key.value in own:
            _fail(key, "This key is given twice.")
        value = _value(item, all_numbers)
        if (key.tag, key.value) != (_UNQUOTED, "<<"):
            own[key.value] = value
            continue
        for other in value if isinstance(value, list) else [value]:
            if not isinstance(other, dict):
                _fail(key, "Only a mapping can be merged.")
            merges.append(other)
    # The mapping's own keys win over merged ones, and an earlier merge over a later one.
    return {name: value for source in (*reversed(merges), own) for name, value in source.items()}


def _scalar(node: yaml.Node, all_numbers: bool) -> Json:
    text = node.value
    if node.tag == f"{_CORE}str":
        return text
    if node.tag not in (_UNQUOTED, *(_CORE + name for name in ("int", "float", "bool", "null"))):
        return _unknown_tag(node)
    if text in _WORDS:
        return _WORDS[text]
    if all_numbers and re.fullmatch(r"0o?[0-7]{1,4}", text):
        return int(text, 8)
    number = read_number(text)
    # Longer digits after a zero are an account or a code, which a number would shorten.
    loose = all_numbers and not re.match(r"0[0-9]", text)
    return number if isinstance(number, int | float) and (loose or number_text(number) == text) else text


def _unknown_tag(node: yaml.Node) -> NoReturn:
    _fail(node, 'YAML tags are not supported. Quote text that starts with "!".')


def _fail(node: yaml.Node, message: str) -> NoReturn:
    raise HclError(message, node.start_mark.line + 1)
